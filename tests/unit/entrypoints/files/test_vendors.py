"""Each vendor's headers, and the columns that mislead."""

from datetime import UTC, datetime

import pytest

from bulkjobs.domain.inventory.rows import InventoryRow, Platform
from bulkjobs.domain.inventory.screening import screen
from bulkjobs.domain.refusals import Refusal
from bulkjobs.entrypoints.files.layout import Layout
from tests.support.reading import read_inventory

SEEN = datetime(2025, 5, 6, 7, 8, 9, tzinfo=UTC)
UUID = "11111111-2222-4333-8444-555555555555"

EXPORTS = {
    "Jamf Pro": (
        "\ufeffComputer Name,Full Name,Serial Number,UDID,Site,Building,Room,Last Check-in\n"
        f"Mac 1,Pat Doe,QX1,{UUID},East,Annex,12,2025-05-06 07:08:09\n",
        InventoryRow("QX1", "Mac 1", "East", "12", udid=UUID, last_seen=SEEN),
    ),
    "Jamf Pro without sites": (
        "Serial Number,Site,Building,IP Geo-Location,EC - site\nQX1,None,Annex,Town,Other\n",
        InventoryRow("QX1", campus="Annex"),
    ),
    "Jamf MUT": (
        "Mobile Device Serial,Display Name,Room,Site (ID or Name)\nQX1,Pad,CLEAR!,East\n",
        InventoryRow("QX1", "Pad", "East"),
    ),
    "Jamf School": (
        'MemberOf;LocationName;Name;SerialNumber;OS\n"[a,b,c,d,e,f]";East;"A; B";QX1;iPadOS 18\n',
        InventoryRow("QX1", "A; B", "East", platform=Platform.IOS),
    ),
    "Intune": (
        "Device ID,Device name,Last check-in,Serial number,OS\r\n"
        f"{UUID},PC,2025-05-06 07:08:09.0000000,QX1,Windows\r\n",
        InventoryRow("QX1", "PC", platform=Platform.WINDOWS, last_seen=SEEN),
    ),
    "Autopilot": (
        "Device Serial Number,Windows Product ID,Hardware Hash\nVMware-56 4d 1a,,AAAA\n",
        InventoryRow("VMware-56 4d 1a"),
    ),
    "GAM": (
        "deviceId,annotatedAssetId,annotatedLocation,orgUnitPath,serialNumber,lastSync\n"
        f"{UUID},T1,007,/East,0042,2025-05-06T07:08:09.000Z\n",
        InventoryRow("0042", None, "/East", "007", "T1", last_seen=SEEN, record_id=UUID),
    ),
    "Fleet": (
        "hostname,uuid,platform,hardware_serial,computer_name,team_name\n"
        f"a.local,{UUID},darwin,QX1,A,No team\n",
        InventoryRow("QX1", "A", udid=UUID, platform=Platform.MACOS),
    ),
    "Snipe-IT": (
        "Company,Name,Item Name,,Serial,Default Location,Location,Last Checkin,UUID\r"
        f"East,Pat Doe,Laptop,,QX1,Store,Gym,2025-05-06,{UUID}",
        InventoryRow("QX1", "Laptop", None, "Gym"),
    ),
    "Snipe-IT's report": (
        "Company,Asset Name,Asset Tag,Serial,Status\nEast,,T1,QX1,On loan (staff) (deployed)",
        InventoryRow("QX1", asset_tag="T1", status="On loan (staff)"),
    ),
    "Mosyle": (
        f"serial_number ,device_name,deviceudid,date_last_beat\n qx1 ,Pad,{UUID},1746515289\n",
        InventoryRow("qx1", "Pad", udid=UUID, last_seen=SEEN),
    ),
}


@pytest.mark.parametrize("vendor", EXPORTS)
def test_an_export_reads_unedited(vendor):
    text, row = EXPORTS[vendor]
    assert read_inventory(text.encode()).rows == [row._replace(line=2)]


def test_the_columns_used_are_reported():
    inventory = read_inventory(b"Owner, SERIAL_NO. ,Default Location,Room\nPat,QX1,Store,12\n")
    assert inventory.columns == {"serial": "SERIAL_NO.", "location": "Room"}


@pytest.mark.parametrize(
    ("headers", "vendor"),
    [
        ("serial,location,location_owner,synced_location", "bulkjobs"),
        ("deviceId,serialNumber,orgUnitPath", "google"),
        ("hostname,hardware_serial", "fleet"),
        ("serial_number,device_name,blueprint_name,last_check_in", "kandji"),
        ("SerialNumber;LocationName;LastConnected", "jamf-school"),
        ("Computer Name,Serial Number,Last Check-in", "jamf"),
        ("Mobile Device Serial,Room", "jamf"),
        ("Device name,Serial number,Last check-in", "intune"),
        ("Company,Asset Name,Asset Tag,Serial", "snipe-it"),
        ("Device Name,Serial Number,Asset Tag,Room,Site", None),
    ],
)
def test_the_vendor_is_told_from_the_headers(headers, vendor):
    assert Layout(headers.encode(), None, None).vendor == vendor


@pytest.mark.parametrize(
    "headers",
    [
        "Seriennummer;Gerätename;Raum;Inventarnummer",
        "Serienummer;Naam;Lokaal;Inventarisnummer",
        "Numéro de série;Nom;Lieu;Numéro d'inventaire",
        "Número de serie;Nombre;Ubicación;Número de inventario",
        "Número de série;Nome;Sala;Patrimônio",
        "Numero di serie;Nome;Aula;Numero di inventario",
        "シリアル番号;端末名;設置場所;資産番号",
    ],
)
def test_each_language_has_all_four_headers(headers):
    [row] = read_inventory(f"{headers}\nQX1;PC;Lab;T1\n".encode()).rows
    assert row == InventoryRow("QX1", "PC", None, "Lab", "T1", line=2)


