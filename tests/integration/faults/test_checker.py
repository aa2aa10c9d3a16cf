"""The checker must pass a true history, and flag each lie that is planted in it."""

import copy
import subprocess
import sys
from contextlib import contextmanager
from datetime import timedelta
from types import SimpleNamespace

import psycopg
import pytest
from cryptography.fernet import Fernet

import bulkjobs
from tests.faults.checker import check
from tests.faults.checker.claims import log_claims
from tests.faults.checker.evidence import Secret, Submission, Tables
from tests.faults.checker.isolation import strangers_are_hidden
from tests.faults.district import SECRET_KEY, District
from tests.faults.vendors import Google
from tests.support.apple_devices import Behaviour, make_devices
from tests.support.fake_nanomdm import FakeNanoMdm
from tests.support.postgres import OWNER

A, B, C, IPAD = SERIALS = [device.serial for device in make_devices(4)]
CHROMEBOOK = "GOO0000001X"


@contextmanager
def district_on(server):
    with (
        server.database(OWNER) as name,
        FakeNanoMdm(make_devices(4)) as mdm,
        Google() as vendor,
        pytest.MonkeyPatch.context() as patch,
        bulkjobs.connect(server.url(name, OWNER), secret_key=SECRET_KEY) as app,
    ):
        for variable, value in mdm.environ.items():
            patch.setenv(variable, value)
        district = District(app, "alder", mdm, [vendor], 50)
        log_claims(server.url(name))
        yield app, district, name


@pytest.fixture(scope="module")
def true_history(timed_postgres):
    with district_on(timed_postgres) as (app, district, database):
        me, jobs = app.acting_as("alder", "lead"), {}

        def submit(key, operation, serials, **options):
            jobs[key] = me.submit(operation, serials, key=key, **options).id
            submission = Submission(dict(operation.as_input()), list(serials), {jobs[key]})
            district.witness.submissions[key] = submission

        def work():
            for _ in range(2):
                app.run_until_idle()
                for webhook in district.mdm.webhooks.take():
                    app.receive_webhook("alder", "mdm", *webhook)

        submit("first", bulkjobs.SetLocation("Room 1"), SERIALS)
        submit("second", bulkjobs.SetLocation("Room 2"), [A, B])
        submit("stopped", bulkjobs.SetLocation("Room 3"), [C])
        me.cancel(jobs["stopped"])
        district.devices[1].behaviour = Behaviour.ERROR
        submit("lock", bulkjobs.Lock(), [A, B])
        work()
        me.retry(jobs["lock"])
        submit("relock", bulkjobs.Lock(), [A], again=True)
        submit("erase", bulkjobs.Erase(), [C], expect=1)
        work()
        submit("tags", bulkjobs.SetAssetTag(), {A: "T1", B: "T2"})
        work()
        submit("swap", bulkjobs.SetAssetTag(), {A: "T2", B: "T1"})
        work()
        for key in ("swap", "tags"):
            jobs[f"undo {key}"] = me.undo(jobs[key]).id
            district.witness.undos.add(jobs[f"undo {key}"])
            work()
        ipad = district.devices[3]
        ipad.defers = {"DisableLostMode"}
        submit("found", bulkjobs.DisableLostMode(), [IPAD])
        work()
        submit("lost", bulkjobs.EnableLostMode("Call us"), [IPAD])
        work()
        later = district.mdm.now() + timedelta(minutes=1)
        ipad.defers, district.mdm.now = {"Settings"}, lambda: later
        district.mdm.check_in(ipad)
        work()
        submit("old name", bulkjobs.SetName(), {IPAD: "Old"})
        work()
        submit("new name", bulkjobs.SetName(), {IPAD: "New"})
        work()
        submit("disable", bulkjobs.EnableLostMode("Call us"), [CHROMEBOOK])
        submit("powerwash", bulkjobs.Erase(), [CHROMEBOOK], expect=1)
        work()
        me.run(jobs["powerwash"])
        district.admin.sync_connector("google")
        district.ask_for_advice()
        district.owner.move_devices([A], "West")
        district.admin.set_user("lead", revoke=["device.manage"])
        district.admin.set_user("lead", grant=["device.manage"], campuses=["East"])
        district.admin.configure(assets=False)
        district.witness.look(timed_postgres.url(database), "alder")
        return Tables.read(timed_postgres.url(database), "alder"), district.testify(), jobs


