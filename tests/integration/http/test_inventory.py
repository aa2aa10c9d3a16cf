"""Sources, fields and imports, as a script with no client of ours would send them."""

import pytest

from bulkjobs import InventoryRow
from tests.integration.http.support import ok, refusal, serials_in


def test_a_sheet_of_several_fields_is_one_job(district):
    sheet = b"Asset Tag,Room,Status\nTAG-N001,Lab,Spare\nTAG-N002,,Lost\n"
    listed = ok(district.tech.post("/lists/upload?value=values&by=asset_tag", content=sheet))
    job = {"operation": "device.setFields"}
    district.finished(district.tech, listed["serials"], job, by="asset_tag")
    assert serials_in(district.tech.get("/devices?status=lost&location=Store")) == ["N002"]
    assert ok(district.tech.get("/devices/count?location=Lab"))["count"] == 1


def test_a_list_can_be_tried_and_can_drop_what_it_cannot_resolve(district):
    body = {"serials": ["TAG-N001", "N002", "X9"], "campus": "South", "by": "either"}
    refusal(district.boss.post("/devices/move", json=body), 422, "unresolved_serials")
    body |= {"drop_unresolved": True, "dry_run": True}
    tried = district.boss.post("/devices/move", json=body)
    assert serials_in(tried) == ["N001", "N002"]
    assert [each["serial"] for each in ok(tried)["dropped"]] == ["X9"]
    assert district.session.device("N001").campus == "North"


def test_held_moves_come_in_pages(district):
    file = b"serial,campus\nN001,Annex\nN002,Annex\nN003,Annex\n"
    ok(district.boss.post("/devices/import?source=helpdesk", content=file))
    first = district.boss.get("/held-moves?limit=2")
    rest = district.boss.get(f"/held-moves?limit=2&cursor={ok(first)['next_cursor']}")
    assert (serials_in(first), serials_in(rest)) == (["N001", "N002"], ["N003"])
    assert ok(rest)["next_cursor"] is None


def test_moves_that_were_made_by_hand_take_no_room_on_a_page_of_held_ones(district):
    serials = [f"B{n:02}" for n in range(53)]
    district.session.import_devices(InventoryRow(each, campus="North") for each in serials)
    for source in ("jamf", "helpdesk"):
        rows = (InventoryRow(each, campus="South") for each in serials)
        district.session.import_devices(rows, source=source)
    district.session.move_devices(serials[:51], "South")
    first = district.boss.get("/held-moves?limit=3")
    rest = district.boss.get(f"/held-moves?limit=3&cursor={ok(first)['next_cursor']}")
    assert (serials_in(first), serials_in(rest)) == (["B51", "B51", "B52"], ["B52"])


def test_a_file_has_a_source_and_its_held_moves_can_be_allowed_and_undone(district):
    def send(query=""):
        file = b"serial,campus\nN001,Annex\n"
        return ok(district.boss.post(f"/devices/import?source=helpdesk{query}", content=file))

    assert len(send()["held_moves"]) == 1
    assert serials_in(district.boss.get("/held-moves")) == ["N001"]
    path = f"/imports/{send('&allow_moves=true&prefer=true&file_name=a.csv')['id']}"
    assert ok(district.boss.get(path))["file_name"] == "a.csv"
    assert "N001,Annex,campus,North,Annex" in district.boss.get(f"{path}/export").text
    ok(district.boss.post(f"{path}/undo"))
    assert district.session.device("N001").campus == "North"
    assert district.boss.get(f"{path}/export?format=xlsx").content.startswith(b"PK")


def test_retired_devices_are_listed_when_asked_for(district):
    district.session.retire_devices(["N001"])
    found = [
        serials_in(district.tech.get(f"/devices?limit=2&retired={wanted}"))
        for wanted in ("true", "false", "any")
    ]
    assert found == [["N001"], ["N002", "N003"], ["N001", "N002"]]
    assert district.tech.get("/retirements/export?format=xlsx").content.startswith(b"PK")


@pytest.mark.parametrize(
    ("lines", "status", "cause"),
    [
        (b"", 422, "Line 1 is not JSON"),
        (b'{"serial": "E1"}', 422, "line 1.serial: There is no such field"),
        (b'{}\n{"serial": "E1"}\n{"serial": 2}', 422, "line 3.serial: Input should be a valid"),
        (b'{}\n{"serial": "E1"}\n{"serial": "E2", "last_seen": 5}', 422, "Write a time"),
        (b'{}\n{"serial": "E1"}\n' + b"[" * 100_000, 422, "Line 3 is not JSON"),
        (b'{}\n{"serial": "E1"}\n' + b" " * 1_000_001, 413, "Line 3 is larger"),
    ],
    ids=["empty", "no options", "wrong type", "wrong time", "deep", "long"],
)
def test_one_bad_line_refuses_all_the_rows(district, lines, status, cause):
    assert cause in ok(district.boss.post("/imports", content=lines), status)["detail"]
    assert len(district.session.imports().items) == 1


def test_rows_may_have_blank_lines_between_them(district):
    lines = b'{"campus": "North"}\r\n\r\n{"serial": "E001"}\r\n\r\n'
    assert ok(district.boss.post("/imports", content=lines))["added"] == 1
