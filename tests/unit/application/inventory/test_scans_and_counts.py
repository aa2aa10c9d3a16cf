from bulkjobs import InventoryRow, SetAssetTag, SetLocation
from bulkjobs.application.inventory import read_devices
from tests.unit.application.school import serials_of


def test_each_scan_is_a_device_a_repeat_or_unknown(school):
    school.boss.run(school.boss.submit(SetAssetTag(), {"N1": "t-1", "S1": "T-9"}).id)
    scans = school.tech.identify(["T-1", " ", "n1", "SN2", "S1", "T-9", "SN2", "N2"])
    assert [(each.device and each.device.serial, each.is_repeat) for each in scans] == [
        ("N1", False), ("N1", True), (None, False), (None, False), (None, False), (None, True),
        ("N2", False),
    ]  # fmt: skip
    assert (scans[0].device.location, scans[2].suggestions) == ("Store", ["N2"])
    assert scans[3].reason == scans[4].reason == "not found in your campuses"
    assert school.tech.identify([]) == []


def test_a_scan_that_could_be_two_devices_is_neither_until_the_list_says_which(school):
    school.run(SetAssetTag(), {"N1": "N2", "N2": "T-2"})
    assert "one device's serial and another's tag" in school.tech.identify(["N2"])[0].reason
    by_tag = school.tech.identify(["N2", "T-2"], by="asset_tag")
    assert [each.device.serial for each in by_tag] == ["N1", "N2"]


def test_a_count_follows_the_filters_and_the_campuses_and_has_a_cap(school, monkeypatch):
    school.retire("N4")
    assert school.tech.count_devices().count == 3
    assert school.boss.count_devices(search="s2", location="store").count == 1
    monkeypatch.setattr(read_devices, "MOST_COUNTED", 3)
    counts = [me.count_devices() for me in (school.tech, school.boss)]
    assert [(each.count, each.has_more) for each in counts] == [(3, False), (3, True)]


def test_a_few_held_moves_are_read_from_the_users_own_campuses(school):
    rows = [InventoryRow(serial, campus="Trust") for serial in ("N1", "N2", "S1", "S2")]
    school.boss.import_devices(rows, source="jamf")
    south = school.user("south", "inventory.manage", campuses=["South"])
    assert serials_of(south.held_moves(limit=1)) == ["S1"]
    assert serials_of(school.boss.held_moves(limit=3)) == ["N1", "N2", "S1"]


def test_a_count_of_disagreements_stops_sooner(school, monkeypatch):
    school.run(SetLocation("Gym"), ["N1", "N2"])
    monkeypatch.setattr(read_devices, "MOST_DISPUTED", 1)
    count = school.tech.count_devices(disagree=True)
    assert (count.count, count.has_more, school.tech.count_devices().has_more) == (1, True, False)
