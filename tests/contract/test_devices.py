import pytest

from bulkjobs.domain.inventory.devices import Device, DeviceFilter, Dispute
from bulkjobs.domain.inventory.fields import JOB_FIELDS, Edit, Field, FieldName, Stamp
from tests.contract.records import NOW, ODD_TEXTS, at, device, job_id, serials

STAMP = Stamp(NOW, job_id(1))
NORTH = frozenset({"North"})


def add(store, *devices):
    with store.write() as uow:
        uow.devices.add(devices)


def listed(store, after="", limit=99, campuses=None, **wanted):
    with store.read() as uow:
        return serials(uow.devices.page(DeviceFilter(campuses, **wanted), after, limit))


def test_devices_come_back_as_they_were_added(store):
    def full(text):
        led, manual = (
            Field(text, False, text, None, "jamf"),
            Field(text, True, "old", STAMP, "jamf"),
        )
        fields = dict.fromkeys(FieldName, led) | dict.fromkeys(JOB_FIELDS, manual)
        return Device(
            text, fields | {FieldName.CAMPUS: Field(text, True, "old")}, NOW, at(1), at(2)
        )

    devices = {text: full(text) for text in ODD_TEXTS} | {"BARE": device("BARE")}
    add(store, *devices.values())
    with store.read() as uow:
        assert uow.devices.get([*devices, "UNKNOWN"]) == devices
        assert uow.devices.campuses_of(["NULL", "UNKNOWN"]) == {"NULL": "NULL"}
        assert uow.devices.get([]) == {}


def test_saving_replaces_the_whole_record(store):
    add(store, device("D1", last_seen=NOW, name="Old", status=Field("Spare", True, None, STAMP)))
    renewed = device("D1", "South", None, NOW, location=Field("Gym", True, "Hall", STAMP))
    with store.write() as uow:
        uow.devices.save([renewed])
        uow.devices.mark_verified(["D1", "D9"], at(3))
    with store.read() as uow:
        assert uow.devices.get(["D1"]) == {"D1": renewed._replace(verified_at=at(3))}


def test_writes_ignore_an_unknown_serial(store):
    with store.write() as uow:
        uow.devices.save([device("D1", "North")])
        uow.devices.save_field(FieldName.LOCATION, STAMP, {"D2": Edit("Lab")})
        uow.devices.mark_seen({"D3": NOW})
        uow.devices.remove(["D4"])
    assert listed(store) == []


@pytest.mark.parametrize("name", JOB_FIELDS)
def test_a_field_is_saved_with_its_stamp_and_keeps_its_synced_value_while_it_is_manual(store, name):
    edits, old = {text: Edit(text) for text in ODD_TEXTS}, Field("old", False, "old")
    add(store, *(device(serial, **dict.fromkeys(JOB_FIELDS, old)) for serial in (*edits, "BARE")))
    for _ in range(2):
        with store.write() as uow:
            uow.devices.save_field(name, STAMP, edits | {"BARE": Edit("new", manual=False)})
    other = next(each for each in JOB_FIELDS if each is not name)
    with store.write() as uow:
        assert uow.devices.lock_fields([name, other], [*edits, "UNKNOWN"], skip_locked=False) == {
            serial: (Field(serial, True, "old", STAMP), old) for serial in edits
        }
        [(released,)] = uow.devices.lock_fields([name], ["BARE"], skip_locked=True).values()
        assert released == Field("new", False, "new", STAMP)


def test_tags_are_matched_as_serials_are(store):
    tags = {"D1": "tag-1", "D2": "\uff34ag-1", "D3": "café", "D4": "tag-10", "D5": None}
    add(store, *(device(serial, "North", asset_tag=tag) for serial, tag in tags.items()))
    add(store, device("D6", "South", asset_tag="TAG-1"))
    with store.read() as uow:
        assert sorted(serials(uow.devices.tagged(["TAG-1", "CAFÉ"], NORTH))) == ["D1", "D2", "D3"]
        assert len(uow.devices.tagged(["TAG-1"], None)) == 3
        assert uow.devices.tagged([], None) == uow.devices.tagged([""], None) == []


