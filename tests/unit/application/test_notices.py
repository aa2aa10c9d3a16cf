from datetime import timedelta

import pytest

from bulkjobs import Erase, InventoryRow, Mood, Refusal, Restart, SetFields
from bulkjobs.adapters.notifier import AppriseNotifier
from tests.unit.application.school import NORTH


class Post:
    """What reached each destination or address."""

    def __init__(self):
        self.delivered, self.down = [], set()

    def send(self, destination, notice, email=None):
        if self.down & {destination.name, email}:
            raise Refusal("connector_failed", "It is down.")
        self.delivered.append((email or destination.name, notice))

    def topics(self, to="chat"):
        return [notice.topic for each, notice in self.delivered if each == to]


@pytest.fixture
def post(school, monkeypatch):
    post = Post()
    monkeypatch.setattr(AppriseNotifier, "send", post.send)
    for name, url in (("chat", "json://chat.test"), ("mail", "mailto://mail.test")):
        monkeypatch.setenv(name.upper(), url)
        school.admin.add_destination(name, url_env=name.upper())
    school.admin.set_user("tech", email="tech@example.org")
    return post


def fail(school, serials=NORTH, **options):
    job = school.send(Restart(), serials, Mood.ERROR, **options)
    school.settle()
    return job


def test_a_job_that_fails_gives_one_notice_to_the_team_and_its_creator(school, post):
    job = fail(school)
    school.run(SetFields({"assigned_to": "A Pupil"}), NORTH)
    school.settle()
    assert post.topics() == post.topics("tech@example.org") == ["failures"]
    assert (post.delivered[0][1].job_id, "4 failed" in post.delivered[0][1].body) == (job.id, True)
    school.tech.retry(job.id)
    school.settle()
    assert post.topics() == ["failures"] * 2


def test_a_notice_holds_nothing_that_the_job_was_given(school, post):
    school.tech.submit(SetFields({"assigned_to": "A Pupil"}), NORTH)
    school.admin.set_user("tech", revoke=["device.manage"])
    school.settle()
    assert "Pupil" not in repr(post.delivered[0])


def test_somebody_who_watched_it_fail_is_not_told(school, post):
    job = school.tech.submit(SetFields({"status": "Lost"}), NORTH)
    school.boss.move_devices(["N1"], "South")
    school.tech.run(job.id)
    school.settle()
    assert post.delivered == []


def test_a_supervisor_who_watched_it_fail_does_not_keep_it_from_its_creator(school, post):
    lead = school.user("lead", "job.supervise")
    job = school.tech.submit(SetFields({"status": "Lost"}), NORTH)
    school.boss.move_devices(["N1"], "South")
    lead.run(job.id)
    school.wait(minutes=1)
    assert post.topics("tech@example.org") == ["failures"]


def test_a_supervisor_hears_that_her_retry_failed(school, post):
    job = fail(school)
    lead = school.user("lead", "job.supervise", "device.command")
    school.admin.set_user("lead", email="lead@example.org")
    lead.retry(job.id, ["N2"])
    school.settle()
    assert post.topics("lead@example.org") == ["failures"]
    assert post.topics("tech@example.org") == ["failures"] * 2


@pytest.mark.parametrize(("down", "delivered"), [("tech@example.org", []), ("mail", ["failures"])])
def test_only_an_address_that_a_working_server_refuses_is_given_up(school, post, down, delivered):
    post.down.add(down)
    job = fail(school)
    for _ in range(160):
        school.clock.advance(minutes=30)
        school.app.run_until_idle()
    post.down.clear()
    school.wait(hours=1)
    assert post.topics("tech@example.org") == delivered
    dropped = [(each.job_id, each.detail) for each in school.boss.audit(action="notice.drop")]
    assert dropped == ([] if delivered else [(job.id, {"user": "tech", "topic": "failures"})])
    assert [c.name for c in school.app.doctor() if "notices" in c.name and not c.ok] == []


def test_a_user_can_turn_their_mail_off(school, post):
    school.tech.set_mail(wanted=False)
    fail(school)
    assert sorted(to for to, _ in post.delivered) == ["chat", "mail"]


def test_a_job_that_pauses_itself_or_becomes_uncertain_is_told_of_once(school, post):
    fail(school, NORTH[:3], waves=[1], stop_at=10)
    school.lose(Restart(), "N4")
    school.settle()
    assert post.topics() == ["paused", "failures"]


def test_approvers_who_see_the_devices_hear_of_a_request(school, post):
    school.limit(erase_approval_above=1)
    for name in ("North", "South"):
        school.user(name, "job.approve", campuses=[name])
        school.admin.set_user(name, email=f"{name}@example.org")
    school.run(Erase(), NORTH, expect=4)
    assert sorted(to for to, _ in post.delivered) == ["chat", "mail", "north@example.org"]


def test_a_dead_mail_server_loses_nothing_and_shows_in_the_doctor(school, post):
    post.down.add("mail")
    fail(school)
    assert (post.topics(), post.topics("mail")) == (["failures"], [])
    assert "lincoln: notices to mail" in [c.name for c in school.app.doctor() if not c.ok]
    post.down.clear()
    school.wait(hours=1)
    assert post.topics("mail") == post.topics("tech@example.org") == ["failures"]
    assert [each.waiting for each in school.admin.destinations()] == [0, 0]


def test_held_moves_a_failing_sync_and_a_certificate_are_each_told_once(school, post, monkeypatch):
    vendor = school.vendor("google", ["C1"])
    school.admin.set_connector("google", sync_every=timedelta(hours=1))
    vendor.add(InventoryRow("C1", campus="Nowhere", udid="google-C1"))
    for _ in range(3):
        school.wait(hours=2)
    assert post.topics() == ["held_moves"]

    def refuse():
        raise Refusal("connector_failed", "It got HTTP 500.")

    monkeypatch.setattr(vendor, "devices", refuse)
    school.fleet.push_expires = school.later(days=20)
    for _ in range(3):
        school.wait(hours=2)
    assert sorted(post.topics()) == ["certificate", "connector", "held_moves"]
