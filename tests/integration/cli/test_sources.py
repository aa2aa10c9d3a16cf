"""Several systems' exports, imported night after night."""

import csv

import pytest

from tests.support.apple_devices import make_devices
from tests.support.fake_fleet import FakeFleet

SERIALS = [f"ZZ{number:03}A" for number in range(1, 74)]
GOOGLE = "serialNumber,orgUnitPath,annotatedLocation,annotatedUser,status,model,lastSync"
JAMF = "Computer Name,Serial Number,Site,Room,Last Check-in"
SNIPE_IT = "Company,Asset Name,Asset Tag,Serial,Location,Default Location,Status"


def suggested(result, containing):
    """The command that was offered, as it would be pasted."""
    [line] = [
        each for each in result.out.splitlines() if "bulkjobs " in each and containing in each
    ]
    return line.strip().removeprefix("bulkjobs ")


class Systems:
    """Google has the first 45 devices and Jamf the last 42, so they share 14. Snipe-IT has all."""

    def __init__(self, cli, file):
        self.cli, self.file = cli, file
        self.google = {s: {"campus": "North", "location": "Room 1"} for s in SERIALS[:45]}
        self.jamf = {s: {"name": s, "campus": "South", "location": "Lab"} for s in SERIALS[31:]}
        self.snipe = {s: {"asset_tag": f"T{s}", "status": "Deployed"} for s in SERIALS}

    def night(self, day):
        seen = f"2025-09-{day:02}T01:00:00Z"
        exports = {
            GOOGLE: [
                f"{s},/Pupils/{d['campus']}/Year 7,{d['location']},pat,ACTIVE,C100,{seen}"
                for s, d in self.google.items()
            ],
            JAMF: [
                f"{d['name']},{s},{d['campus']},{d['location']},{seen}"
                for s, d in self.jamf.items()
            ],
            SNIPE_IT: [
                f"The Trust,Laptop,{d['asset_tag']},{s},Depot,Depot,{d['status']}"
                for s, d in self.snipe.items()
            ],
        }
        headers = list(exports)
        turn = (day - 1) % 3  # the files arrive in no fixed order
        return [
            self.cli.json("devices import", self.file(header, *exports[header]))
            for header in headers[turn:] + headers[:turn]
        ]


def test_a_week_of_nightly_imports_leaves_just_the_real_changes_in_the_audit_trail(
    cli, tenant, file
):
    cli("sources set google --campus-map /Pupils/North=North --campus-map /Pupils/South=South")
    systems = Systems(cli, file)
    assert [report["source"] for report in systems.night(1)] == ["google", "jamf", "snipe-it"]
    assert len(cli.items("devices disagreements --field campus")) == 14
    cli("set location Repair", SERIALS[20])
    known, expected = len(cli.items("audit list")), []

    for day in range(2, 9):
        for source, records, serial, field, value in [
            ("google", systems.google, SERIALS[30 + day], "location", f"Room {day}"),
            ("google", systems.google, SERIALS[day], "campus", "South"),
            ("jamf", systems.jamf, SERIALS[50 + day], "name", f"Mac {day}"),
            ("snipe-it", systems.snipe, SERIALS[9 * day], "status", "In repair"),
        ]:
            expected.append((source, serial, field, records[serial][field], value))
            records[serial][field] = value
        systems.jamf[SERIALS[31 + day]]["location"] = f"Lab {day}"  # which Google leads
        systems.google[SERIALS[20]]["location"] = f"Room {day}"  # which a person has set
        assert [report["held_moves"] for report in systems.night(day)] == [[], [], []]

    trail = cli.items("audit list")[:-known]
    keys = ("source", "serial", "field", "before", "after")
    changes = [tuple(entry[key] for key in keys) for entry in trail if entry["serial"]]
    assert sorted(changes) == sorted(expected)
    assert len(trail) == len(expected) + 7 * 3  # and one entry for each import
    assert {device["assigned_to"] for device in cli.items("devices list")} == {None}


@pytest.fixture
def google(cli, tenant, file):
    def export(*rooms, campus="North", day=2):
        rows = (f"ZZ{n}A,{campus},{room},2025-09-0{day}" for n, room in enumerate(rooms, 1))
        return file("serialNumber,orgUnitPath,annotatedLocation,lastSync", *rows, name="my gam.csv")

    cli("devices import", export("Lab", "Lab"))
    return export


def test_a_move_into_a_new_campus_is_held_until_the_offered_command_allows_it(cli, google):
    held = cli("devices import", google("Gym", "Lab", campus="Trust"))
    assert "0 moved" in held.out
    assert "ZZ1A    North → Trust" in held.out
    assert [move["wanted"] for move in cli.items("devices held-moves")] == ["Trust"] * 2
    assert "2 moved" in cli(suggested(held, "--allow-moves")).out
    assert cli.items("devices held-moves") == []


def test_the_held_moves_of_a_file_with_no_source_are_said_to_be_in_its_report(cli, google, file):
    assert "North → Trust" in cli("devices import", file("serial,campus", "ZZ1A,Trust")).out
    assert "lists its own in its report" in cli("devices held-moves").err


