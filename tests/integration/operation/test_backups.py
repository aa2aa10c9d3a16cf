import stat
from pathlib import Path

import pytest

from bulkjobs import Erase, Lock
from bulkjobs.adapters.embedded import Cluster
from bulkjobs.adapters.postgres.dumps import Dumps
from tests.integration.postgres.behind import run_program
from tests.integration.postgres.freeze import thaw
from tests.integration.postgres.populate import populate
from tests.support.orders import profile
from tests.support.postgres import OWNER, SUPERUSER
from tests.support.school import SECRET_KEY, TENANT, School


@pytest.fixture
def new(postgres, tmp_path):
    """Empty databases, reached directly."""
    with School(postgres, postgres.url(), tmp_path) as stack:

        def new(user=OWNER):
            url = postgres.url(stack.enter_context(postgres.database(user)), user)
            return stack.enter_context(School(postgres, url, tmp_path))

        yield new


@pytest.fixture
def erasing(new, at):
    """Backed up as `dump` with one Mac locked, and another about to be erased."""
    school = new()
    me, [locked, doomed] = school.found(), school.simulate(2)
    me.run(me.submit(Lock(), [locked.serial], expect=1).id)
    me.submit(Erase(queue_offline=True), [doomed.serial], expect=1)
    at(school.url)("db backup dump")
    return school


@pytest.mark.parametrize(("source", "target"), [(OWNER, SUPERUSER), (SUPERUSER, OWNER)])
def test_a_backup_holds_every_tenant_and_restores_under_any_login(new, at, source, target):
    old, restored = new(source), new(target)
    populate(old, TENANT)
    old.found("rival")
    assert at(old.url).json("db backup dump")["tenants"] == 2
    assert stat.S_IMODE(Path("dump").stat().st_mode) == 0o600
    old.app.restored()

    restored.app.upgrade()  # tables with nothing in them are no obstacle
    at(restored.url)("db restore dump")
    assert restored.me.devices(retired=None).items == old.me.devices(retired=None).items
    assert [job.counts for job in restored.me.jobs()] == [job.counts for job in old.me.jobs()]
    assert next(each.ok for each in restored.app.doctor() if each.name == "row-level security")


def test_a_restore_needs_the_key_doubts_the_erase_and_replaces_no_data(
    erasing, at, tmp_path, monkeypatch, request
):
    request.addfinalizer(lambda: Cluster(tmp_path / "home").stop(immediate=True))
    cli = at(f"embedded://{tmp_path}/home")
    monkeypatch.delenv("BULKJOBS_SECRET_KEY")
    assert "Nothing was restored" in cli("db restore dump", status=1).err
    (tmp_path / "home/secret.key").write_text(SECRET_KEY)
    assert "MAC1" in cli("db restore dump").out
    assert cli.items("devices pin MAC0")[0]["pin"] == erasing.me.pins("MAC0").items[0].pin
    assert cli.items("jobs list")[0]["counts"]["uncertain"] == 1
    assert cli.json("db restore dump", status=1)["code"] == "conflict"
    assert cli.json("db backup again")["devices"] == 2


def test_a_backup_knows_the_key_of_a_pin_that_has_yet_to_be_made(new, at, monkeypatch):
    school = new()
    me, [mac] = school.found(), school.simulate(1)
    me.submit(Lock(), [mac.serial])
    at(school.url)("db backup dump")
    monkeypatch.setenv("BULKJOBS_SECRET_KEY", "B" * 43 + "=")  # which would work out another PIN
    assert "--without-key" in at(new().url)("db restore dump", status=1).err


def test_a_lost_key_or_a_bad_file_does_not_bar_a_later_restore(erasing, new, at, monkeypatch):
    cli, whole = at(new().url), Path("dump").read_bytes()
    last_rows = whole.rindex(b"x\x9c")  # zlib's header; some versions add a spare index after them
    for content in (b"", b"serial\nZZ1\n", whole[: last_rows + 4]):
        Path("bad").write_bytes(content)
        assert "cannot be read as a backup" in cli("db restore bad", status=1).err
    assert "No such file" in cli("db restore missing", status=1).err
    monkeypatch.setenv("BULKJOBS_SECRET_KEY", "B" * 43 + "=")
    assert "--without-key" in cli("db restore dump", status=1).err
    assert cli.json("db restore dump --without-key")["devices"] == 2
    assert "unreadable" in cli("devices pin MAC0").out
    Path("wifi").write_bytes(profile("com.apple.wifi.managed"))
    cli("profiles add wifi wifi")


def test_a_bad_backup_replaces_no_good_one(erasing, new, at, monkeypatch, tmp_path):
    good = Path("dump").read_bytes()
    assert "nothing to back up" in at(new().url)("db backup dump", status=1).err
    cli = at(erasing.url)
    assert "not an ordinary file" in cli("db backup .", status=1).err
    assert "No such file" in cli("db backup nowhere/dump", status=1).err

    def write_empty(_, file, __):
        run_program(erasing, "pg_dump", "--enable-row-security", "-Fc", "-fempty", erasing.url)
        file.write(Path("empty").read_bytes())
        file.flush()

    monkeypatch.setattr(Dumps, "write", write_empty)
    assert "differs from the database" in cli("db backup dump", status=1).err
    assert Path("dump").read_bytes() == good
    assert sorted(each.name for each in tmp_path.iterdir()) == ["dump", "empty"]
    assert "holds no tenant" in at(new().url)("db restore empty", status=1).err


def test_the_first_releases_dump_restores_and_its_schema_can_be_backed_up(new, at):
    old, restored = new(), new()
    facts = thaw(old, "0001")
    options = ("--enable-row-security", "--format=custom", "--schema=bulkjobs", "--file=dump")
    run_program(old, "pg_dump", *options, old.url, PGOPTIONS="-c bulkjobs.backup=on")
    at(restored.url)("db restore dump")
    assert restored.app.authenticate(facts["token"]).user == "tech"
    devices = at(old.url).json("db backup before-the-upgrade")["devices"]
    assert devices == len(restored.me.devices(retired=None).items)
