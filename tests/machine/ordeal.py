"""Many things befall one job in a row. Rules drawn across the school seldom get so deep."""

from hypothesis import strategies as st
from hypothesis.stateful import rule

from bulkjobs import Mishap, Mood
from tests.machine import choices
from tests.machine.processes import Glitch, Moment, Trouble
from tests.machine.world import udid_of

_EVENTS = [
    *[("send", mishap) for mishap in (None, None, Mishap.REPLY_LOST, *Mishap)],
    *[("answer", mood) for mood in (Mood.NOT_NOW, *Mood)],
    *[("freeze", moment) for moment in Moment],
    *[("thaw", kill) for kill in (False, True)],
    *[("webhook", pick) for pick in (0, 0, -1, -1)],
    *[("silence", None), ("re-enrol", None), ("cancel", None), ("submit again", None)],
    *[("retry", None), ("deny and retry", None)] * 3,
]


class Ordeal:
    @rule(
        operations=st.tuples(choices.local_operations, choices.local_operations),
        serials=choices.lists,
        delay=st.sampled_from(["pause", "module off", "faults", "none"]),
        room=choices.rooms,
        glitch=st.sampled_from(Glitch),
    )
    def a_local_job_is_overtaken_and_undone(self, operations, serials, delay, room, glitch):
        world, known = self.world, len(self.world.records.jobs)
        self.submit("ann", operations[0], serials, {})
        for old in list(world.records.jobs.values())[known:]:
            if delay == "pause":
                self.control("pause", old, None, paused=True)
            elif delay == "module off":
                self.switch_module(on=False)
                world.sweep(remote=False)
                self.switch_module(on=True)
            elif delay == "faults":
                self.apply_with_faults(Trouble(Glitch.TRANSIENT, times=2), rounds=3)
            self.submit("bob", operations[1], serials[:2], {})
            # At the second commit, which finds a slice that is not one transaction.
            world.sweep(remote=False, trouble=Trouble(glitch, after=1))
            self.sync(serials, room, None)
            if delay == "pause":
                self.control("resume", old, None, paused=False)
            for remedy in ("retry", "undo"):
                self.ask("ann", remedy, old.id)
                world.sweep(remote=False)

    @rule(
        operation=choices.remote_operations,
        serial=choices.serials,
        mood=choices.moods,
        events=st.lists(st.sampled_from(_EVENTS), min_size=10, max_size=25),
    )
    def one_device_has_a_hard_time(self, operation, serial, mood, events):
        self.device_checks_in(serial, mood)
        self.submit("ann", operation, [serial], {}, again=True)
        jobs = [job for job in self.world.records.jobs.values() if job.operation == operation.name]
        for event in events if jobs else ():
            self._befall(jobs[-1], operation, serial, *event)

    def _befall(self, job, operation, serial, event, how):
        world = self.world
        outbox = world.mdm.outbox[udid_of(serial)]
        match event:
            case "send":
                self.foul_the_next_sends(serial, [how] * 3)
                self.time_passes(choices.BACKOFF, rounds=0)
                world.sweep(remote=True)
            case "answer":
                self.device_checks_in(serial, how)
            case "freeze" if not world.frozen:
                self.worker_freezes(how)
            case "thaw" if world.frozen:
                world.thaw(kill=how)
            case "webhook" if outbox:
                world.deliver(outbox.pop(how))
            case "silence":
                self.time_passes(choices.WEEK, rounds=0)
                world.sweep(remote=True)
            case "re-enrol":
                self.enrolment_changes(serial, leaves=False, late=False)
            case "cancel" if world.records.jobs[job.id].tally.unfinished:
                self.control("cancel", job, None, cancelled=True)
            case "submit again":
                self.submit("bob", operation, [serial], {}, again=True)
            case "retry":
                self.ask(job.creator, "retry", job.id, [serial])
            case "deny and retry":
                self.settle_doubt(job, serial, ran=False)
                self.ask(job.creator, "retry", job.id, [serial])
