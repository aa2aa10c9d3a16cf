"""The product's processes, on a storage that fails, and that freezes or dies where it is told."""

import threading
from contextlib import contextmanager, suppress
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from bulkjobs import App
from bulkjobs.application.worker.scheduler import Lane
from bulkjobs.ports.faults import CommitUnknown, Transient, Unavailable
from bulkjobs.ports.storage import Gate

LEASE = 120


class Glitch(Enum):
    TRANSIENT = auto()
    UNAVAILABLE = auto()
    COMMIT_LOST = auto()  # COMMIT got no answer, and did not happen
    ANSWER_LOST = auto()  # COMMIT got no answer, but happened


class Trouble(NamedTuple):
    """Befalls `times` commits in a row, once `after` have gone well."""

    glitch: Glitch
    after: int = 0
    times: int = 1


class Moment(Enum):
    CLAIMED = auto()  # the claim has committed, and nothing is sent
    SENT = auto()  # the server has answered, and nothing is recorded


class Killed(Exception):
    """What a dead process gets from the storage, so that it can change nothing more."""


class Process:
    """One `App`, and the storage port as that one process meets it."""

    def __init__(self, context, tenant, mdm, trouble=None):
        self._storage, self._tenant, self._trouble = context.storage, tenant, trouble
        self._commits = 0
        self.has_committed = self.is_dead = False
        self.app = App(replace(context, storage=self, gateways=mdm.line_to(self)))

    def __getattr__(self, name):
        return getattr(self._storage, name)

    @contextmanager
    def begin(self, tenant, gate, *ahead):
        if self.is_dead:
            raise Killed
        with self._storage.begin(tenant, gate, *ahead) as uow:
            yield _Transaction(uow, lambda then=None: self._commit(uow))

    def _commit(self, uow):
        glitch, after, times = self._trouble or (None, 0, 0)
        self._commits += 1
        if not after < self._commits <= after + times:
            glitch = None
        if glitch in (None, Glitch.ANSWER_LOST):
            uow.commit()
            self.has_committed = True
        if glitch:
            faults = {Glitch.TRANSIENT: Transient, Glitch.UNAVAILABLE: Unavailable}
            raise faults.get(glitch, CommitUnknown)("Injected.")


class _Transaction:
    def __init__(self, uow, commit):
        self._uow, self.commit = uow, commit

    def __getattr__(self, name):
        return getattr(self._uow, name)


class Sweeper(Process):
    """One sweep of one lane, which keeps a run repeatable although the worker has threads."""

    def __init__(self, context, tenant, mdm, turns, *, remote, trouble=None, freeze_at=None):
        super().__init__(context, tenant, mdm, trouble)
        self._turns, self._remote, self._freeze_at = turns, remote, freeze_at
        self._still, self._thawed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._sweep, daemon=True)
        self._error = None
        self.is_frozen = False

    def start(self):
        """Returns once the sweep has ended or frozen."""
        self._thread.start()
        assert self._still.wait(60), "the sweep hangs"
        if not self.is_frozen:
            self.finish()

    def finish(self, *, kill=False):
        self.is_dead = kill
        self._thawed.set()
        self._thread.join(60)
        assert not self._thread.is_alive(), "the sweep hangs"
        if self._error:
            raise self._error

    def due_work(self, **options):
        due_work = self._storage.due_work(**options)
        lane = (self._tenant, self._remote)
        jobs = [job for job in due_work.jobs if (job.tenant, job.remote) == lane]
        # Lanes run side by side, so it takes only the one that has waited longest.
        turn = min(map(Lane.of, jobs), key=lambda each: self._turns.get(each, -1), default=None)
        self._turns[turn] = max(self._turns.values(), default=0) + 1
        return due_work._replace(jobs=[job for job in jobs if Lane.of(job) == turn], chores=[])

    @contextmanager
    def begin(self, tenant, gate, *ahead):
        if gate is Gate.WORK:
            self._reach(Moment.SENT)
        with super().begin(tenant, gate, *ahead) as uow:
            yield uow
        if gate is Gate.CLAIM:
            self._reach(Moment.CLAIMED)

    def _reach(self, moment):
        if moment is self._freeze_at and not self.is_frozen:
            self.is_frozen = True
            self._still.set()
            self._thawed.wait()

    def _sweep(self):
        try:
            with suppress(Killed, Unavailable):
                self.app.worker(lease=LEASE).sweep()
        except Exception as error:
            self._error = error
        finally:
            self._still.set()
