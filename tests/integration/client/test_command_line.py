"""The commands on a laptop, which has a token and no database."""

import io
import json
import stat
import subprocess
import sys

import pytest

from tests.integration.cli.conftest import Cli
from tests.integration.cli.test_start_up import NOT_FOR_A_LIST, loaded_by
from tests.support.orders import profile
from tests.support.vendors.snipeit import FakeSnipeIt

# What Windows lacks, and what only the database's or the server's side needs.
ONLY_THE_CLIENT = """
import sys
for name in ("fcntl", "grp", "pwd", "resource", "termios", "psycopg", "sqlalchemy", "alembic",
             "dependency_injector", "fastapi", "starlette", "httpx2", "bulkjobs.container"):
    sys.modules[name] = None
"""
MAIN = "from bulkjobs.entrypoints.cli import main; sys.exit(main())"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("BULKJOBS_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture
def cli(home, capsys):
    return Cli(capsys)


@pytest.fixture
def laptop(cli, district, token, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"{token}\n"))
    assert "as boss of lincoln" in cli("login", district.url).out
    return cli


def bare(script, *arguments, status=0):
    command = [sys.executable, "-c", ONLY_THE_CLIENT + script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


def test_a_list_loads_only_its_own_use_case(laptop):
    assert loaded_by("jobs", "list") & {*NOT_FOR_A_LIST, "bulkjobs.adapters"} == set()


def test_a_technician_lists_what_a_command_may_name(cli, district, monkeypatch):
    admin = district.admin
    admin.add_user("ada", grant=["device.command", "inventory.manage"], campuses=["North"])
    admin.add_profile("wifi", profile("com.apple.wifi.managed"))
    admin.add_app("pages", bundle_id="com.apple.Pages", store_id=361)
    admin.add_connector("two", kind="simulated", url="https://mdm.test", key_env="KEY")
    admin.set_source("desk", encoding="cp1252")
    monkeypatch.setenv("BULKJOBS_URL", district.url)
    monkeypatch.setenv("BULKJOBS_TOKEN", admin.create_token("ada").token)
    lists = {"profiles": "wifi", "apps": "pages", "connectors": "two", "sources": "desk"}
    for name, item in lists.items():
        assert item in cli(f"{name} list").out
    assert [each["name"] for each in cli.items("campuses list")] == ["North"]
    assert "mdm.test" not in cli("connectors list --json").out
    assert "tenant.admin" in cli("users list", status=1).err


def test_a_days_work_needs_no_driver_and_nothing_of_unix(laptop, worker, home, tmp_path):
    (tmp_path / "new.csv").write_text("serial,campus,location\nÉ001,North,Store\n")
    (tmp_path / "rooms.csv").write_text("serial,room,status\nÉ001,Lab,Spare\nN001,Gym,\n")
    assert json.loads(bare(MAIN, "devices", "import", "new.csv", "--json"))["added"] == 1
    assert "Gym" in bare(MAIN, "set", "--rows", "rooms.csv", "--dry-run")
    job = json.loads(bare(MAIN, "set", "--rows", "rooms.csv", "--json"))
    assert job["all_succeeded"]
    bare(MAIN, "jobs", "export", job["id"], "--output", "done.xlsx")
    assert (tmp_path / "done.xlsx").read_bytes().startswith(b"PK")
    assert "jobs list" in bare(MAIN, "jobs", "show", "abcd", status=1)
    assert "needs the database itself" in bare(MAIN, "db", "stop", status=1)
    assert [each.name for each in home.iterdir()] == ["login.json"]


def test_nor_does_a_script(district, token):
    script = (
        "import bulkjobs; me = bulkjobs.connect(sys.argv[1], token=sys.argv[2]).session();"
        "print(me.preview(bulkjobs.SetLocation('Lab'), ['N001']).items[0].before)"
    )
    assert bare(script, district.url, token) == "Store\n"


@pytest.mark.parametrize(
    "line",
    [
        "devices list",
        "devices show N001",
        "devices history N001",
        "devices export",
        "imports list",
        "jobs list",
        "jobs show JOB",
        "jobs targets JOB",
        "jobs diagnose JOB",
        "jobs export JOB",
        "jobs undo JOB --dry-run",
        "audit list",
        "campuses list",
        "users list",
        "tokens list",
        "sources list",
        "tenants set lincoln --limit max_targets=9",
        "stocktake Store N001 S001 X9 --dry-run",
        "set-location Gym N001 TAG-N002 --by either --dry-run",
        "set-location Gym NO01",
    ],
)
def test_it_prints_what_it_prints_on_the_database(laptop, district, worker, line, monkeypatch):
    line = line.replace("JOB", laptop.json("set-location Lab N001 N002")["id"])
    status = int("NO01" in line)
    through_server = laptop(line, status=status)
    monkeypatch.setenv("BULKJOBS_DATABASE_URL", district.database)
    assert through_server == laptop(line, status=status)


def test_an_administrator_sets_a_technician_up(laptop, district, monkeypatch):
    laptop("users add pat --grant device.manage --campus North")
    assert laptop("users link pat").out.startswith(f"{district.url}/sign-in/link?token=")
    issued = laptop.json("tokens create pat --expires 90d")
    assert {each["actor"] for each in laptop.items("audit list --limit 3")} == {"boss"}
    monkeypatch.setenv("BULKJOBS_TOKEN", issued["token"])
    assert len(laptop.items("devices list")) == 6
    assert "tenant.admin" in laptop("users list", status=1).err


def test_the_token_is_its_owners_alone_until_logout(laptop, home):
    assert stat.S_IMODE((home / "login.json").stat().st_mode) == 0o600
    assert laptop.json("logout") == {"logged_out": True}
    assert list(home.iterdir()) == []


def test_a_wrong_token_is_not_kept(cli, district, token, home, monkeypatch):
    monkeypatch.setenv("BULKJOBS_TOKEN", token[:-43] + "x" * 43)
    assert cli.json("login", district.url, status=1)["code"] == "unauthenticated"
    assert not home.exists()


def test_variables_do_in_place_of_a_login(cli, district, monkeypatch):
    monkeypatch.setenv("BULKJOBS_URL", district.url)
    monkeypatch.setenv("BULKJOBS_TOKEN", district.admin.create_token("tech").token)
    assert {each["campus"] for each in cli.items("devices list")} == {"North"}
    assert len(cli.items("devices list --database", district.database)) == 9
    monkeypatch.setenv("BULKJOBS_DATABASE_URL", district.database)
    assert "both set" in cli("devices list", status=1).err


def test_a_saved_token_goes_to_no_other_server(laptop, front, monkeypatch):
    monkeypatch.setenv("BULKJOBS_URL", front.url)
    assert "There is no token" in laptop("jobs list", status=1).err
    assert front.requests == []


def test_a_damaged_login_is_told_and_can_be_left(laptop, home):
    (home / "login.json").write_text("[1")
    assert "cannot be read" in laptop("jobs list", status=1).err
    laptop("logout")


def test_the_token_fixes_the_user_and_the_tenant(laptop):
    assert "token's user" in laptop("jobs list --as tech", status=1).err
    assert "for the tenant lincoln" in laptop("jobs list --tenant rival", status=1).err
    laptop("jobs list --tenant lincoln")


@pytest.mark.parametrize(
    "line",
    [
        "worker --once",
        "serve --port 0",
        "db upgrade",
        "db url",
        "init other --user pat",
        "doctor",
        "demo",
        "prune",
        "tenants list",
        "tenants delete lincoln --confirm lincoln",
    ],
)
def test_a_command_that_needs_the_database_says_so_and_starts_none(laptop, home, line):
    assert "needs the database itself" in " ".join(laptop(line, status=1).err.split())
    assert [each.name for each in home.iterdir()] == ["login.json"]


@pytest.mark.parametrize("command", ["demo", "jobs list"])
def test_a_server_is_no_database(cli, district, command):
    assert "postgresql://" in cli(command, "--database", district.url, status=1).err


def test_an_administrator_adds_a_connector_and_a_move_shows_its_write_back(
    laptop, worker, tmp_path, monkeypatch
):
    monkeypatch.setenv("BULKJOBS_ALLOWED_HOSTS", "127.0.0.1")
    with FakeSnipeIt() as snipe:
        asset, snipe.delay = snipe.add("N001"), 0.1
        snipe.add_room("Lab")
        (tmp_path / "key").write_text(snipe.key)
        add = f"connectors add assets --kind snipe-it --url {snipe.url} --writes location"
        assert "--key-file" in laptop(add, status=1).err
        laptop(add, "--key-file", "key", "--setting", "requests_per_minute=999999")
        laptop("connectors sync assets")
        assert "2 moved; 1 in assets." in laptop("set-location Lab N001 N002").out
    assert asset.fields["location"] == "Lab"
