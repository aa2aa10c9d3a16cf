"""Setting and releasing fields, stocktakes, and the options of every list."""

import csv

import pytest

from tests.integration.cli.test_sources import suggested

pytestmark = pytest.mark.usefixtures("district")


def test_a_hand_out_of_rooms_and_pupils_is_one_job_and_one_undo(cli, file):
    before = cli.items("devices list")
    sheet = file("Asset Tag,Room,Student,Charger", "T1,7B,Pat,yes", "T2,,Lee,no", "T3,7C,Kim,yes")
    line = f"set --rows {sheet} --by asset-tag"
    assert "ZZ001   Laptop 1  Store → 7B  (none) → Pat" in cli(line, "--dry-run").out
    done = cli(line)
    assert "set location, assigned to" in done.out
    assert "Columns not read: Charger." in done.err
    [job] = cli.items("jobs list")
    handed = [(d["location"], d["assigned_to"]) for d in cli.items("devices list --limit 3")]
    assert handed == [("7B", "Pat"), ("Store", "Lee"), ("7C", "Kim")]
    assert "location: Store → 7B; assigned to: (none) → Pat" in cli("jobs targets", job["id"]).out

    undo = cli.json("jobs undo", job["id"])
    assert cli.items("devices list") == before
    assert f"job {undo['id'][:8]}" in cli("jobs show", job["id"]).out


def test_an_undo_tells_of_partly_changed_devices_beside_those_left_alone(cli, file):
    sheet = file("Serial,Room,Student", "ZZ001,7B,Pat", "ZZ002,7B,Lee", "ZZ003,7C,Kim")
    job = cli.json(f"set --rows {sheet}")
    later = file("Serial,Room,Student", "ZZ001,,Ash", "ZZ002,8A,Sam")
    cli(f"set --rows {later}")
    assert "completed with 1 only partly changed" in cli("jobs undo", job["id"], status=3).out


def test_a_field_is_set_found_cleared_and_released(cli, file):
    assert "set status 'In repair'" in cli("set status 'In repair' ZZ001 ZZ002").out
    cli("set assigned-to --rows", file("Serial,Room,Pupil", "ZZ002,Gym,Pat"))
    [found] = cli.items("devices list --status 'in repair' --assigned-to pat --asset-tag t2")
    assert (found["serial"], found["location"]) == ("ZZ002", "Store")
    cli("set asset-tag --clear ZZ001 ZZ002")
    cli("release asset-tag ZZ001")
    assert [device["asset_tag"] for device in cli.items("devices list --limit 2")] == ["T1", None]


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("set", 2, "Give a FIELD"),
        ("set status Lost --rows x.csv", 2, "Leave out the rest"),
        ("set model Air ZZ001", 1, "not one of these fields"),
        ("set campus South ZZ001", 1, "devices move"),
        ("set assigned-to ZZ001 ZZ002", 1, "is a device's serial"),
        ("set asset-tag T2 ZZ001", 1, "would also be on ZZ002"),
        ("release campus ZZ001 --not-before 2h", 2, "with no job"),
    ],
)
def test_a_mistake_names_the_next_step(cli, line, status, words):
    assert words in cli(line, status=status).err


def test_a_limit_may_be_of_any_size(cli):
    assert len(cli.items("devices list --limit", 10**20)) == 12


def test_an_undo_names_the_later_job_in_its_way(cli):
    first, later = (cli.json(f"set location {room} ZZ001") for room in ("Gym", "Lab"))
    assert f"by job {later['id'][:8]}" in cli("jobs undo --dry-run", first["id"]).out


def test_a_move_outlasts_an_import_until_it_is_released(cli):
    cli("devices move ZZ001 --campus South")
    cli("devices import district.csv")
    assert "South (manual)" in cli("devices show ZZ001").out
    cli("release campus ZZ001")
    assert cli.json("devices show ZZ001")["campus"] == "North"


@pytest.mark.parametrize(
    "command",
    [
        "set status Lost",
        "release location",
        "release campus",
        "devices move --campus South",
        "devices retire --unchecked --note Lost",
        "devices reinstate",
        "devices delete",
    ],
)
def test_every_list_takes_a_file_of_mixed_scans_a_dry_run_and_dropping(cli, file, command):
    line = f"{command} --by either --file {file('ZZ001', 'T2', 'T404')}"
    before = cli.items("audit list")
    assert "T404" in cli(line, status=1).err
    assert "nothing was changed" in cli(line, "--drop-unresolved", "--dry-run").out
    shown = cli.json(line, "--drop-unresolved", "--dry-run")
    assert [item["serial"] for item in shown["items"]] == ["ZZ001", "ZZ002"]
    assert cli.items("audit list") == before
    done = cli(line, "--drop-unresolved", "--json")
    assert "T404" in done.err
    assert '"dropped":[{"serial":"T404","line":3' in done.out


def test_a_stocktake_shows_four_groups_and_offers_to_put_the_strays_right(cli, file):
    cli("set location -- '-1 Lab' ZZ001 ZZ002")
    scans = file("T1", "ZZ003", "ZZ011", "T404")
    line = f"stocktake --tenant lincoln --campus North --file {scans} -o count.csv -- '-1 lab'"
    shown = cli(line)
    assert "-1 Lab: 1 found, 1 missing, 2 recorded elsewhere, 1 unknown" in shown.out
    rows = csv.DictReader((scans.parent / "count.csv").read_text().splitlines())
    assert [row["serial"] for row in rows] == ["ZZ001", "ZZ002", "ZZ003", "ZZ011", "T404"]
    assert cli.json("devices show ZZ001")["verified_at"]
    cli(suggested(shown, "set location"))
    cli(suggested(shown, "devices move"))
    assert "3 found, 1 missing, 0 recorded elsewhere" in cli(line).out


@pytest.mark.parametrize("form", ["--format csv", "--format csv --json"])
def test_a_stocktake_that_is_printed_as_a_sheet_still_warns(cli, file, form):
    done = cli(f"stocktake Store {form} --file", file("Serial,Charger", "ZZ001,yes"))
    assert "Columns not read: Charger." in done.err
    assert "Several campuses have this location: North, South." in done.err
    assert "Charger" not in done.out


def test_the_evidence_of_retirements_is_listed_and_exported(cli):
    cli("devices retire ZZ001 --unchecked --note Shredded")
    assert "Shredded" in cli("devices retirements").out
    [row] = csv.DictReader(cli("devices retirements --format csv").out.splitlines())
    assert (row["serial"], row["note"]) == ("ZZ001", "Shredded")
