"""Our own export, loaded again."""

import csv
import io
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bulkjobs
from bulkjobs import InventoryRow, Platform, Refusal, SetFields
from bulkjobs.domain.inventory.fields import FIELDS, JOB_FIELDS
from bulkjobs.entrypoints.files import reports
from bulkjobs.entrypoints.files.importing import import_file
from bulkjobs.entrypoints.files.reports import Format

words = st.sampled_from(["None", "CLEAR!", "Serial", "Room", '="7"', "'007", "<r>a</r>", "a\nb"])
texts = st.none() | words | st.text("'=+-@\" ,;|07aé", min_size=1, max_size=6).filter(str.strip)
times = st.datetimes(datetime(2010, 1, 1), datetime(2025, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001
rows = st.builds(
    InventoryRow,
    serial=st.from_regex(r"['=+-]?Q[0-9A-Z]{3,9}7", fullmatch=True),
    campus=st.sampled_from(["North", "=East", "007"]),
    platform=st.none() | st.sampled_from(Platform),
    last_seen=st.none() | times,
    **dict.fromkeys(("name", "model", *JOB_FIELDS), texts),
    **dict.fromkeys(("udid", "record_id", "enrolled", "exported", "line"), st.none()),
)
by_hand = st.dictionaries(st.sampled_from(["location", "assigned_to", "status", "notes"]), texts)


def written(export, file_format=Format.CSV):
    export.write(out := io.BytesIO(), file_format, for_excel=False)
    return out.getvalue()


def table(export):
    return list(csv.DictReader(io.StringIO(written(export).decode(), newline="")))


def saved(sheet, encoding="utf-8"):
    writer = csv.DictWriter(out := io.StringIO(), list(sheet[0]), delimiter=";")
    writer.writeheader()
    writer.writerows(sheet)
    return out.getvalue().encode(encoding, "replace")


def set_fields(me, serials, **values):
    return me.run(me.submit(SetFields(values or None), serials).id)


def records(me):
    blank = {"sources": {}, "source_ids": {}, "links": {}, "leaders": {}, "disagreements": []}
    return [replace(device, **blank) for device in me.devices(retired=None)]


@pytest.mark.parametrize(("file_format", "examples"), [(Format.CSV, 60), (Format.XLSX, 3)])
def test_it_changes_nothing_here_and_restores_all_in_an_empty_tenant(file_format, examples):
    @settings(derandomize=True, deadline=None, max_examples=examples)
    @given(st.lists(rows, min_size=2, max_size=5, unique_by=lambda row: row.serial), by_hand)
    def check(fleet, values):
        with bulkjobs.connect("memory://") as app:
            me, other = (app.acting_as(app.init(slug, "sam").slug) for slug in ("old", "new"))
            me.import_devices(fleet, source="mdm", fields=FIELDS)
            first, *_, last = (device.serial for device in me.devices())
            if values:
                set_fields(me, [first], **values)
            me.move_devices([first], me.campuses()[0])
            me.retire_devices([last], unchecked=True, note="Lost")
            before, data = records(me), written(reports.export_devices(me), file_format)

            again = import_file(me, data)
            assert (again.source, again.changes, again.unread_columns) == (None, [], [])
            import_file(other, data)
            assert records(me) == records(other) == before

    check()


@pytest.fixture
def stocked(me):
    me.import_devices(
        [
            InventoryRow("Q1", "Café 1", "North", "007", "T1", status="true"),
            InventoryRow("004217", "Pad", "North", "1.10", "T2"),
        ],
        source="mdm",
    )
    return table(reports.export_devices(me))


@pytest.mark.parametrize("kept", [None, ("serial", "location", "asset_tag", "check")])
def test_only_the_edited_cells_change_whatever_has_changed_meanwhile(me, stocked, kept):
    me.import_devices([InventoryRow("004217", location="Gym")], source="mdm")
    set_fields(me, ["Q1"], asset_tag="T9")
    stocked[1]["location"] = "Library"
    report = import_file(me, saved([{k: row[k] for k in kept or row} for row in stocked]))
    assert report.changes == [("Q1", "North", "location", "007", "Library")]
    device = me.device("Q1")
    assert (device.location_owner, device.sources["mdm"]["location"]) == ("manual", "007")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_what_a_spreadsheet_does_by_itself_is_no_edit(me, stocked, encoding):
    stocked[0] |= {"serial": "4217", "location": "1.1"}
    stocked[1] |= {"location": "7", "status": "TRUE"}
    stocked[1]["name"] = "CafÃ© 1" if encoding != "cp1252" else "Café 1"
    before = records(me)
    assert import_file(me, saved(stocked, encoding)).changes == []
    assert records(me) == before


def test_an_emptied_cell_is_mentioned_and_erases_nothing(me, stocked):
    stocked[1]["location"] = ""
    [note] = import_file(me, saved(stocked)).notes
    assert "1 emptied cell: the location of Q1" in note
    assert me.device("Q1").location == "007"


def test_an_export_with_no_check_keeps_its_manual_values_out_of_the_sync(me, stocked):
    old = (
        b"serial,campus,location,location_owner,synced_location\n"
        b"Q1,North,Hall,manual,007\nQ3,North,Hall,manual,Store\n"
    )
    import_file(me, old)
    assert [(d.location, d.location_owner, d.synced_location) for d in me.devices()][1:] == [
        ("007", "sync", "007"),
        ("Hall", "manual", "Store"),
    ]
    with pytest.raises(Refusal, match="no source"):
        import_file(me, old, source="mdm")


def test_an_owner_or_a_check_counts_only_in_our_own_export(me):
    report = import_file(me, b"Serial,Location,Location Owner,Check\nZZ1,Lab,manual,yes\n")
    assert report.unread_columns == ["Location Owner", "Check"]
    assert me.device("ZZ1").location_owner == "sync"


def test_a_job_on_several_fields_exports_a_pair_of_columns_for_each(me, stocked):
    job = set_fields(
        me, {"Q1": {"location": "Lab", "assigned_to": "Pat"}, "004217": {"location": "Gym"}}
    )
    first, second = table(reports.export_job(me, job.id))
    assert (first["location_before"], first["assigned_to_after"]) == ("007", "Pat")
    assert (second["location_after"], second["assigned_to_after"]) == ("Gym", "")


def test_a_jobs_export_names_the_fields_that_it_left_to_a_later_job(me, stocked):
    hand_out = {"location": "Lab", "assigned_to": "Pat", "notes": "New"}
    job = set_fields(me, dict.fromkeys(["Q1", "004217"], hand_out))
    set_fields(me, {"Q1": {"assigned_to": "Later", "notes": "Cracked"}})
    undo = me.run(me.undo(job.id).id)
    left = [row["superseded"] for row in table(reports.export_job(me, undo.id))]
    assert left == ["assigned_to notes", ""]


def test_disagreements_changes_stocktakes_and_retirements_export(me, stocked):
    me.import_devices([InventoryRow("Q1", "Other", location="Gym")], source="assets")
    assert written(reports.export_disagreements(me, field="location")).splitlines()[1:] == [
        "Q1,Café 1,North,location,007,mdm,assets,Gym".encode()
    ]
    report = import_file(me, b"Serial,Room\nQ1,Lab\n")
    [change] = table(reports.export_import(me, report.id[:8]))
    assert list(change.values()) == ["Q1", "North", "location", "007", "Lab"]
    counted = table(reports.export_stocktake(me.stocktake("Lab", ["T2", "T404"])))
    assert [(row["serial"], row["result"]) for row in counted] == [
        ("Q1", "missing"),
        ("004217", "elsewhere"),
        ("T404", "unknown"),
    ]
    me.retire_devices(["Q1"], unchecked=True, note="Lost")
    [evidence] = table(reports.export_retirements(me))
    assert (evidence["serial"], evidence["check"], evidence["note"]) == (
        "Q1",
        "not_possible",
        "Lost",
    )


def test_a_cell_that_a_spreadsheet_may_have_spoilt_is_passed_over_and_named(me):
    row = InventoryRow("Q1", "Who?", location="図書室", notes="2025-03-09")
    me.import_devices([row])
    sheet = table(reports.export_devices(me))
    sheet[0] |= {"notes": "3/9/2025"}
    report = import_file(me, saved(sheet, "cp1252"))
    assert report.changes == []
    assert "2 doubtful cells: the location of Q1, the notes of Q1." in report.notes[0]
    sheet[0] |= {"location": "Lost?", "notes": "2025-03-09"}
    assert [change.after for change in import_file(me, saved(sheet, "utf-8-sig")).changes] == [
        "Lost?"
    ]
