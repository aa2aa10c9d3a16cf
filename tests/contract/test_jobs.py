from bulkjobs.domain.causes import Cause
from bulkjobs.domain.jobs.guardrails import Guardrails
from bulkjobs.domain.jobs.job import Cancel, Hold, JobState, JobStatus, Pause
from bulkjobs.domain.jobs.job_filters import Sight
from bulkjobs.domain.jobs.tally import Tally
from tests.contract.records import NOW, ODD_TEXTS, at, command, finished_job, job, job_id, numbers

EVENTFUL = JobState(
    status=JobStatus.RUNNING,
    hold=Hold.PAUSED,
    wake_at=at(1),
    reached=3,
    released=5,
    pause=Pause.FAILURES,
    excused_outcomes=4,
    excused_failures=2,
    needs_approval=True,
    approver="bo",
    cancel_asked=True,
    cancel_took_effect=True,
    cancel=Cancel("bo", at(2), 1, 0, Cause.REJECTED),
    undone_by=job_id(7),
    partly_superseded=6,
    again_at=at(3),
    database="database 1",
    rests_until=at(4),
    write_backs=(job_id(8), job_id(9)),
    sponsor="cy",
    told=frozenset({"failed", "paused"}),
)


def test_a_job_comes_back_as_it_was_added(store):
    full = job(
        1,
        input={"text": ODD_TEXTS[0], "clear": True},
        remote=True,
        subject="name",
        campuses=frozenset(ODD_TEXTS),
        key="key",
        fingerprint="abc",
        guardrails=Guardrails(at(1), at(2), (5, 50), 12.5, again=True),
        state=EVENTFUL,
        tally=Tally(*range(1, 13)),
    )
    jobs = [full, job(2, campuses=None), job(3, campuses=frozenset())]
    store.add_jobs(*jobs)
    with store.read() as uow:
        assert uow.jobs.get([each.id for each in jobs]) == jobs


def test_saving_stores_only_the_state_and_the_tally(store):
    store.add_jobs(job(1))
    moved_on = job(1, state=EVENTFUL, tally=Tally(running=1))
    with store.write() as uow:
        uow.jobs.save(moved_on._replace(creator="somebody else"))
    with store.read() as uow:
        assert uow.jobs.get([job_id(1)]) == [moved_on]


def test_getting_and_locking_give_those_that_exist_by_id(store):
    store.add_jobs(job(3), job(1), job(2))
    wanted = [job_id(3), job_id(9), job_id(1)]
    with store.write() as uow:
        assert numbers(uow.jobs.get(wanted)) == numbers(uow.jobs.lock(wanted)) == [1, 3]
        assert uow.jobs.get([]) == uow.jobs.lock([]) == []
        assert uow.jobs.try_lock(job_id(2)) == job(2)
        assert uow.jobs.try_lock(job_id(9)) is None


def test_a_prefix_finds_at_most_two_of_a_creators_jobs(store):
    store.add_jobs(job(0xA1), job(0xA2), job(0xA3), job(0xB1, creator="bo"))
    with store.read() as uow:
        assert len(uow.jobs.starting_with("000000a", Sight("ada"))) == 2
        assert numbers(uow.jobs.starting_with("000000a2-00", Sight("ada"))) == [0xA2]
        assert numbers(uow.jobs.starting_with(job_id(0xA3), Sight("ada"))) == [0xA3]
        assert uow.jobs.starting_with("000000b", Sight("ada")) == []
        assert numbers(uow.jobs.starting_with("000000b", Sight("bo"))) == [0xB1]


def test_a_key_belongs_to_its_creator(store):
    keyed = [job(number, key=text) for number, text in enumerate(ODD_TEXTS, 1)]
    store.add_jobs(*keyed, job(99, creator="bo", key="NULL"), job(100))
    with store.read() as uow:
        assert [uow.jobs.with_key("ada", text) for text in ODD_TEXTS] == keyed
        assert uow.jobs.with_key("bo", "NULL").id == job_id(99)
        assert uow.jobs.with_key("bo", "null") is None


def test_unfinished_jobs_come_oldest_first(store):
    store.add_jobs(job(1, created_at=at(1)), job(3), job(2), finished_job(4, NOW))
    with store.read() as uow:
        assert numbers(uow.jobs.unfinished()) == [2, 3, 1]


def test_the_unresolved_jobs_are_the_unfinished_and_those_in_doubt(store):
    doubtful, other = finished_job(2, NOW, Tally(uncertain=1)), job(4, operation="device.erase")
    store.add_jobs(job(1), doubtful, finished_job(3, NOW), other)
    with store.read() as uow:
        assert numbers(uow.jobs.unresolved()) == [1, 2, 4]


def test_recent_jobs_leave_out_the_time_given_and_other_creators(store):
    erase = job(2, created_at=at(1), operation="device.erase")
    others = job(4, created_at=at(1), operation="device.erase", creator="bo")
    store.add_jobs(job(1, created_at=at(2)), erase, job(3, operation="device.erase"), others)
    with store.read() as uow:
        assert uow.jobs.creation_times("ada", NOW) == [at(1), at(2)]
        assert uow.jobs.created_since("ada", "device.erase", NOW) == [erase]


def test_pages_run_newest_first_through_jobs_of_the_same_instant(store):
    store.add_jobs(job(1, created_at=at(1)), job(2), job(3), job(4), job(5, creator="bo"))
    with store.read() as uow:
        first = uow.jobs.page(Sight("ada"), None, 2)
        assert numbers(first) == [1, 4]
        assert numbers(uow.jobs.page(Sight("ada"), first[-1], 5)) == [3, 2]


def test_old_finished_jobs_come_by_id(store):
    old = [finished_job(number, at(-number)) for number in (3, 1, 2)]
    store.add_jobs(*old, finished_job(4, NOW), job(5))
    with store.read() as uow:
        assert numbers(uow.jobs.finished_before(NOW, None, 2)) == [1, 2]
        assert numbers(uow.jobs.finished_before(NOW, job_id(2), 9)) == [3]


def test_removing_a_job_takes_its_targets_and_commands(store):
    targets = store.add_targets(["North"])
    with store.write() as uow:
        uow.attempts.save([command("a", job=1), command("b", job=2)])
    with store.write() as uow:
        uow.jobs.remove([job_id(1), job_id(9)])
    with store.read() as uow:
        assert numbers(uow.jobs.unfinished()) == [2]
        assert uow.targets.of_devices(["D1"]) == [(job_id(2), targets[0])]
        assert uow.attempts.of_devices(["D1"]) == [command("b", job=2)]