class History:
    """A copy to tamper with. Jobs go by their keys."""

    def __init__(self, tables, witness, jobs):
        def thaw(row):
            return SimpleNamespace(**row._asdict())

        *keyed, trail, secrets = vars(tables).values()
        keyed = [{key: thaw(row) for key, row in rows.items()} for rows in keyed]
        self.tables = Tables(*keyed, list(map(thaw, trail)), set(secrets))
        self.witness, self.ids = copy.deepcopy(witness), jobs

    def job(self, key):
        return self.tables.jobs[self.ids[key]]

    def target(self, key, serial):
        return self.tables.targets[self.ids[key], serial]

    def command(self, key, serial, nth=0):
        place = self.ids[key], serial
        return [c for c in self.tables.commands.values() if (c.job_id, c.serial) == place][nth]

    def write(self, key):
        jobs, commands = self.tables.jobs, self.tables.commands.values()
        return next(each for each in commands if jobs[each.job_id].follows == self.ids[key])

    def record(self, serial):
        return next(each for each in self.witness.records.values() if each.serial == serial)

    def vendor_got_twice(self, operation):
        received = self.witness.received
        received.append(next(each for each in received if each.operation == operation))

    def row(self, key=None, serial=None, action=None, nth=0):
        place = self.ids.get(key), serial
        rows = [row for row in self.tables.trail if (row.job_id, row.serial) == place]
        return [row for row in rows if action in (None, row.action)][nth]

    def commit_before(self, row, other):
        self.tables.trail.remove(row)
        self.tables.trail.insert(self.tables.trail.index(other), row)

    def pause_before(self, key, row):
        trail, submitted = self.tables.trail, vars(self.row(key, action="job.submit"))
        for place, action in enumerate(("job.pause", "job.resume")):
            trail.insert(
                trail.index(row) + place, SimpleNamespace(**submitted | {"action": action})
            )

    def device_said(self, key, serial, status):
        command = self.command(key, serial)
        self.witness.queued[command.id] = self.witness.queued[command.id]._replace(status=status)

    def device_got_pin(self, key, serial, pin):
        command = self.command(key, serial)
        self.witness.queued[command.id] = self.witness.queued[command.id]._replace(pin=pin)

    def store_pin(self, key, serial, pin):
        owner = f"{serial} in {self.ids[key]}"
        others = {each for each in self.tables.secrets if each.owner != owner}
        self.tables.secrets = others | {Secret("PIN", owner, sealed("A", pin))}

    def device_answered(self, key, *, minutes_later):
        queued, command_id = self.witness.queued, self.command(key, IPAD).id
        at = queued[command_id].answered_at + timedelta(minutes=minutes_later)
        queued[command_id] = queued[command_id]._replace(answered_at=at)

    def advise(self, key, **changes):
        advice = self.witness.advice
        advice[self.ids[key]] = advice[self.ids[key]]._replace(**changes)


def sealed(letter, secret):
    return Fernet(letter * 43 + "=").encrypt(secret)


def change(thing, **values):
    assert values.keys() <= vars(thing).keys()
    vars(thing).update(values)


