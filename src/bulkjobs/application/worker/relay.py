"""One thread's local slices. A commit takes the start of the next along, to spare a round trip."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from bulkjobs.application.worker.context import Slice, WorkerContext
from bulkjobs.ports.faults import Busy
from bulkjobs.ports.storage import DueJob, Gate, UnitOfWork

# Around a slice's commit, it gives the job that this thread is likely to run next.
Book = Callable[[DueJob, Slice], AbstractContextManager[DueJob | None]]


class Relay:
    def __init__(self, worker: WorkerContext, book: Book) -> None:
        self._worker, self._book = worker, book
        self._next: DueJob | None = None
        self._begun: AbstractContextManager[UnitOfWork] | None = None  # it keeps our permit

    @contextmanager
    def transaction(self, due: DueJob, *, is_whole: bool) -> Iterator[UnitOfWork]:
        if not (is_whole and due == self._next):
            self.close()
        begun, self._begun = self._begun, None
        storage, ahead = self._worker.context.storage, due if is_whole else None
        if not begun:
            self._worker.permits.take()
        try:
            with begun or storage.begin(due.tenant, Gate.APPLY, ahead) as uow:
                yield uow
        finally:
            if not self._begun:
                self._worker.permits.give_back()

    def commit(self, uow: UnitOfWork, due: DueJob, done: Slice) -> None:
        if self._worker.permits.are_awaited:
            uow.commit()
            return
        with self._book(due, done) as self._next:
            self._begun = uow.commit(then=self._next)

    def close(self) -> None:
        """Roll back what was begun in vain."""
        if self._begun and self._next:
            with suppress(Busy), self.transaction(self._next, is_whole=True):
                pass
