"""What bulkjobs is measured against: pgqueuer, and plain SQL with no queue at all.

Both run `by_hand.sql` on jobs that bulkjobs has stored and will not start.
"""

import asyncio
import json
import multiprocessing
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import asyncpg
import psycopg
import uvloop
from pgqueuer import AsyncpgDriver, Queries, QueueManager

from bulkjobs.adapters.postgres.database import SETTINGS

NEVER = {"not_before": datetime.now(UTC) + timedelta(days=365)}
_APPLY = "SELECT apply_by_hand($1, $2, $3, $4)"
_PROCESSES = multiprocessing.get_context("spawn")


class Tuning(NamedTuple):
    per_task: int  # devices
    processes: int
    connections: int  # for the handlers, in each process
    batch: int  # tasks per fetch
    in_flight: int | None


# The best of several trials each, on two cores.
PER_DEVICE = Tuning(per_task=1, processes=2, connections=8, batch=200, in_flight=1_000)
CHUNKS_OF_50 = Tuning(per_task=50, processes=1, connections=2, batch=100, in_flight=None)
CHUNKS_OF_500 = CHUNKS_OF_50._replace(per_task=500)


def install(url):
    with psycopg.connect(url) as connection:
        connection.execute(Path(__file__).with_name("by_hand.sql").read_bytes())
    with _producer(url) as (loop, queries):
        loop.run(queries.install())


def _tasks(jobs, per_task):
    return [
        (tenant, job.id, first, first + per_task - 1)
        for tenant, job in jobs
        for first in range(1, job.counts.total + 1, per_task)
    ]


@contextmanager
def _producer(url):
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as loop:
        connection = loop.run(asyncpg.connect(url))
        yield loop, Queries(AsyncpgDriver(connection))
        loop.run(connection.close())


async def _pool(url, size):
    """With the same help for the planner as bulkjobs gives it, and no reset between uses."""
    settings = {name: value.strip("'") for name, value in (s.split(" = ") for s in SETTINGS)}
    return await asyncpg.create_pool(
        url,
        min_size=size,
        max_size=size,
        server_settings=settings,
        reset=lambda _: asyncio.sleep(0),
    )


@contextmanager
def plain_sql(url, connections=2):
    """Yields a function that runs each of some jobs as one statement."""

    async def apply_all(jobs):
        await asyncio.gather(*(pool.fetchval(_APPLY, *task) for task in _tasks(jobs, 500)))

    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as loop:
        pool = loop.run(_pool(url, connections))
        yield lambda jobs: loop.run(apply_all(jobs))
        loop.run(pool.close())


class PgQueuer:
    """Connected worker processes, which take tasks from `start` until `pause`."""

    def __init__(self, producer, pipes, counters, tuning):
        (self._loop, self._queries), self._pipes = producer, pipes
        self._counters, self._tuning, self._expected = counters, tuning, 0

    def enqueue(self, jobs):
        payloads = [json.dumps(task).encode() for task in _tasks(jobs, self._tuning.per_task)]
        many = len(payloads)
        self._loop.run(self._queries.enqueue(["apply"] * many, payloads, [0] * many))
        self._expected += sum(job.counts.total for _, job in jobs)

    def start(self):
        for pipe in self._pipes:
            pipe.send("start")

    def wait(self):
        """Until the last device's commit. The queue's own bookkeeping after it is not counted."""
        give_up = time.monotonic() + 120
        while sum(counter.value for counter in self._counters) < self._expected:
            assert time.monotonic() < give_up
            time.sleep(0.001)

    def pause(self):
        for pipe in self._pipes:
            pipe.send("pause")
            pipe.recv()


@contextmanager
def pgqueuer(url, tuning):
    pipes, counters, processes = [], [], []
    for _ in range(tuning.processes):
        ours, theirs = _PROCESSES.Pipe()
        pipes.append(ours)
        counters.append(_PROCESSES.RawValue("q"))
        processes.append(_PROCESSES.Process(target=_work, args=(url, tuning, theirs, counters[-1])))
        processes[-1].start()
    try:
        for pipe in pipes:
            pipe.recv()
        with _producer(url) as producer:
            yield PgQueuer(producer, pipes, counters, tuning)
    finally:
        for process in processes:
            process.kill()
            process.join()


def _work(url, tuning, pipe, counter):
    async def apply(task):
        handled = await pool.fetchval(_APPLY, *json.loads(task.payload))
        counter.value += handled

    async def serve():
        while True:
            connection = await asyncpg.connect(url)
            manager = QueueManager(Queries(AsyncpgDriver(connection)))
            manager.entrypoint("apply")(apply)
            pipe.send("ready")
            await asyncio.to_thread(pipe.recv)
            running = asyncio.create_task(
                manager.run(batch_size=tuning.batch, max_concurrent_tasks=tuning.in_flight)
            )
            await asyncio.to_thread(pipe.recv)
            manager.shutdown.set()
            await running
            await connection.close()

    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as loop, suppress(EOFError):
        pool = loop.run(_pool(url, tuning.connections))
        loop.run(serve())
