"""What holds for jobs that change only our own records."""

from collections import Counter
from dataclasses import astuple, replace

from tests.machine.model import Value, intent_of


def no_result_without_an_effect(world, step):
    """Nor an effect without its result: each success has one audit row, which the model replays."""
    succeeded = [
        (job.id, target.serial)
        for job, _, target in step.moves
        if not job.remote and target.state.status == "succeeded"
    ]
    effects = [
        (job, entry)
        for entry in step.new_audit
        if entry.serial and (job := step.after.jobs.get(entry.act.job_id)) and not job.remote
    ]
    assert Counter((job.id, entry.serial) for job, entry in effects) == Counter(succeeded)

    model = world.model
    for job, entry in effects:
        target, asset = step.after.targets[job.id, entry.serial], model.assets[entry.serial]
        old = getattr(asset, _field_of(job))
        assert not _is_superseded(job, old)
        new = replace(_written(model, job, target, old), synced=old.synced, stamp=intent_of(job))
        assert (entry.act.actor, entry.before, entry.after) == (job.creator, old.shown, new.shown)
        assert (target.result["before"], target.result["after"]) == (old.shown, new.shown)
        model.promises[job.id].overwritten[entry.serial] = replace(old)
        setattr(asset, _field_of(job), new)


def devices_hold_what_was_written_and_synced(world, step):
    """So a manual value survives every sync, and nothing changes without a result."""
    assert {
        serial: (device.campus, tuple(device.location), tuple(device.asset_tag))
        for serial, device in step.after.devices.items()
    } == {serial: astuple(asset) for serial, asset in world.model.assets.items()}
    for target in step.after.targets.values():
        assert target.campus == world.model.assets[target.serial].campus


def a_target_that_did_not_succeed_says_why(world, step):
    for job, earlier, target in step.moves:
        state, cause = target.state, target.state.cause
        if job.remote or state.status == "succeeded":
            continue
        assert state.status in ("pending", "failed", "cancelled")
        if cause == "superseded":
            assert _is_superseded(job, getattr(world.model.assets[target.serial], _field_of(job)))
        elif cause == "deadline_passed":
            assert job.guardrails.deadline <= step.ended_at
            assert not earlier.attempts
        elif cause == "cancelled":
            assert world.model.promises[job.id].cancelled
        elif cause == "transient_failure":
            assert step.name == "sweep with TRANSIENT"
            assert state.attempts == earlier.attempts + 1
            assert (state.status == "failed") == (state.round_attempts == 3 or state.attempts == 6)
        elif cause:
            assert not world.model.authorises(job, target.serial)
            assert (state.status, state.attempts) == ("failed", earlier.attempts + 1)
        else:
            assert (step.name, earlier.status) == ("retry", "failed")
            assert world.model.authorises(job, target.serial)


def _field_of(job):
    return "asset_tag" if job.operation.endswith("AssetTag") else "location"


def _is_superseded(job, value):
    if undone := job.input.get("job_id"):
        return value.stamp is None or value.stamp[1] != undone
    return value.stamp is not None and value.stamp > intent_of(job)


def _written(model, job, target, old):
    released = Value(old.synced, manual=False)
    if undone := job.input.get("job_id"):
        earlier = model.promises[undone].overwritten[target.serial]
        return earlier if earlier.manual else released
    if job.operation == "device.releaseLocation":
        return released
    return Value(job.input.get("location") or target.argument, manual=True)


ALL = (
    no_result_without_an_effect,
    devices_hold_what_was_written_and_synced,
    a_target_that_did_not_succeed_says_why,
)
