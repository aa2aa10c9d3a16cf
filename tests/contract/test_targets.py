from bulkjobs.domain.causes import Cause
from bulkjobs.domain.jobs.answers import Answer
from bulkjobs.domain.jobs.breakdown import Group
from bulkjobs.domain.jobs.targets import (
    FAILED,
    PENDING,
    RUNNING,
    SUCCEEDED,
    Target,
    TargetChange,
    TargetState,
)
from tests.contract.records import NOW, ODD_TEXTS, at, device, job, job_id, serials

FIRST, SECOND, UNKNOWN = job_id(1), job_id(2), job_id(9)
NORTH = frozenset({"North"})
DONE = TargetState(SUCCEEDED, 1, 1, finished_at=NOW)


def save(uow, targets):
    uow.targets.save(job(1), [TargetChange([each], each.state, each.result) for each in targets])


def put_in_states(store, states, campuses=None):
    targets = store.add_targets(campuses or ["North"] * len(states))
    moved = [target.moved(state) for target, state in zip(targets, states, strict=True)]
    with store.write() as uow:
        save(uow, moved)
    return moved


def test_odd_text_survives_in_every_column(store):
    targets = [Target(n, text, text, text) for n, text in enumerate(ODD_TEXTS, 1)]
    with store.write() as uow:
        uow.devices.add([device(text, text) for text in ODD_TEXTS])
        uow.jobs.add(job(1))
        uow.targets.add(FIRST, targets)
    with store.read() as uow:
        assert uow.targets.page(FIRST) == targets
        for target in targets:
            assert uow.targets.page(FIRST, campuses=frozenset({target.campus})) == [target]
            assert uow.targets.of_devices([target.serial]) == [(FIRST, target)]


def test_targets_that_end_alike_keep_their_own_results(store):
    results = [None, *({"before": text, "after": None} for text in ODD_TEXTS)]
    targets = store.add_targets(["North"] * len(results))
    done = [target.moved(DONE, result) for target, result in zip(targets, results, strict=True)]
    with store.write() as uow:
        save(uow, done[::-1])
    with store.read() as uow:
        assert uow.targets.page(FIRST) == done
        assert uow.targets.page(SECOND) == targets


def test_a_change_reaches_its_targets_and_none_between_them(store):
    targets = store.add_targets(["North"] * 7)
    groups = {"Lab": [targets[n] for n in (5, 0, 1, 3)], "Gym": [targets[4]]}
    with store.write() as uow:
        uow.targets.save(job(1), [TargetChange(v, DONE, {"before": k}) for k, v in groups.items()])
    with store.read() as uow:
        rooms = [each.result and each.result["before"] for each in uow.targets.page(FIRST)]
    assert rooms == ["Lab", "Lab", None, "Lab", "Gym", "Lab", None]


def test_targets_that_end_differently_keep_their_own_states(store):
    one, two = store.add_targets(["North", "North"])
    eventful = TargetState(
        PENDING, 4, 1, at(1), Cause.SERVER_BUSY, None, True, at(-2), Answer.ERROR, NOW
    )
    moved = [one.moved(eventful), two.moved(DONE, {"values": {"Apps": ODD_TEXTS, "Free": 1.5}})]
    with store.write() as uow:
        save(uow, moved)
        save(uow, [])
    with store.read() as uow:
        assert uow.targets.page(FIRST) == moved


def test_saving_stores_only_states_and_results(store):
    [target] = store.add_targets(["North"])
    with store.write() as uow:
        save(uow, [target.moved(DONE)._replace(campus="South", argument="new")])
    with store.read() as uow:
        assert uow.targets.page(FIRST) == [target.moved(DONE)]


def test_positions_come_in_order_once_each(store):
    store.add_targets(["North"] * 3)
    with store.read() as uow:
        assert serials(uow.targets.at(FIRST, [3, 9, 1, 3])) == ["D1", "D3"]
        assert uow.targets.at(FIRST, []) == uow.targets.at(UNKNOWN, [1]) == []


def test_untried_targets_are_pending_with_no_due_time(store):
    put_in_states(
        store,
        [TargetState(), TargetState(), DONE, TargetState(due_at=NOW), TargetState(), TargetState()],
    )
    with store.read() as uow:
        assert serials(uow.targets.untried(FIRST, range(2, 6))) == ["D2", "D5"]
        assert uow.targets.untried(FIRST, range(0)) == []


