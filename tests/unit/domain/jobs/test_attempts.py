"""Backoff, the budget of attempts, and the running count of a job's targets."""

from datetime import UTC, datetime, timedelta

import pytest

from bulkjobs.domain.causes import Cause
from bulkjobs.domain.jobs.backoff import backoff
from bulkjobs.domain.jobs.tally import IllegalMove, Tally
from bulkjobs.domain.jobs.targets import (
    CANCELLED,
    FAILED,
    LOCAL_MOVES,
    PENDING,
    REMOTE_MOVES,
    SUCCEEDED,
    UNCERTAIN,
    TargetState,
    TargetStatus,
)

NOW = datetime(2030, 1, 7, tzinfo=UTC)


@pytest.mark.parametrize(("faults", "about"), [(1, 5), (2, 10)])
def test_backoff_doubles_and_spreads_devices_around_its_mean(faults, about):
    seconds = [backoff(f"D{number}", faults) / timedelta(seconds=1) for number in range(500)]
    assert sum(seconds) / len(seconds) == pytest.approx(about, rel=0.05)
    assert 0.75 * about < min(seconds) < 0.9 * about < 1.1 * about < max(seconds) < 1.25 * about


@pytest.mark.parametrize(("spent", "left"), [(0, 3), (1, 3), (3, 3), (4, 2), (5, 1)])
def test_a_round_has_three_attempts_within_six_in_all(spent, left):
    state = TargetState(FAILED, spent, min(spent, 3)).reopened(NOW)
    while state.status is PENDING:
        state = state.attempted().backed_off("D1", NOW, Cause.TRANSIENT)
    assert (state.status, state.attempts, state.due_at) == (FAILED, spent + left, None)


@pytest.mark.parametrize("moves", [LOCAL_MOVES, REMOTE_MOVES], ids=["local", "remote"])
@pytest.mark.parametrize("final", [SUCCEEDED, CANCELLED])
def test_a_final_state_never_changes(moves, final):
    for status in TargetStatus:
        with pytest.raises(IllegalMove):
            Tally(**{final: 1}).after([(TargetState(final), TargetState(status))], moves)


def test_a_local_target_is_never_uncertain():
    with pytest.raises(IllegalMove):
        Tally.of_new(1).after([(TargetState(), TargetState(UNCERTAIN))], LOCAL_MOVES)


def test_a_tally_follows_moves_and_removals():
    backing_off, asking = TargetState(PENDING, 1, 1, NOW), TargetState(due_at=NOW, asking=True)
    moves = [
        (TargetState(), after)
        for after in (backing_off, asking, TargetState(FAILED), TargetState(FAILED), None)
    ]
    tally = Tally.of_new(6).after(moves, REMOTE_MOVES)
    assert tally == Tally(pending=3, failed=2, untried=1, unstarted=2, asking=1, scheduled=2)
    assert (tally.total, tally.unfinished, tally.ours_to_do) == (5, 3, 2)
