"""The last intent wins on the device too."""

from dataclasses import replace

import pytest

from bulkjobs import (
    ApplySettings,
    DisableLostMode,
    EnableLostMode,
    Hint,
    InstallProfile,
    Lock,
    Mood,
    RemoveProfile,
    Restart,
    SetName,
)
from bulkjobs.domain.jobs.answers import Answer
from bulkjobs.domain.remote.messages import Receipt
from tests.support.orders import profile
from tests.unit.application.school import udid


def take_one_at_a_time(school):
    school.fleet.kind = replace(school.fleet.kind, one_at_a_time=True)


def add_wifi(school, *names):
    for name in names:
        school.admin.add_profile(name, profile("com.apple.wifi.managed"))


def rename(school, name, mood=Mood.OFFLINE):
    return school.send(SetName(), {"N1": name}, mood)


def names_sent(school):
    return [order.argument for order in school.simulated("N1").received]


def test_a_retry_of_an_old_name_leaves_the_newer_one(school):
    old = rename(school, "Old", Mood.ERROR)
    school.settle()
    rename(school, "New", Mood.WELL)
    retried = school.tech.retry(old.id)
    school.settle()
    assert (retried.released, names_sent(school)) == (0, ["Old", "New"])
    assert "later job" in retried.skipped[0].reason
    assert not school.target(old).retryable
    assert "retry" not in school.findings(old)["device_error"].advice


def test_an_older_command_that_is_still_unsent_ends_superseded(school):
    old = school.tech.pause(school.tech.submit(SetName(), {"N1": "Old", "N2": "Other"}).id)
    rename(school, "New", Mood.WELL)
    school.tech.resume(old.id)
    school.settle()
    assert school.outcomes(old) == ["cancelled: superseded", "succeeded"]
    assert names_sent(school) == ["New"]


def test_a_scheduled_command_is_the_later_intent(school):
    school.tech.submit(SetName(), {"N1": "Monday"}, not_before=school.later(days=3))
    rename(school, "Today", Mood.WELL)
    school.wait(days=3)
    assert names_sent(school) == ["Today", "Monday"]


def test_settings_are_not_sent_again_after_their_profile_was_removed_by_another_name(school):
    add_wifi(school, "wifi", "wifi again")
    old = school.send(ApplySettings("wifi"), ["N1"])
    school.send(RemoveProfile("wifi again"), ["N1"])
    school.wait(days=7, minutes=1)
    school.settle()
    assert school.sent_to("N1") == ["device.applySettings", "device.removeProfile"]
    assert school.outcomes(old) == ["uncertain: no_receipt"]


@pytest.mark.parametrize("end", ["answers", "is settled"])
def test_a_newer_command_waits_while_the_device_defers_an_older_one(school, end):
    rename(school, "Old")
    school.answer("N1", Answer.NOT_NOW)
    new = school.tech.run(school.tech.submit(SetName(), {"N1": "New"}).id)
    school.settle()
    assert (school.outcomes(new), names_sent(school)) == (["pending: earlier_command"], ["Old"])
    assert "earlier_command" in school.findings(new)
    assert [each.receipt for each in school.tech.device("N1").waiting] == ["not_now", None]
    if end == "answers":
        school.answer("N1")
    else:
        school.tech.resolve(["N1"], ran=False, note="Its name is as it was")
    school.work()
    assert names_sent(school) == ["Old", "New"]


@pytest.mark.parametrize("is_reordered", [False, True])
@pytest.mark.parametrize("runs", [("Old", "New"), ("New", "Old")])
def test_our_name_is_the_one_that_ran_last_whichever_receipt_comes_last(school, runs, is_reordered):
    rename(school, "Old")
    school.wait(seconds=1)
    rename(school, "New")
    ids = {order.argument: order.command_id for order in school.simulated("N1").received}
    receipts = [
        Receipt(udid("N1"), ids[name], Answer.ACKNOWLEDGED, school.later(minutes=number))
        for number, name in enumerate(runs, 1)
    ]
    school.clock.advance(minutes=3)
    for receipt in receipts[:: -1 if is_reordered else 1]:
        school.hear(receipt)
    assert school.tech.device("N1").name == runs[-1]


@pytest.mark.parametrize(("ran", "name"), [(True, "New"), (False, None)])
def test_a_rename_that_a_person_confirms_updates_our_name(school, ran, name):
    rename(school, "New")
    school.tech.resolve(["N1"], ran=ran, note="I looked at its settings")
    assert school.tech.device("N1").name == name