def test_a_dry_run_lists_a_screenful_of_changes_and_json_has_all(cli, google):
    export = google("Gym", *["Lab"] * 52)
    shown = cli("devices import --dry-run", export)
    assert "location: Lab → Gym" in shown.out
    assert "… and 12 more" in shown.out
    assert len(cli.json("devices import --dry-run", export)["changes"]) == 52
    assert "51 added, 1 changed" in cli(suggested(shown, "--confirm")).out


def test_the_report_tells_of_stale_rows_disagreements_and_shared_tags(cli, google, file):
    assert "2 rows older than" in cli("devices import", google("Gym", "Gym", day=1)).out
    assets = file("Serial,Room,Asset Tag", "ZZ1A,Hall,T1", "ZZ2A,Lab,t1")
    shown = cli("devices import --source assets", assets)
    assert "on 1 value that another source leads" in shown.out
    assert "ZZ1A, ZZ2A" in shown.out
    assert (
        "ZZ1A    North   location  Lab    google  assets  Hall"
        in cli(suggested(shown, "disag")).out
    )
    assert [d["serial"] for d in cli.items("devices list --disagree --source assets")] == ["ZZ1A"]
    assert cli.items("devices list --disagree --field name") == []
    assert "Lab (from google)" in cli("devices show ZZ1A").out
    cli("devices import --source assets --prefer", assets)
    assert "Hall (from assets)" in cli("devices show ZZ1A").out


def test_our_value_is_kept_until_the_source_says_something_new(cli, google, file):
    def assets(room):
        cli("devices import --source assets", file("Serial,Room", f"ZZ1A,{room}", "ZZ2A,Lab"))
        return [each["theirs"] for each in cli.items("devices disagreements")]

    assert assets("Hall") == ["Hall"]
    shown = cli("devices keep location ZZ1A ZZ2A --dry-run").out
    assert "ZZ1A    Lab    assets  Hall" in shown
    assert "Would keep our value on 1 device. 1 had no such disagreement." in shown
    assert "on 0 devices" in cli("devices keep location ZZ1A --source google").out
    assert assets("Hall") == ["Hall"]
    assert [each["serial"] for each in cli.items("devices keep location ZZ1A")] == ["ZZ1A"]
    assert (assets("Hall"), assets("Gym")) == ([], ["Gym"])
    assert "Lab (manual)" in cli("devices show ZZ1A").out


def test_an_import_is_listed_shown_and_undone(cli, google):
    report = cli.json("devices import", google("Gym", "Gym", "Gym"))
    name = report["id"][:8]
    assert "google  my gam.csv  1 added, 2 changed" in cli("imports list --limit 1").out
    assert cli.json("imports show", name)["changes"] == report["changes"]
    assert "location: Lab → Gym" in cli("imports show", name).out
    assert len(list(csv.DictReader(cli("imports show --format csv", name).out.splitlines()))) == 3

    stale = suggested(cli("imports undo --dry-run", name), "--confirm")
    cli("set location Hall ZZ2A")
    cli(stale, status=1)
    shown = cli("imports undo --dry-run", name)
    assert "its location changed since" in shown.out
    assert "1 value restored, 1 device deleted" in cli(suggested(shown, "--confirm")).out
    assert cli.locations() == {"ZZ1A": "Lab", "ZZ2A": "Hall"}
    assert cli.json("imports show", name)["undone_by"]


def test_a_sources_options_are_saved_added_to_and_reset(cli, tenant):
    cli("sources set jamf --field location --column location=Desk --encoding mac-roman")
    assert "assigned_to, location" in cli("sources set jamf --add-field assigned-to").out
    [saved] = cli.items("sources list")
    assert (saved["columns"], saved["encoding"]) == ({"location": "Desk"}, "mac-roman")
    reset = cli.json("sources set jamf --reset --campus-map /a=A")
    assert (reset["fields"], reset["columns"], reset["campus_map"]) == (None, {}, {"/a": "A"})


def test_campuses_are_renamed_merged_and_removed(cli, district):
    cli("campuses add Junk")
    cli("campuses remove junk")
    assert "campuses merge" in cli("campuses remove South", status=1).err
    cli("campuses rename North", "Main Street")
    cli("campuses merge South", "main street")
    assert [campus["name"] for campus in cli.items("campuses list")] == ["Main Street"]
    assert len(cli.items("devices list --campus", "Main Street")) == 12


def test_a_sync_has_a_dry_run_and_holds_moves_like_an_import(cli, tenant, file, monkeypatch):
    [host] = make_devices(1)
    host.team = "East"
    cli("devices import --source assets", file("serial,campus", f"{host.serial},North"))
    with FakeFleet([host]) as server:
        [(variable, key)] = server.environ.items()
        monkeypatch.setenv(variable, key)
        cli(f"connectors add fleet --kind fleet --url {server.url} --key-env {variable}")
        assert cli.json("connectors sync fleet")["held_moves"] == []  # it does not lead the campus
        assert cli.json("connectors sync fleet --prefer --allow-moves --dry-run")["moved"] == 1
        held = cli("connectors sync fleet --prefer")
        assert cli.json("devices show", host.serial)["campus"] == "North"
        assert "1 moved" in cli(suggested(held, "--allow-moves")).out
