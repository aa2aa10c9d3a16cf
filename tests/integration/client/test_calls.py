"""What the use-case tests cannot show: a real token, a real worker, and great lengths."""

import time
from datetime import datetime, timedelta
from itertools import count

import pytest

import bulkjobs
from bulkjobs import InventoryRow, Mood, Refusal, SetFields
from bulkjobs.client import polling
from bulkjobs.entrypoints.serialiser import plain
from tests.integration.http.support import NORTH, wait_until
from tests.unit.application.school import LAB, refused


def test_views_equal_those_in_process(me, district):
    district.enrol(district.fleet, M1=Mood.WELL, M2=Mood.ERROR)
    here = district.session
    local = me.submit(SetFields(), {"N001": {"status": "Spare", "notes": "Two\nlines"}})
    remote = me.submit(bulkjobs.Lock(), ["M1", "M2"])
    district.app.run_until_idle()
    for job in (local, remote):
        for view in (lambda me, job: me.job(job.id), lambda me, job: me.targets(job.id).items[0]):
            far, near = view(me, job), view(here, job)
            # An empty sequence may be a list on one side and a tuple on the other.
            assert (type(far), plain(far)) == (type(near), plain(near))
    assert me.devices() == here.devices()
    assert me.device("n001 ") == here.device("N001")
    assert me.audit() == here.audit()
    assert (me.tenant, me.user, me.rights()) == (here.tenant, here.user, here.rights())


@pytest.mark.parametrize(
    "call",
    [
        lambda me: me.submit(LAB, ["NO01", "N002"]),
        lambda me: me.submit(LAB, "N001"),
        lambda me: me.submit(LAB, NORTH, key="a\nb"),
        lambda me: me.submit(LAB, NORTH, not_before=timedelta(days=40_000)),
        lambda me: me.job("abcd"),
        lambda me: me.jobs(limit=0),
        lambda me: me.device("A/B#1?"),
        lambda me: me.device("export"),
        lambda me: me.import_devices([InventoryRow("N001")], prefer=True),
    ],
)
def test_refusals_equal_those_in_process(me, district, call):
    def refusal_of(session):
        with pytest.raises(Refusal) as caught:
            call(session)
        return vars(caught.value)

    assert refusal_of(me) == refusal_of(district.session)


@pytest.mark.parametrize("suffix", ["/targets", "/retry/preview", "/../../me"])
def test_an_id_cannot_lead_to_another_route(me, suffix):
    job = me.submit(LAB, NORTH)
    for job_id in (job.id + suffix, ""):
        with refused("not_found"):
            me.job(job_id)


def test_a_long_import_and_whole_lists(me):
    """More values than one JSON document may hold."""
    rows = [InventoryRow(f"D{n:05}X", f"Mac {n}", "North", "Lab", f"T{n}") for n in range(51_003)]
    assert me.import_devices(rows, dry_run=True).added == len(rows)
    report = me.import_devices(iter(rows[:2_345]), source="helpdesk")
    assert [each.serial for each in me.devices(location="Lab")] == [r.serial for r in rows[:2_345]]
    assert me.import_changes(report.id).items == report.changes
    assert len(me.devices(location="Lab", skip=1_100).items) == 1_245
    assert me.devices(limit=3).next_cursor


def test_a_long_import_without_the_right_is_told_so(district):
    tech = bulkjobs.connect(district.url, token=district.admin.create_token("tech").token).session()
    with refused("forbidden", "inventory.manage"):
        tech.import_devices(InventoryRow(f"D{n}", "x" * 200) for n in range(50_000))


def test_a_time_without_a_zone_is_the_clients(front, token):
    me = bulkjobs.connect(front.url, token=token).session()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "IST-5:30")
        time.tzset()
        me.preview(LAB, NORTH, not_before=datetime.fromisoformat("2099-01-31 17:00"))
    time.tzset()
    assert b"2099-01-31T11:30:00+00:00" in front.requests[0].body


def test_run_follows_the_servers_worker(me, district, worker):
    district.enrol(district.fleet, M1=Mood.OFFLINE)
    seen = []
    assert me.run(me.submit(LAB, NORTH).id, seen.append) == seen[-1]
    assert seen[-1].all_succeeded
    erase = me.run(me.submit(bulkjobs.Erase(), ["M1"], expect=1).id)
    assert (erase.counts.pending, erase.warnings) == (1, [])
    assert me.wait(erase.id, timeout=0).finished_at is None
    assert me.run(me.submit(LAB, NORTH, not_before=timedelta(hours=2)).id).hold == "scheduled"


def test_a_failure_that_was_watched_from_afar_makes_no_notice(me, district, worker):
    district.admin.add_destination("chat", url_env="NOT_SET")  # so its notices stay
    watched, unwatched = (me.submit(LAB, NORTH, deadline=timedelta(microseconds=1)) for _ in "ab")
    assert me.run(watched.id).fell_short
    wait_until(lambda: me.job(unwatched.id).finished_at)
    assert district.admin.destinations()[0].waiting == 1
    me.wait(unwatched.id)
    assert district.admin.destinations()[0].waiting == 0


def test_run_gives_up_on_a_server_with_no_worker(me, monkeypatch):
    monkeypatch.setattr(polling, "monotonic", count(step=25).__next__)
    job = me.run(me.submit(LAB, NORTH).id)
    assert job.counts.pending == len(NORTH)
    assert "stays queued" in job.warnings[0]


def test_a_revoked_token_ends_at_once(me, district):
    assert me.campuses() == ["North", "South"]
    district.admin.revoke_token(district.admin.tokens()[-1].id)
    with refused("unauthenticated"):
        me.campuses()