def test_the_columns_not_read_are_named():
    inventory = read_inventory(b"Owner,Serial,,Default Location,Room,\nPat,QX1,x,Store,12,\n")
    assert inventory.unread_columns == ["Owner", "#3", "Default Location"]


@pytest.mark.parametrize(("header", "cell"), [("Company", "Acme"), ("Site (ID or Name)", "3")])
def test_a_company_or_a_site_id_is_a_campus_only_if_chosen(header, cell):
    data = f"Serial,{header}\nQX1,{cell}\n".encode()
    inventory = read_inventory(data)
    assert (inventory.rows[0].campus, inventory.unread_columns) == (None, [header])
    assert read_inventory(data, columns={"campus": header}).rows[0].campus == cell


def test_site_ids_among_names_are_left_out_and_noted():
    inventory = read_inventory(b"Serial,Site (ID or Name)\nQ1,East\nQ2,3\n")
    assert [row.campus for row in inventory.rows] == ["East", None]
    assert "holds ids, such as '3'" in inventory.notes[0].text


def test_row_numbers_are_no_serials_whatever_their_header():
    inventory = read_inventory(b"S/N,Service Tag\n1,QX1\n2,QX2\n,QX3\n")
    assert [row.serial for row in inventory.rows] == ["QX1", "QX2", "QX3"]
    assert inventory.unread_columns == ["S/N"]
    data = b"Serial No.,Item\n1,Laptop\n2,Laptop\n"
    with pytest.raises(Refusal, match=r"'Serial No\.' numbers the rows \(1, 2\)"):
        read_inventory(data)
    assert len(read_inventory(data, columns={"serial": "Serial No."}).rows) == 2


def test_continuation_rows_are_dropped_but_a_device_without_a_serial_is_reported():
    data = b"Display Name,Serial Number,Group\nPad,QX1,All\n,,Cart\nOther,,All\nPC,-1,All\n"
    kept, skipped, _ = screen(read_inventory(data).rows)
    assert list(kept) == ["QX1"]
    assert [(row.line, row.cause) for row in skipped] == [
        (4, "blank serial"),
        (5, "placeholder serial"),
    ]


def test_a_udid_that_is_a_filler_or_claimed_twice_is_not_believed():
    data = f"serial,udid\nQ1,{UUID}\nQ2,{UUID}\nQ3,N/A\nQ4,0000-0000\nQ5,U5\nq5,U5\n"
    assert [row.udid for row in read_inventory(data.encode()).rows] == [None] * 4 + ["U5"] * 2


def test_a_choice_of_column_wins_and_takes_the_column_from_other_fields():
    data = b"Kit,Location,Company,Name\nQX1,East,Acme,Pat\n"
    inventory = read_inventory(data, columns={"serial": "kit", "campus": "Location", "name": ""})
    assert inventory.rows == [InventoryRow("QX1", campus="East", line=2)]


@pytest.mark.parametrize(
    ("columns", "words"),
    [({"colour": "Room"}, "no field 'colour'"), ({"location": "Desk"}, "no column 'Desk'")],
)
def test_a_wrong_choice_of_column_is_refused(columns, words):
    with pytest.raises(Refusal, match=words):
        read_inventory(b"Serial,Room\nQX1,12\n", columns=columns)


def test_repeated_columns_must_agree():
    assert read_inventory(b"Serial,Room,Room\nQ1,12,12\nQ2,,13\n").rows[1].location == "13"
    data = b"Serial,Room,Room\nQ1,12,14\n"
    with pytest.raises(Refusal, match=r"line 2 .*as #2 or #3"):
        read_inventory(data)
    assert read_inventory(data, columns={"location": "#3"}).rows[0].location == "14"


def test_a_file_without_serials_is_refused_with_its_headers_made_printable():
    with pytest.raises(Refusal, match=r"no serial column.*Asset Tag, Model Number, \\x1b\[2J"):
        read_inventory(b"Asset Tag;Model Number;\x1b[2J\nT1;M1;x\n")


@pytest.mark.parametrize(
    ("cell", "kind"), [("192.0.2.7", "IP addresses"), ("pat@example.org", "email addresses")]
)
def test_a_shifted_header_is_refused(cell, kind):
    with pytest.raises(Refusal, match=f"'Serial Number' holds {kind}"):
        read_inventory(f"EID,Serial Number\nQX1,{cell}\n".encode())


@pytest.mark.parametrize(
    ("beside", "status"),
    [
        ("Room", "Active"),
        ("Default Location,Last Checkin", "Active"),
        ("orgUnitPath", None),
        ("seen_time", None),
        ("UDID", None),
        ("attempts,error_code", None),
    ],
)
def test_a_status_is_not_read_where_it_tells_of_an_enrolment(beside, status):
    assert read_inventory(f"Serial,Status,{beside}\nQ1,Active\n".encode()).rows[0].status == status


def test_a_list_of_accounts_on_further_rows_is_no_device():
    data = b"Computer Name,Serial Number,Username,Model\nMac,QX1,pat,Air\n,,admin,\n"
    assert read_inventory(data).rows == [InventoryRow("QX1", "Mac", line=2, model="Air")]