def test_a_command_about_something_else_does_not_wait(school):
    rename(school, "Old")
    school.answer("N1", Answer.NOT_NOW)
    school.send(Restart(), ["N1"])
    assert school.sent_to("N1") == ["device.setName", "device.restart"]


def test_lost_mode_never_waits_and_an_older_command_that_runs_last_is_reported(school):
    old = school.send(DisableLostMode(), ["N1"])
    school.answer("N1", Answer.NOT_NOW)
    new = school.send(EnableLostMode("Call us"), ["N1"])
    first, second = (order.command_id for order in school.simulated("N1").received)
    school.answer("N1", command_id=second)
    school.answer("N1", command_id=first)
    for job in (old, new):
        assert "(device.enableLostMode) again, as a repeat" in school.job(job).warnings[0]
        assert school.target(job).warnings == school.tech.device("N1").warnings
        finding = school.findings(job)["out_of_order"]
        assert (finding.count, finding.hint) == (1, Hint("submit", "again"))
    assert "device.ranOutOfOrder" in school.actions()

    school.send(EnableLostMode("Call us"), ["N1"], again=True)
    school.answer("N1")
    assert [*school.tech.device("N1").warnings, *school.job(old).warnings] == []


def test_commands_that_ran_in_order_are_not_reported_though_their_results_are_read_late(school):
    old = rename(school, "Old")
    school.wait(hours=5)
    new = rename(school, "New", Mood.WELL)
    school.settle()
    school.wait(hours=2)
    assert school.outcomes(old) == school.outcomes(new) == ["succeeded"]
    assert not school.tech.device("N1").warnings


def test_a_server_that_can_repeat_commands_gets_one_for_each_device_at_a_time(school):
    take_one_at_a_time(school)
    add_wifi(school, "wifi")
    school.send(InstallProfile("wifi"), ["N1"])
    restart = school.send(Restart(), ["N1", "N2"])
    school.limit(max_open_jobs=1)
    school.send(Lock(), ["N1"])  # the restart that waits takes no place
    assert school.outcomes(restart) == ["pending: earlier_command", "running"]
    install, lock = school.simulated("N1").received
    assert (install.behind_others, lock.behind_others) == (False, True)

    school.answer("N1", command_id=install.command_id)
    school.work()
    assert len(school.sent_to("N1")) == 2
    school.answer("N1", command_id=lock.command_id)
    school.work()
    last = school.simulated("N1").received[-1]
    assert (last.operation, last.behind_others) == (Restart(), False)


def test_the_wait_ends_soon_though_the_news_raced_with_it(school, monkeypatch):
    take_one_at_a_time(school)
    school.send(Lock(), ["N1"])
    school.send(Restart(), ["N1"])
    school.wait(seconds=3)
    monkeypatch.setattr("bulkjobs.application.remote.receipts.unpark", lambda *_: None)
    school.answer("N1")
    school.wait(seconds=5)
    assert school.sent_to("N1") == ["device.lock", "device.restart"]


def test_the_wait_ends_when_the_earlier_command_is_given_up_for_silent(school):
    take_one_at_a_time(school)
    school.send(Lock(), ["N1"])
    school.send(Restart(), ["N1"])
    school.wait(days=7, minutes=1)
    assert school.sent_to("N1") == ["device.lock", "device.restart"]


@pytest.mark.parametrize("obstacle", ["format error", "cancel", "access"])
def test_no_advice_would_put_an_old_name_over_the_newer_one(school, obstacle):
    old = school.send(SetName(), {"N1": "Old", "N2": "Other"})
    school.answer("N1", Answer.FORMAT_ERROR if obstacle == "format error" else Answer.ERROR)
    rename(school, "New", Mood.WELL)
    if obstacle == "cancel":
        school.tech.cancel(old.id)
    if obstacle == "access":
        school.admin.set_user("tech", revoke=["device.command"])
    advice = school.findings(old)[school.target(old).error.code].advice
    assert advice.endswith("Leave it as it is.")


def test_a_paused_job_is_not_told_to_resolve_what_it_waited_for(school):
    rename(school, "Old")
    school.answer("N1", Answer.NOT_NOW)
    new = school.tech.pause(rename(school, "New").id)
    assert "Resume it" in school.tech.diagnose(new.id).next_step
    school.answer("N1")
    assert school.outcomes(new) == ["pending"]
