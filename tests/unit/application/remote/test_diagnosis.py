"""Why a job has stalled, and what is wrong with an installation."""

from bulkjobs import Code, Lock, Mishap, Refusal
from bulkjobs.domain.jobs.answers import Answer
from tests.unit.application.school import LAB, NORTH, refused


def findings(school, job):
    return [(each.code, each.count) for each in school.tech.diagnose(job.id).findings]


def complaints(school):
    return {check.name: check.detail for check in school.app.doctor() if not check.ok}


def expire_certificate(school, **duration):
    school.admin.set_connector("mdm", push_expires=school.later(**duration))


def test_the_most_basic_causes_come_first_and_give_the_next_step(school):
    school.fleet.mishaps.append(Mishap.UNREACHED)
    job = school.send(Lock(), NORTH)
    expire_certificate(school, days=-1)
    assert findings(school, job) == [
        ("push_certificate_expired", 4),
        ("server_unreachable", 1),
        ("offline", 3),
    ]
    assert "administrator must renew" in school.tech.diagnose(job.id).next_step


def test_once_receipts_arrive_offline_comes_before_not_now_and_real_failures(school):
    job = school.send(Lock(), NORTH)
    school.answer("N1", Answer.ERROR)
    school.answer("N2", Answer.NOT_NOW)
    assert findings(school, job) == [("offline", 2), ("not_now", 1), ("device_error", 1)]


def test_a_local_job_is_diagnosed_too(school):
    job = school.tech.submit(LAB, NORTH)
    school.clock.advance(minutes=10)
    assert findings(school, job) == [("not_running", 4)]
    school.tech.pause(job.id)
    assert findings(school, job) == [("on_hold", 4)]
    school.tech.resume(job.id)
    school.work()
    assert findings(school, job) == []


def test_an_expired_certificate_refuses_commands_and_their_retries_until_renewed(school):
    job = school.send(Lock(), ["N1"])
    school.answer("N1", Answer.ERROR)
    expire_certificate(school, seconds=-1)
    with refused("push_certificate_expired"):
        school.tech.submit(Lock(), ["N2"])
    with refused("push_certificate_expired"):
        school.tech.retry(job.id)
    assert school.run(LAB, ["N1"]).completion == 1
    school.fleet.push_expires = school.later(days=365)
    school.admin.test_connector("mdm")
    assert school.tech.retry(job.id).released == 1


def test_a_certificate_is_warned_of_30_days_ahead(school):
    expire_certificate(school, days=31)
    assert not school.tech.preview(Lock(), ["N1"]).warnings
    school.clock.advance(days=1)
    [warning] = school.tech.submit(Lock(), ["N1"]).warnings
    assert "2030-02-07" in warning
    assert complaints(school)["lincoln: connector mdm: push certificate"] == warning


def test_the_doctor_finds_nothing_wrong_with_a_sound_installation(school):
    school.run(LAB, NORTH)
    assert {"worker", "backlog", "secret key"} <= {check.name for check in school.app.doctor()}
    assert complaints(school) == {}


def test_the_doctor_misses_a_worker_when_work_waits(school):
    school.tech.submit(LAB, NORTH)
    assert list(complaints(school)) == ["worker"]
    school.clock.advance(minutes=10)
    school.admin.context.storage.beat()
    assert list(complaints(school)) == ["backlog"]


def test_the_doctor_names_devices_that_have_long_been_in_doubt(school):
    school.lose(Lock(), "N1")
    assert complaints(school) == {}
    school.wait(days=2)
    assert "N1" in complaints(school)["lincoln: uncertain commands"]


def test_the_doctor_names_a_connector_that_fails(school, monkeypatch):
    def probe(push_topic):
        raise Refusal(Code.CONNECTOR_FAILED, "The key was refused.")

    monkeypatch.setattr(school.fleet, "probe", probe)
    assert complaints(school) == {"lincoln: connector mdm": "The key was refused."}
