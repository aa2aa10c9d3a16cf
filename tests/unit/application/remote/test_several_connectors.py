from datetime import timedelta

import pytest

from bulkjobs import Erase, InventoryRow, Lock, Mishap, Mood, Restart, SetName, WipeUsers, every
from bulkjobs.application.remote.receipts import record_events
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.remote.messages import InDoubt, SendOutcome, SendResult
from tests.unit.application.school import NORTH, START, refused

CART = [f"C{number:02}" for number in range(23)]
THROTTLED = SendResult(SendOutcome.DEFERRED, Cause.SERVER_BUSY, timedelta(seconds=30))


@pytest.fixture
def google(school):
    return school.vendor("google", CART)


def received(vendor):
    return sum(len(record.received) for record in vendor.records.values())


def test_one_job_spans_connectors(school, google):
    job = school.run(Restart(), ["N1", *CART])
    school.settle()
    assert school.job(job).all_succeeded
    assert list(job.connectors) == ["google", "mdm"]
    assert (received(google), school.sent_to("N1")) == (23, ["device.restart"])


def test_a_command_goes_through_the_one_that_can_send_it_or_asks_which(school):
    jamf = school.vendor("jamf", ["N1"])
    school.run(Lock(), ["N1"])
    with refused("invalid_input", "jamf, mdm", option="via"):
        school.tech.submit(Restart(), NORTH)
    with refused("unresolved_serials"):
        school.tech.submit(Restart(), NORTH, via="jamf")
    school.run(Restart(), ["N1"], via="jamf")
    assert (received(jamf), school.sent_to("N1")) == (1, ["device.lock"])


def test_one_connectors_sync_leaves_anothers_links_and_commands(school):
    jamf = school.vendor("jamf", ["N1"])
    job = school.send(Lock(), ["N1"])
    jamf.edit("jamf-N1", enrolled=False)
    school.admin.sync_connector("jamf")
    assert school.outcomes(job) == ["running"]
    assert list(school.run(Restart(), ["N1"]).connectors) == ["mdm"]


def test_a_record_that_a_sync_misses_takes_no_new_command_and_loses_none(school, google):
    google.records["google-C00"].mood = Mood.OFFLINE
    job = school.run(Restart(), ["C00"])
    record = google.records.pop("google-C00")
    school.admin.sync_connector("google")
    with refused("unresolved_serials"):
        school.tech.submit(SetName(), {"C00": "New"})
    google.records["google-C00"], record.mood = record, Mood.WELL
    school.admin.sync_connector("google")
    school.settle()
    assert school.outcomes(job) == ["succeeded"]


@pytest.mark.parametrize(
    "old",
    [
        {"udid": "old", "enrolled": False},
        {"udid": "old", "last_seen": START - timedelta(days=400)},
        {"enrolled": False},
    ],
)
def test_an_earlier_record_of_the_same_serial_fills_no_blanks(school, google, old):
    google.add(InventoryRow("C00", location="Old room", asset_tag="Old tag", **old))
    report = school.admin.sync_connector("google")
    device = school.tech.device("C00")
    assert (device.location, device.asset_tag) == (None, None)
    assert [each.serial for each in report.skipped] == ["C00"]
    assert (
        school.run(Restart(), ["C00"]).counts.running
        == len(google.records["google-C00"].received)
        == 1
    )


def test_a_batch_whose_reply_is_lost_is_uncertain_for_each_member(school, google):
    google.mishaps.append(Mishap.REPLY_LOST)
    job = school.run(Restart(), CART[:7])
    school.wait(days=1)
    assert school.job(job).counts.uncertain == received(google) == 7


def test_a_vanished_record_is_no_acknowledged_wipe(school, google):
    google.records["google-C00"].mood = Mood.OFFLINE
    job = school.run(Erase(queue_offline=True), ["C00"], expect=1)
    gone = InDoubt(
        "google-C00", school.target(job, "C00").commands[0].command_id, Cause.RECORD_VANISHED
    )
    record_events(school.admin.context, "lincoln", "google", [gone])
    assert school.outcomes(job) == ["uncertain: record_vanished"]


@pytest.mark.parametrize("operation", [Erase(), WipeUsers()])
def test_a_wipe_waits_here_until_the_record_shows_the_device_awake(school, google, operation):
    school.clock.advance(hours=2)
    google.edit("google-C01", last_seen=school.clock.now(), serial="OTHER")
    job = school.run(operation, CART[:3], expect=3)
    assert school.outcomes(job) == ["pending", "failed: wrong_device", "pending"]
    google.edit("google-C00", last_seen=school.clock.now())
    school.settle()
    school.tech.cancel(job.id)
    assert school.outcomes(job) == ["succeeded", "failed: wrong_device", "cancelled: cancelled"]
    assert received(google) == 1