def test_a_heartbeat_never_moves_back(store):
    add(store, device("D1", "North"), *(device(s, "North", last_seen=NOW) for s in ("D2", "D3")))
    with store.write() as uow:
        uow.devices.mark_seen({"D1": at(-1), "D2": at(-1), "D3": at(1)})
    with store.read() as uow:
        found = uow.devices.page(DeviceFilter(None), "", 9)
    assert [each.last_seen for each in found] == [at(-1), NOW, at(1)]


def test_pages_run_by_serial_within_the_campuses(store):
    add(store, device("B", "North"), device("A-2", "South"), device("A1", "East"))
    assert listed(store) == ["A-2", "A1", "B"]
    assert listed(store, after="A-2", limit=1) == ["A1"]
    assert listed(store, campuses=NORTH) == ["B"]
    assert listed(store, campuses=NORTH | {"East"}) == ["A1", "B"]
    assert listed(store, campuses=frozenset()) == []


def test_a_location_is_matched_whole_and_a_search_in_part_in_any_case(store):
    add(
        store,
        device("LAB1", "North"),
        device("D2", name="Slab"),
        device("D3", "North", location="Lab"),
        device("D4", "North", asset_tag="lab-4"),
        device("D5", "North", location="École"),
    )
    assert listed(store, values={FieldName.LOCATION: "LAB"}) == ["D3"]
    assert listed(store, values={FieldName.LOCATION: "La"}) == []
    assert listed(store, text="lAb") == ["D2", "D3", "D4", "LAB1"]
    assert (
        listed(store, text="écol") == listed(store, values={FieldName.LOCATION: "éCOLE"}) == ["D5"]
    )


def test_a_search_has_no_wildcards(store):
    add(store, device("D1", name="100%"), device("D2", name="a_b\\"))
    assert listed(store, text="%") == ["D1"]
    assert listed(store, text="_") == listed(store, text="\\") == ["D2"]


def test_a_disagreement_is_a_manual_value_that_a_sync_contradicted(store):
    add(
        store,
        device("AGREES", "North", location=Field("Lab", True, "Lab")),
        device("CLEARED", "North", location=Field(None, True, "Gym")),
        device("ROOM", "North", location=Field("Lab", True, "Gym")),
        device("TAG", "North", asset_tag=Field("1", True, "2")),
        device("UNSYNCED", "North", location=Field("Lab", True)),
    )
    assert listed(store, dispute=Dispute()) == ["CLEARED", "ROOM", "TAG"]
    with store.write() as uow:
        uow.devices.catch_up()
        assert not uow.devices.catch_up()
        uow.devices.save_field(
            FieldName.LOCATION, STAMP, {"AGREES": Edit(None), "ROOM": Edit("Gym")}
        )
    assert listed(store, dispute=Dispute()) == ["AGREES", "CLEARED", "TAG"]
    assert listed(store, dispute=Dispute(), after="AGREES", limit=1) == ["CLEARED"]


def test_locations_in_use_come_once_each_in_alphabetical_order(store):
    rooms = ["Zoo", "art", "Lab", "Lab", None]
    add(store, *(device(f"D{n}", "North", location=room) for n, room in enumerate(rooms)))
    add(store, device("S1", "South", location="Attic"))
    with store.read() as uow:
        assert uow.devices.locations(NORTH, "", 9) == ["art", "Lab", "Zoo"]
        assert uow.devices.locations(None, "A", 2) == ["art", "Attic"]
    with store.write() as uow:
        uow.devices.save_field(FieldName.LOCATION, STAMP, {"D0": Edit("École"), "D2": Edit("lab")})
        assert uow.devices.locations(None, "", 9) == ["art", "Attic", "Lab", "lab", "École"]
        assert uow.devices.locations(None, "é", 9) == uow.devices.locations(NORTH, "É", 9) != []


def test_removing_a_device_takes_its_targets(store):
    store.add_targets(["North", "North"])
    with store.write() as uow:
        uow.devices.remove(["D1"])
    assert listed(store) == ["D2"]
    with store.read() as uow:
        assert [target.serial for _, target in uow.targets.of_devices(["D1", "D2"])] == ["D2"] * 2
