import csv
import io
from urllib.parse import quote

import pytest

from bulkjobs import InventoryRow
from tests.integration.http.support import NORTH, SOUTH, ok, refusal, serials_in

INVENTORY = (
    b"serial,name,campus,location\nE001,Caf\xc3\xa9 Mac,North,Lab\nN001,Renamed,North,Store\n"
)


def rows_in(response):
    assert response.status_code == 200, response.text
    return list(csv.DictReader(io.StringIO(response.text)))


def test_devices_are_filtered_alike_in_lists_and_exports(district):
    district.finished(district.boss, ["N002"])
    district.session.import_devices([InventoryRow("N002", location="Elsewhere")])
    for query, expected in {
        "": NORTH + SOUTH,
        "campus=south": SOUTH,
        "location=Room 12": ["N002"],
        "search=n003": ["N003"],
        "disagree=true": ["N002"],
    }.items():
        assert serials_in(district.boss.get(f"/devices?{query}")) == expected
        exported = rows_in(district.boss.get(f"/devices/export?{query}"))
        assert [row["serial"] for row in exported] == expected


def test_another_tools_sheet_holds_only_the_readers_devices(district):
    rows = [InventoryRow(serial, record_id=f"id-{serial}") for serial in (NORTH[0], SOUTH[0])]
    district.session.import_devices(rows, source="google")
    exported = rows_in(district.tech.get("/devices/export?for=gam&disagree=true"))
    assert [(row["deviceId"], row["annotatedLocation"]) for row in exported] == [
        (f"id-{NORTH[0]}", "Store")
    ]
    for query in ("for=other", "for=gam&format=xlsx", "for=gam&field=status"):
        refusal(district.tech.get(f"/devices/export?{query}"), 422, "invalid_input")


def test_a_device_has_a_history_across_jobs(district):
    job = district.finished(district.tech, ["N001"])
    device = ok(district.tech.get("/devices/n001"))
    assert (device["location"], device["location_owner"]) == ("Room 12", "manual")
    latest = ok(district.tech.get("/devices/N001/history"))["items"][0]
    assert (latest["actor"], latest["before"], latest["after"]) == ("tech", "Store", "Room 12")
    assert job.endswith(latest["job_id"])


@pytest.mark.parametrize(
    "serial", ["CN/0X/12", "/7XK/", "A/HISTORY", "EXPORT", "A B?C#1", "50%2F+1", "É/../1"]
)
def test_any_serial_fits_in_a_path(district, serial):
    district.session.import_devices([InventoryRow(serial, campus="North")])
    path = f"/devices/{quote(serial, safe='')}"
    assert ok(district.boss.get(path))["serial"] == serial
    assert set(serials_in(district.boss.get(f"{path}/history"))) <= {serial}
    assert serials_in(district.boss.get(f"{path}/pins")) == []


@pytest.mark.parametrize("path", ["NONE1", "%00", "%FF%FE", "a%0Ab", "x" * 5000, ""])
def test_what_is_no_serial_is_not_found(district, path):
    refusal(district.boss.get(f"/devices/{path}"), 404, "not_found")


@pytest.mark.parametrize("how", [{"content": INVENTORY}, {"files": {"file": ("x.csv", INVENTORY)}}])
def test_a_file_is_imported_as_the_body_or_from_a_form(district, how):
    assert ok(district.boss.post("/devices/import?dry_run=true", **how))["added"] == 1
    refusal(district.boss.get("/devices/E001"), 404, "not_found")

    report = ok(district.boss.post("/devices/import", **how))
    assert (report["added"], report["changed"], report["dry_run"]) == (1, 1, False)
    assert ok(district.boss.get("/devices/E001"))["name"] == "Café Mac"
    refusal(district.tech.post("/devices/import", **how), 403, "forbidden")


def test_an_import_takes_the_readers_options(district):
    options = {"column": "serial=Kennung", "campus_map": '"OU=S"=South', "campus": "North"}
    content = b"Kennung,campus\nE001,OU=S/5b\nE002,\nN/A,\n"
    report = ok(district.boss.post("/devices/import", params=options, content=content))
    assert [row["line"] for row in report["skipped"]] == [4]
    found = ok(district.boss.get("/devices?search=E00"))["items"]
    assert [device["campus"] for device in found] == ["South", "North"]


@pytest.mark.parametrize(
    "how",
    [
        {"content": b""},
        {"content": b"PK\x03\x04 not a workbook"},
        {"content": INVENTORY, "params": {"campus_map": "North"}},
        {"content": INVENTORY, "params": {"campus_map": "OU=North=North"}},
        {"content": INVENTORY, "params": {"encoding": "no such"}},
        {"files": {"other": ("x.csv", INVENTORY)}},
        {"files": {"file": ("x.csv", INVENTORY)}, "data": {"dry_run": "true"}},
        {"content": b"junk", "headers": {"content-type": "multipart/form-data; boundary=b"}},
        {"content": b"junk", "headers": {"content-type": "multipart/form-data"}},
    ],
)
def test_a_bad_upload_is_refused(district, how):
    refusal(district.boss.post("/devices/import", **how), 422, "invalid_input")
    assert serials_in(district.boss.get("/devices")) == NORTH + SOUTH


def test_devices_are_moved_retired_reinstated_and_deleted(district):
    def act(verb, **fields):
        body = {"serials": ["N001"], **fields}
        refusal(district.tech.post(f"/devices/{verb}", json=body), 403, "forbidden")
        return ok(district.boss.post(f"/devices/{verb}", json=body))["items"][0]

    assert act("move", campus="South")["campus"] == "South"
    assert act("retire")["retired_at"]
    assert act("reinstate")["retired_at"] is None
    assert act("delete")["serial"] == "N001"
    refusal(district.boss.get("/devices/N001"), 404, "not_found")
    assert ok(district.boss.get("/devices/N001/history"))["items"][0]["action"] == "device.delete"


def test_the_audit_trail_is_listed_and_exported(district):
    district.finished(district.tech, ["N001"])
    listed = ok(district.boss.get("/audit?limit=1000"))["items"]
    exported = rows_in(district.boss.get("/audit/export"))
    assert [row["action"] for row in exported] == [item["action"] for item in listed]
    assert ok(district.boss.get("/audit?since=2199-01-01T00:00:00Z"))["items"] == []
    for path in ("/audit", "/audit/export"):
        refusal(district.tech.get(path), 403, "forbidden")


@pytest.mark.parametrize("since", ["0001-01-01", "9999-12-31T23:59:59-23:00"])
def test_a_time_at_the_end_of_the_calendar_does_not_crash(district, since):
    assert district.boss.get("/audit", params={"since": since}).status_code in (200, 422)


def test_a_token_can_ask_who_it_is_and_what_it_can_name(district):
    assert ok(district.tech.get("/me")) == {
        "tenant": "lincoln",
        "user": "tech",
        "permissions": ["device.manage"],
        "campuses": ["North"],
        "all_campuses": False,
    }
    assert ok(district.tech.get("/locations?search=sto"))["items"] == ["Store"]
    operations = {each["name"]: each for each in ok(district.tech.get("/operations"))["items"]}
    assert operations.keys() == district.app.operations.keys()
    assert operations["device.installApp"]["input"]["required"] == ["app"]

    district.admin.add_app("notes", bundle_id="org.example.notes", store_id=1)
    assert [app["name"] for app in ok(district.boss.get("/catalogue"))["apps"]] == ["notes"]