def test_due_targets_come_longest_due_first(store):
    times = [NOW, at(-2), at(1), None]
    put_in_states(
        store, [*(TargetState(due_at=time) for time in times), TargetState(RUNNING, due_at=at(-5))]
    )
    with store.read() as uow:
        assert serials(uow.targets.due(FIRST, {PENDING}, NOW, 9)) == ["D2", "D1"]
        assert serials(uow.targets.due(FIRST, {PENDING, RUNNING}, NOW, 2)) == ["D5", "D2"]
        assert uow.targets.next_due(FIRST, {PENDING}) == at(-2)
        assert uow.targets.next_due(FIRST, {PENDING, RUNNING}) == at(-5)
        assert uow.targets.next_due(SECOND, {PENDING}) is None


def test_a_page_is_filtered_before_it_is_cut(store):
    put_in_states(store, [DONE, TargetState(), DONE, DONE, DONE], ["South", *["North"] * 4])
    with store.read() as uow:
        assert serials(uow.targets.page(FIRST, {SUCCEEDED}, NORTH, limit=2)) == ["D3", "D4"]
        assert serials(uow.targets.page(FIRST, after=4)) == ["D5"]
        assert uow.targets.page(FIRST, campuses=frozenset()) == []
        assert uow.targets.page(FIRST, statuses=set()) == []
        assert uow.targets.page(UNKNOWN) == []


def test_a_devices_targets_are_found_across_jobs(store):
    done, _ = put_in_states(store, [DONE, DONE])
    untried = done.moved(TargetState())
    with store.read() as uow:
        assert dict(uow.targets.of_devices(["D1", "D9"])) == {FIRST: done, SECOND: untried}
        assert uow.targets.of_devices(["D1"], {PENDING}) == [(SECOND, untried)]
        assert uow.targets.of_devices(["D1"], job_ids=[FIRST, UNKNOWN]) == [(FIRST, done)]
        assert uow.targets.of_devices([]) == uow.targets.of_devices(["D1"], job_ids=[]) == []


def test_counts_cover_only_the_campuses_given(store):
    put_in_states(store, [DONE, TargetState(), DONE], ["North", "North", "South"])
    with store.read() as uow:
        assert uow.targets.count([FIRST, SECOND, UNKNOWN], NORTH) == {
            FIRST: {SUCCEEDED: 1, PENDING: 1},
            SECOND: {PENDING: 2},
        }
        assert uow.targets.count([FIRST], None) == {FIRST: {SUCCEEDED: 2, PENDING: 1}}
        assert uow.targets.count([FIRST], frozenset({"East"})) == {}


def test_a_breakdown_groups_targets_that_are_alike(store):
    not_now = [TargetState(RUNNING, receipt=Answer.NOT_NOW, receipt_at=at(n)) for n in (-1, -3)]
    failed = TargetState(FAILED, cause=Cause.SERVER_REFUSED, finished_at=NOW)
    states = [
        *not_now,
        TargetState(RUNNING),
        TargetState(RUNNING),
        TargetState(asking=True),
        failed,
        failed,
    ]
    put_in_states(store, states, [*["North"] * 6, "South"])
    with store.write() as uow:
        uow.devices.mark_seen({"D3": at(-60), "D4": at(-61), "D5": NOW})
    with store.read() as uow:
        assert set(uow.targets.breakdown(FIRST, NORTH, at(-60))) == {
            Group(RUNNING, None, Answer.NOT_NOW, False, False, 2, at(-3)),
            Group(RUNNING, None, None, False, True, 1, None),
            Group(RUNNING, None, None, False, False, 1, None),
            Group(PENDING, None, None, True, True, 1, None),
            Group(FAILED, Cause.SERVER_REFUSED, None, False, False, 1, None),
        }


def test_targets_in_every_job_follow_their_device(store):
    store.add_targets(["North", "North"])
    with store.write() as uow:
        uow.devices.save([device("D1", "South")])
        uow.targets.move({"D1": "South", "D9": "South"})
    with store.read() as uow:
        for each in (FIRST, SECOND):
            assert [target.campus for target in uow.targets.page(each)] == ["South", "North"]


def test_counts_follow_moves_deletions_and_renamed_campuses(store):
    put_in_states(store, [DONE, DONE, DONE, TargetState()], ["North", "North", "South", "South"])

    def counted(uow, campus):
        return uow.targets.count([FIRST], frozenset({campus})).get(FIRST)

    with store.write() as uow:
        uow.devices.save([device("D1", "South")])
        uow.targets.move({"D1": "South"})
        uow.devices.remove(["D3"])
        assert counted(uow, "North") == {SUCCEEDED: 1}
        assert counted(uow, "South") == {SUCCEEDED: 1, PENDING: 1}
        assert uow.jobs.wholly_in([FIRST], NORTH) == set()
        uow.rename_campus("South", "North")
        uow.rename_campus("North", "North")
        assert (counted(uow, "North"), counted(uow, "South")) == ({SUCCEEDED: 2, PENDING: 1}, None)
        assert uow.jobs.wholly_in([FIRST], NORTH) == {FIRST}
