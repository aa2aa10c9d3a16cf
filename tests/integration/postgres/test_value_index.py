"""The lists that serve filters stay in proportion to the devices."""

import psycopg
import pytest

from bulkjobs import InventoryRow, SetFields, SetLocation
from bulkjobs.adapters.postgres import changed_devices, records, value_index
from bulkjobs.application.inventory import importing


def listed(school):
    return sorted(school.sql("SELECT field, value, unnest(serials) FROM bulkjobs.value_index"))


def held(school):
    return sorted(
        (name, value, device.serial)
        for device in school.me.devices()
        for name in value_index.LISTED
        if (value := getattr(device, name))
    )


def waiting(school):
    return {each for (each,) in school.sql("SELECT unnest(serials) FROM bulkjobs.changed_devices")}


def run(school, operation, serials):
    return school.me.run(school.me.submit(operation, serials).id)


@pytest.fixture
def serials(school, monkeypatch):
    """Devices that have had several values, some of them twice."""
    monkeypatch.setattr(value_index, "_LONGEST_LIST", 4)
    monkeypatch.setattr(changed_devices, "_AT_ONCE", 9)
    serials = school.stock(23)
    for room in ("Lab", "École", "lab", "Lab", "Lab"):
        run(school, SetLocation(room), serials[::2])
    job = run(school, SetFields({"status": "Lent", "notes": "A\n" * 99 + "B"}), serials[::3])
    school.me.run(school.me.undo(job.id).id)
    run(school, SetFields(), {serial: {"assigned_to": f"Pupil {serial}"} for serial in serials})
    run(school, SetFields({"assigned_to": None}), serials[:5])
    for model in ("iPad", "iPad Air"):
        rows = [InventoryRow(serial, location="Hall", model=model) for serial in serials[:17]]
        report = school.me.import_devices(rows, source="jamf")
    school.me.undo_import(report.id)
    return serials


def test_an_import_lists_a_device_again_only_under_what_it_changed(school):
    for night in range(3):
        row = InventoryRow("A1", f"Night {night}", "North", f"Room {night}", model="iPad")
        school.me.import_devices([row])
    lists = "SELECT field, count(*) FROM bulkjobs.value_index GROUP BY 1 ORDER BY 1"
    assert school.sql(lists) == [("location", 3), ("model", 1)]


def test_an_import_of_several_batches_gives_a_room_one_list(school, monkeypatch):
    monkeypatch.setattr(importing, "_AT_ONCE", 4)
    monkeypatch.setattr(value_index, "_MOST_GATHERED", 5)
    school.me.import_devices(
        InventoryRow(f"A{n:02}", None, "North", f"Room {n % 3}", assigned_to=f"Pupil {n}")
        for n in range(23)
    )
    assert listed(school) == held(school)
    rooms = "SELECT count(*) FROM bulkjobs.value_index WHERE field = 'location'"
    assert school.sql(rooms) == [(3,)]


def test_a_worker_leaves_each_device_under_its_own_values_once_the_changes_have_aged(
    school, serials
):
    school.app.run_until_idle()
    assert waiting(school) == set(serials)
    school.sql("UPDATE bulkjobs.changed_devices SET at = now() - interval '11 minutes'")
    school.app.run_until_idle()
    assert (listed(school), waiting(school)) == (held(school), set())


def test_prune_does_so_at_once_but_not_in_a_dry_run(school, serials):
    school.admin.prune(dry_run=True)
    assert waiting(school) == set(serials)
    school.admin.prune()
    assert (listed(school), waiting(school)) == (held(school), set())


def test_prune_leaves_that_for_later_while_a_device_is_locked(school):
    serials = school.stock(3)
    run(school, SetLocation("Lab"), serials)
    with psycopg.connect(school.direct_url) as holder:
        holder.execute("SELECT FROM bulkjobs.devices WHERE tenant_id = 'lincoln' FOR UPDATE")
        assert school.admin.prune().removed == 0
    assert waiting(school) == set(serials)


def test_a_deleted_device_is_on_no_list(school, serials, monkeypatch):
    monkeypatch.setattr(value_index, "batches", lambda given, size=3: records.batches(given, size))
    gone, before = serials[3:13], listed(school)
    school.me.delete_devices(gone)
    assert listed(school) == [each for each in before if each[2] not in gone]
    assert waiting(school) == set(serials) - set(gone)
