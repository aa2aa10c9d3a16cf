from dataclasses import replace

import pytest

from bulkjobs import Lock, Query
from bulkjobs.domain.jobs.answers import Answer
from bulkjobs.domain.remote.messages import Heartbeat
from tests.unit.application.school import refused, udid


@pytest.fixture
def by_webhook(school):
    school.fleet.kind = replace(school.fleet.kind, polled=False)


def check_in(school, serial="N1"):
    school.wait(minutes=10)
    school.hear(Heartbeat(udid(serial), asks_for_work=True))


def test_a_later_check_in_with_no_answer_shows_that_the_receipt_was_lost(school, by_webhook):
    job = school.send(Lock(), ["N1", "N2"])
    check_in(school)
    school.wait(minutes=2)
    assert school.outcomes(job) == ["uncertain: receipt_lost", "running"]
    assert school.findings(job)["receipt_lost"].count == 1
    school.answer("N1")
    assert (school.outcomes(job)[0], school.sent_to("N1")) == ("succeeded", ["device.lock"])


@pytest.mark.parametrize(
    ("answer", "end"), [(Answer.ACKNOWLEDGED, "succeeded"), (Answer.NOT_NOW, "running")]
)
def test_a_device_that_returns_and_answers_is_not_doubted(school, by_webhook, answer, end):
    job = school.send(Lock(), ["N1"])
    check_in(school)
    school.answer("N1", answer)
    school.wait(hours=1)
    assert school.outcomes(job) == [end]


def test_a_query_whose_answer_was_lost_is_asked_again(school, by_webhook):
    school.send(Query(), ["N1"])
    check_in(school)
    school.wait(minutes=2)
    school.settle()
    assert len(school.sent_to("N1")) == 2


def test_a_tenant_with_a_command_out_is_deleted_only_by_force(school, by_webhook):
    school.send(Lock(), ["N1"])
    with refused("conflict", "1 unresolved command", option="force"):
        school.admin.delete(confirm="lincoln")
    school.admin.delete(confirm="lincoln", force=True)
    assert not school.app.tenants()


def test_a_command_that_waited_for_one_whose_receipt_was_lost_goes_at_once(school, by_webhook):
    school.fleet.kind = replace(school.fleet.kind, one_at_a_time=True)
    school.send(Lock(), ["N1"])
    school.send(Query(), ["N1"])
    school.settle()
    check_in(school)
    school.settle()
    school.settle()
    assert school.sent_to("N1") == ["device.lock", "device.query"]
