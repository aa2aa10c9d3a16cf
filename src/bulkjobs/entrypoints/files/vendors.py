"""Whose export a file is, told from headers that nobody would choose for a sheet of their own."""

from collections.abc import Iterable
from enum import StrEnum

from bulkjobs.domain.inventory.own_export import is_check
from bulkjobs.entrypoints.files.grid import Grid
from bulkjobs.entrypoints.files.headers import key

MUT_CLEAR = "CLEAR!"  # a cell with which Jamf MUT empties a field


class Vendor(StrEnum):
    OWN = "bulkjobs"
    GOOGLE = "google"
    FLEET = "fleet"
    KANDJI = "kandji"
    JAMF_SCHOOL = "jamf-school"
    JAMF = "jamf"
    INTUNE = "intune"
    SNIPE_IT = "snipe-it"


# The first vendor with a sign that the file shows. Headers joined by + must all be there.
_SIGNS = {
    Vendor.OWN: ["synced_location"],
    Vendor.GOOGLE: ["orgUnitPath", "annotatedAssetId", "annotatedLocation", "lastPolicySync"],
    Vendor.FLEET: ["hardware_serial"],
    Vendor.KANDJI: ["blueprint_name", "blueprint_id", "Blueprint + Last Check-In"],
    Vendor.JAMF_SCHOOL: ["LastConnected + SerialNumber", "LocationName + MemberOf"],
    Vendor.JAMF: [
        "Last Inventory Update", "Computer Name + Last Check-in", "Site (ID or Name)",
        "Mobile Device Serial", "Computer Serial + Display Name", "Jamf Pro Computer ID",
        "Jamf Pro Mobile Device ID", "JSS Computer ID", "JSS Mobile Device ID",
    ],
    Vendor.INTUNE: [
        "Device name + Last check-in", "Azure AD Device ID", "Microsoft Entra Device ID",
        "Primary user UPN", "Intune registered", "Hardware Hash",
    ],
    Vendor.SNIPE_IT: [
        "Default Location + Asset Tag", "Last Checkin Date", "Last Checkout + Asset Tag",
        "Company + Asset Tag + Asset Name", "Company + Asset Tag + Item Name",
        "Company + Asset Tag + Model Number",
    ],
}  # fmt: skip


def vendor_of(headers: Iterable[str], grid: Grid) -> Vendor | None:
    present = set(map(key, headers))
    if "check" in present and any(is_check(cell) for _, cells in grid.head for cell in cells):
        return Vendor.OWN  # whichever other columns were deleted
    for vendor, signs in _SIGNS.items():
        if any(present.issuperset(map(key, sign.split("+"))) for sign in signs):
            return vendor
    return None