# Words of the violation that each must cause.
LIES = {
    "has a result and no effect": lambda h: h.tables.trail.remove(h.row("first", C)),
    "has an effect and no result": lambda h: change(h.target("first", C), status="failed"),
    "differs from its effect": lambda h: change(h.row("first", C), after="Attic"),
    "in two transactions": lambda h: change(h.target("first", C), transaction="1"),
    "nobody asked for": lambda h: h.witness.submissions["first"].input.update(location="Attic"),
    "location is ('Store'": lambda h: change(h.tables.devices[C], location="Store"),
    "location is ('Room 1', False": lambda h: change(h.tables.devices[C], location_manual=False),
    "True, None), not": lambda h: change(h.tables.devices[C], location_stamp_job=None),
    f"wrote {C} twice": lambda h: h.tables.trail.append(copy.copy(h.row("first", C))),
    "over the later": lambda h: h.commit_before(h.row("second", A), h.row("first", A)),
    "all bear T1": lambda h: change(h.row("tags", B), after="t1"),
    "undid": lambda h: h.tables.trail.remove(h.row("undo swap", A)),
    "did not restore": lambda h: change(h.row("undo swap", A), after="T9"),
    "was overwritten": lambda h: change(h.row("second", A), job_id=None, action="device.import"),
    "lacked {'device.manage'}": lambda h: h.commit_before(
        h.row(action="user.set"), h.row("second", A)
    ),
    "outside ['East']": lambda h: h.commit_before(
        h.row(action="user.set", nth=1), h.row("lock", A)
    ),
    "module was off": lambda h: h.commit_before(
        h.row(action="tenant.set", nth=-1), h.row("second", A)
    ),
    "job was cancelled": lambda h: change(h.row("second", A), job_id=h.ids["stopped"]),
    "job was paused": lambda h: h.pause_before("lock", h.row("lock", A)),
    "with no audit row": lambda h: change(h.tables.devices[B], campus="West"),
    "came to East with no": lambda h: change(h.row(None, C, "device.add"), campus="North"),
    "did not follow its device": lambda h: change(h.target("first", A), campus="North"),
    "4/1 attempts": lambda h: change(h.target("first", A), round_attempts=4),
    "1/7 attempts": lambda h: change(h.target("first", A), attempts=7),
    "1 attempts, 2 commands": lambda h: change(h.target("lock", B), attempts=1),
    "was ('cancelled', 0), is": lambda h: change(h.target("stopped", C), status="failed"),
    "between snapshots": lambda h: h.witness.note_final((h.ids["first"], A), "cancelled", 1),
    "went succeeded to running": lambda h: h.tables.trail.append(h.row("lock", A, nth=1)),
    "is succeeded, unaudited": lambda h: h.tables.trail.remove(h.row("lock", A, nth=-1)),
    "says 3 succeeded, has 4": lambda h: change(h.job("first"), succeeded=3),
    "is running, against its counts": lambda h: change(h.job("first"), status="running"),
    "was refused, but made": lambda h: change(h.witness.submissions["first"], refused=True),
    "one job per key": lambda h: change(h.job("second"), key="first"),
    "lost is gone": lambda h: h.witness.submissions.update(more=Submission({}, [A], {"lost"})),
    f"differs in ['{B}']": lambda h: h.tables.targets.pop((h.ids["second"], B)),
    "no longer cancelled": lambda h: h.witness.cancelled.add(h.ids["first"]),
    "nobody here submitted": lambda h: h.witness.submissions.pop("first"),
    "is still pending": lambda h: change(h.target("first", A), status="pending"),
    "never ended": lambda h: change(h.command("lock", A), outcome=None),
    "without a claim": lambda h: h.tables.commands.pop(h.command("lock", A).id),
    "unreached, but was queued": lambda h: change(h.command("lock", A), outcome="unreached"),
    "never had it": lambda h: h.witness.queued.pop(h.command("lock", B).id),
    "id queued twice": lambda h: h.witness.enqueues.update([h.command("lock", A).record_id]),
    "queued again": lambda h: h.device_said("lock", B, None),
    "on top of": lambda h: change(h.job("relock"), again=False),
    "never confirmed its serial": lambda h: h.device_said("erase", C, "NotNow"),
    "is succeeded, but its device": lambda h: h.device_said("lock", A, "Error"),
    "is failed, but its device": lambda h: h.device_said("lock", B, "Acknowledged"),
    "is cancelled, but its device": lambda h: change(h.target("lock", B), status="cancelled"),
    "the receipt for": lambda h: h.witness.receipts.add((h.command("lock", B).id, "Acknowledged")),
    "lost: the receipt for": lambda h: h.witness.receipts.add(
        (h.command("old name", IPAD).id, "Error")
    ),
    "has another key": lambda h: h.witness.secrets.add(Secret("key", "google", sealed("B", b"x"))),
    "for want of a secret": lambda h: change(h.target("lock", B), cause="secret_unreadable"),
    "and is None": lambda h: h.tables.secrets.clear(),
    "and is b'123'": lambda h: h.store_pin("lock", A, b"123"),
    "b'456'": lambda h: h.device_got_pin("lock", A, "456"),
    "Lost Mode') after the later": lambda h: change(
        h.job("found"), intended_at=h.job("new name").intended_at
    ),
    "and nobody is told": lambda h: h.tables.late_runs.clear(),
    "last, untruly": lambda h: h.device_answered("lost", minutes_later=2),
    "a command that has ended": lambda h: change(h.target("old name", IPAD), status="failed"),
    "has no write-back": lambda h: h.tables.targets.pop((h.write("tags").job_id, B)),
    "a write-back too many": lambda h: change(h.row("tags", B), action="device.releaseAssetTag"),
    "not the asset_tag then": lambda h: change(h.write("tags"), written={"asset_tag": "T9"}),
    "google has 'Attic'": lambda h: h.record(B).fields.update(location="Attic"),
    "a sync brought": lambda h: change(h.row("second", B), job_id=None, actor="connector:google"),
    "vendor's device.enableLostMode": lambda h: h.vendor_got_twice("device.enableLostMode"),
    "vendor's device.writeBack": lambda h: h.vendor_got_twice("device.writeBack"),
    "vendor's device.erase": lambda h: change(
        h.command("powerwash", CHROMEBOOK, -1), reference="7"
    ),
    f"{CHROMEBOOK}') never confirmed": lambda h: h.witness.shown.clear(),
    f"{CHROMEBOOK}') is succeeded, but": lambda h: change(h.witness, received=[], shown=[]),
    "step was refused": lambda h: h.witness.refused_steps.append("No."),
    "no advice for ['earlier_command']": lambda h: h.advise("new name", codes=set()),
    "no advice for ['not_now'": lambda h: h.advise("old name", campuses={"North"}),
    "1 are told to retry, and 0 can": lambda h: h.advise("lock", retryable=0),
}


