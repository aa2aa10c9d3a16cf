from dataclasses import replace

from bulkjobs.domain.audit import Act, AuditEntry
from bulkjobs.domain.inventory.import_traces import Trace
from bulkjobs.domain.inventory.imports import Import
from bulkjobs.domain.inventory.sources import SourceRecord
from tests.contract.records import NOW, ODD_TEXTS, at, device, job_id


def record(number, minutes=0, **changes):
    plain = Import(job_id(number), at(minutes), "ada", "jamf", "a.csv", {"added": 1}, {}, 0, 0)
    return replace(plain, **changes)


def test_what_a_source_said_is_kept_by_device_and_source_until_either_goes(store):
    said = [SourceRecord("D1", "jamf", {"name": text}, NOW, text) for text in ODD_TEXTS]
    held, other = SourceRecord("D1", "google", {}, held_campus="X"), SourceRecord("D2", "jamf", {})
    with store.write() as uow:
        uow.devices.add([device("D1"), device("D2")])
        for each in (*said, held, other):
            uow.source_records.save([each])
            assert uow.source_records.of_devices([each.serial], each.source) == [each]
        uow.source_records.mark_seen("jamf", {"D1": at(-1), "D2": at(1)})
        assert uow.source_records.of_devices(["D1"]) == [held, said[-1]]
        assert uow.source_records.of_devices(["D2"]) == [other._replace(seen_at=at(1))]
        assert uow.source_records.held() == uow.source_records.held(None, ("D1", "a")) == [held]
        assert uow.source_records.held(None, ("D1", "google")) == []
        uow.source_records.save([other._replace(held_campus=device("D2").campus)])
        assert uow.source_records.held() == [held]
        uow.source_records.remove(["D1"], "jamf")
        uow.devices.remove(["D2"])
        assert uow.source_records.of_devices(["D1", "D2"]) == [held]


def test_imports_come_newest_first_or_by_the_start_of_an_id(store):
    old, new = record(1, new_campuses=frozenset(ODD_TEXTS)), record(0xA2, 1, undoes=job_id(1))
    trace = Trace(old.id, "D1", {"name": ["a", False]}, {"name": [None, True]}, NOW)
    with store.write() as uow:
        for each in (old, new, old):
            uow.imports.save(each)
        uow.imports.add_traces([trace])
    with store.read() as uow:
        assert (uow.imports.page(None, 9), uow.imports.page(new, 9)) == ([new, old], [old])
        assert uow.imports.starting_with("000000a") == [new]
        assert (uow.imports.traces(old.id), uow.imports.traces(new.id)) == ([trace], [])


def test_an_imports_audit_entries_are_found_among_others(store):
    act = Act(NOW, "ada", "device.import", source="jamf", import_id=job_id(1))
    ours = [AuditEntry(act, "D1", "North"), AuditEntry(act, "D2", "South")]
    later = AuditEntry(Act(NOW, "bo", "device.move"), "D1", "North")
    with store.write() as uow:
        first = uow.audit.last_number()
        uow.audit.append([*ours, AuditEntry(act)])
        made = record(1, after_entry=first, last_entry=uow.audit.last_number())
        uow.audit.append([later])
        [(number, _), _] = found = uow.audit.of_import(made, None, 0, 9)
        assert [entry for _, entry in found] == ours
        assert uow.audit.of_import(made, None, number, 9) == found[1:]
        assert uow.audit.of_import(made, frozenset({"North"}), 0, 9) == found[:1]
        assert uow.audit.after(made.last_entry, ["D1", "D2"]) == [later]