def test_a_rate_limit_pauses_the_connector_at_no_cost(school):
    google = school.vendor("google", CART, connections=1)
    google.mishaps.extend([THROTTLED] * 10)
    job = school.run(Restart(), CART)
    other = school.run(SetName(), {"C00": "New"})
    assert len(google.mishaps) == 9
    assert school.admin.connectors()[0].health.paused_until > school.later(seconds=29)
    assert "connector_paused" in school.findings(other)
    for _ in range(12):
        school.wait(seconds=31)
    assert {each.attempts for each in school.tech.targets(job.id)} == {1}
    entries = [each for each in every(school.boss.audit) if each.job_id == job.id and each.serial]
    assert sorted(each.after for each in entries) == ["running"] * 23 + ["succeeded"] * 23


def test_a_paused_connector_holds_up_no_other_in_the_same_job(school, google):
    google.mishaps.append(THROTTLED)
    school.run(Restart(), ["C00"])
    job = school.run(Restart(), ["C01", "N1"])
    assert school.outcomes(job) == ["pending: server_busy", "running"]


def test_polls_keep_to_their_share_across_jobs(school, monkeypatch):
    google = school.vendor("google", CART, polls_per_second=0.1)
    polled = []
    monkeypatch.setattr(google, "poll", lambda attempts: polled.extend(attempts) or [])
    school.run(Restart(), CART[:11])
    school.run(Restart(), CART[11:])
    for _ in range(40):
        school.wait(seconds=10)
    assert 23 < len(polled) <= 40 + 23


@pytest.mark.parametrize(
    "mishap",
    [
        SendResult(SendOutcome.DEFERRED, wait=timedelta(seconds=20)),
        SendResult(SendOutcome.REFUSED, Cause.KEY_REFUSED),
    ],
)
def test_no_send_waits_for_the_share_of_polls(school, monkeypatch, mishap):
    google = school.vendor("google", CART, polls_per_second=0.001)
    monkeypatch.setattr(google, "poll", lambda attempts: [])
    school.limit(sweep_targets=2)
    google.mishaps.append(mishap)
    job = school.run(Restart(), CART[:3])
    for _ in range(30):
        school.wait(seconds=1)
    if school.job(job).counts.failed:
        school.tech.retry(job.id)
    school.settle()
    assert school.outcomes(job) == ["running"] * 3


def test_erases_past_the_daily_cap_wait_uncharged(school):
    intune = school.vendor("intune", CART, erases_a_day=5)
    erase = Erase(queue_offline=True)
    school.run(erase, CART[:2], expect=2)
    assert "2 will wait" in school.tech.preview(erase, CART[2:7]).warnings[0]
    job = school.run(erase, CART[2:7], expect=5)
    school.wait(hours=23)
    assert school.outcomes(job)[3:] == ["pending: daily_cap"] * 2
    assert (received(intune), school.target(job, "C06").attempts) == (5, 0)
    wait = school.target(job, "C06").next_attempt_at - job.created_at
    assert round(wait / timedelta(hours=1), 2) == 24
    school.wait(hours=2)
    assert received(intune) == 7


def test_a_command_that_awaits_approval_goes_again_with_its_reference(school, google):
    wait = SendResult(
        SendOutcome.DEFERRED, Cause.VENDOR_APPROVAL, timedelta(minutes=1), reference="R1"
    )
    google.mishaps.extend([wait, THROTTLED])
    job = school.run(Restart(), ["C00"])
    assert school.outcomes(job) == ["pending: vendor_approval"]
    school.wait(minutes=2)
    school.wait(minutes=2)
    assert [each.reference for each in google.records["google-C00"].received] == ["R1"]


def test_a_rename_that_ran_updates_our_name_and_a_lagging_list_does_not_revert_it(school):
    school.vendor("jamf", ["C00"], cells={"name": "Old"})
    school.run(SetName(), {"C00": "New"})
    school.settle()
    school.admin.sync_connector("jamf")
    assert school.tech.device("C00").name == "New"
    assert ("name", "Old", "New") in [(e.field, e.before, e.after) for e in school.history("C00")]


def test_a_connector_with_work_is_removed_only_by_force(school, google):
    google.records["google-C00"].mood = Mood.OFFLINE
    sent = school.run(Restart(), ["C00"])
    unsent = school.tech.submit(Restart(), ["C01"])
    with refused("conflict", "2 unfinished jobs", option="force"):
        school.admin.remove_connector("google")
    school.admin.remove_connector("google", force=True)
    assert school.outcomes(sent) == ["uncertain: enrolment_changed"]
    assert school.outcomes(unsent) == ["cancelled: enrolment_changed"]
    assert school.tech.device("C00").sources.keys() == {"google"}


def test_a_connector_syncs_on_its_schedule(school, google):
    school.admin.set_connector("google", sync_every=timedelta(hours=6))
    google.edit("google-C00", location="Gym")
    school.wait(hours=5)
    assert school.location("C00") is None
    school.wait(hours=1)
    assert school.location("C00") == "Gym"
    assert school.admin.connectors()[0].health.last_sync > school.later(seconds=-1)