def test_a_true_history_passes(true_history):
    history = History(*true_history)

    assert check(history.tables, history.witness) == []


def test_a_pause_between_a_claim_and_its_outcome_is_no_fault(true_history):
    history = History(*true_history)

    history.pause_before("erase", history.row("erase", C, nth=2))

    assert history.row("erase", C, nth=2).after == "running"
    assert check(history.tables, history.witness) == []


@pytest.mark.parametrize("words", LIES)
def test_a_planted_lie_is_flagged(true_history, words):
    history = History(*true_history)

    LIES[words](history)

    assert words in "\n".join(map(": ".join, check(history.tables, history.witness)))


def test_the_trail_is_read_in_the_order_of_commits_not_of_ids(timed_postgres):
    insert = "INSERT INTO bulkjobs.audit (tenant_id, at, actor, action) VALUES ('x', now(), '', %s)"
    with district_on(timed_postgres) as (_, _, database):
        url = timed_postgres.url(database)
        with psycopg.connect(url) as slow, psycopg.connect(url) as quick:
            slow.execute(insert, ["began first"])
            quick.execute(insert, ["committed first"])

        trail = Tables.read(url, "x").trail

    assert [row.action for row in trail] == ["committed first", "began first"]


def test_a_table_without_its_policy_is_flagged(timed_postgres):
    with district_on(timed_postgres) as (_, _, database):
        url = timed_postgres.url(database, OWNER)
        assert list(strangers_are_hidden(url, "birch")) == []
        with psycopg.connect(url) as connection:
            connection.execute("ALTER TABLE bulkjobs.users NO FORCE ROW LEVEL SECURITY")

        details = [violation.detail for violation in strangers_are_hidden(url, "birch")]

    assert details == ["'' sees others' users", "'birch' sees others' users"]


def test_the_checker_loads_none_of_the_product(pytestconfig):
    code = "import sys, tests.faults.checker.isolation; print('bulkjobs' in sys.modules)"

    output = subprocess.check_output([sys.executable, "-c", code], cwd=pytestconfig.rootpath)

    assert output.strip() == b"False"
