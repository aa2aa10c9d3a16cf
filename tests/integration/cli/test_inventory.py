import csv
import io

import pytest

pytestmark = pytest.mark.usefixtures("tenant")

JAMF = [
    "\ufeffComputer Name,Serial Number,Site,Room,Full Name",
    "Mac 1,C02AB1000001,North,101,Ada",
    "Mac 2,C02AB1000002,North,102,Bo",
    "Mac 3,,North,103,Cy",
    "Mac 4,C02XY1000004,South,104,Di",
]


def test_import_suggest_preview_run_reimport_and_undo(cli, file):
    export = file(*JAMF, name="jamf.csv")
    said = cli("devices import", export).out
    assert "3 added" in said
    assert "serial ← Serial Number" in said
    assert "4  blank serial" in said

    refusal = cli("set-location Lab --file", file("C02AB1000001", "CO2XY1000004"), status=1).err
    assert refusal.splitlines()[-1].split()[:2] == ["2", "CO2XY1000004"]
    assert refusal.splitlines()[-1].endswith("C02XY1000004")

    pasted = file("C02AB1000001, c02ab1000002 C02XY1000004", "C02AB1000001")
    preview = cli.json("set-location Lab --dry-run --file", pasted)
    assert [item["before"] for item in preview["items"]] == ["101", "102", "104"]
    assert preview["duplicates"] == ["C02AB1000001"]
    assert "nothing was changed" in cli("set-location Lab --dry-run --file", pasted).out
    assert cli.items("jobs list") == []

    job = cli.json("set-location Lab --file", pasted)
    assert cli.json("devices import", export)["kept"] == 3
    assert set(cli.locations().values()) == {"Lab"}
    assert "102" in cli("devices list --disagree").out

    cli("set-location Office C02AB1000002")
    assert "2 would change" in cli("jobs undo --dry-run", job["id"]).out
    assert "A later job" in cli("jobs undo", job["id"], status=3).out
    assert list(cli.locations().values()) == ["101", "Office", "104"]


def test_a_dry_run_names_new_campuses_and_moves(cli, file):
    cli("devices import", file("serial,campus", "ZZ1,North"))
    units = file(
        "serialNumber,orgUnitPath,Homeroom", "ZZ1,/Pupils/East/7,7b", "ZZ2,/Pupils/East,8a"
    )
    line = f"devices import {units} --campus-map /Pupils/East=East --column location=Homeroom"
    assert "ZZ1     North → East" in cli(line, "--dry-run").out
    assert [campus["name"] for campus in cli.items("campuses list")] == ["North"]
    assert cli.json(line)["new_campuses"] == ["East"]
    assert cli.locations() == {"ZZ1": "7b", "ZZ2": "8a"}


def test_a_unit_with_an_equals_sign_is_quoted_in_a_campus_map(cli, file):
    line = f"devices import {file('serial,campus', 'ZZ1,OU=North')} --campus-map"
    assert "has = in it" in cli(line, "OU=North=North", status=1).err
    assert cli.json(line, '"OU=North"=North')["new_campuses"] == ["North"]
    assert '"OU=North"=North' in cli("sources set ad --campus-map", '"OU=North"=North').out


def test_an_encoding_can_be_named(cli, tmp_path):
    (path := tmp_path / "japanese.csv").write_bytes("serial,room\nZZ1,図書室\n".encode("cp932"))
    cli("devices import --encoding cp932", path)
    assert "図書室" in cli("devices list").out


@pytest.mark.parametrize("name", ["devices.csv", "devices.xlsx"])
def test_our_export_loads_again_unchanged(cli, district, file, name):
    cli("set-location =1+1 ZZ001")
    cli("set-location --clear ZZ002")
    cli("set-asset-tag --rows", file("ZZ003,0007"))
    before = cli.items("devices list")
    cli("devices export --output", name)
    report = cli.json("devices import", name)
    assert (report["unchanged"], report["kept"], report["skipped"]) == (12, 0, [])
    assert cli.items("devices list") == before


def test_exports_go_to_standard_output(cli, district):
    job = cli.json("set-location Lab ZZ001 ZZ002")
    rows = list(csv.DictReader(io.StringIO(cli("jobs export", job["id"]).out)))
    assert [(row["serial"], row["after"]) for row in rows] == [("ZZ001", "Lab"), ("ZZ002", "Lab")]
    assert len(cli.items("devices export --campus South")) == 2
    assert "device.setLocation" in cli("audit export --since -1d").out


def test_devices_are_found_moved_retired_and_deleted(cli, district):
    assert "Laptop 12" in cli("devices list --search 'top 12'").out
    cli("devices move ZZ001 --campus south")
    assert len(cli.items("devices list --campus South")) == 3
    assert "none was acknowledged" in cli("devices retire ZZ001").out
    assert "Retired" in cli("devices show zz001").out
    assert cli.items("devices reinstate ZZ001")[0]["retired_at"] is None
    cli("devices delete ZZ001")
    assert "ZZ001" not in cli.locations()
    assert "campus: North → South" in cli("devices history ZZ001").out


def test_a_long_list_is_whole_and_one_long_cell_widens_only_its_row(cli, file):
    rows = (f"ZZ{n:04},{'x' * 200 if n == 1 else 'Mac'},Lab" for n in range(1_500))
    cli("devices import", file("serial,name,location", *rows))
    lines = cli("devices list").out.splitlines()
    assert len(lines) == 1_501
    assert sum(len(line) > 200 for line in lines) == 1
    assert len(cli.items("devices list")) == 1_500
    assert len(cli.items("devices list --limit 3")) == 3


def test_ctrl_c_while_waiting_for_a_list_says_so(cli, monkeypatch):
    class Keyboard(io.BytesIO):
        def read(self, size):
            raise KeyboardInterrupt

    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(Keyboard()))
    assert "Interrupted" in cli.json("devices import -", status=130)["detail"]


def test_an_import_says_that_it_left_an_ambiguous_date_out(cli, tenant, file):
    resaved = file("Serial number,Site,Last check-in", "YY001,North,3/9/2025 14:05")
    assert "does not say which number is the month" in cli("devices import", resaved).out
    assert cli.json("devices show YY001")["last_seen"] is None
