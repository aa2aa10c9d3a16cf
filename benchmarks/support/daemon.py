"""A real `bulkjobs worker`, and ways to watch it."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

BULKJOBS = str(Path(sys.executable).with_name("bulkjobs"))
_FINISHED = "SELECT finished_at IS NOT NULL FROM bulkjobs.jobs WHERE id = %s"


@contextmanager
def worker(url):
    command = [BULKJOBS, "worker", "--database", url]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def watcher(url):
    """Yields a function that returns once a job has finished, looking every millisecond."""

    def wait_for(job, every=0.001):
        give_up = time.monotonic() + 300
        while not connection.execute(_FINISHED, [job.id]).fetchone()[0]:
            assert time.monotonic() < give_up
            time.sleep(every)

    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("SET bulkjobs.overview = on")
        yield wait_for


def peak_megabytes(pid):
    """Linux keeps the high-water mark of a process's resident memory."""
    status = Path(f"/proc/{pid}/status").read_text()
    found = re.search(r"VmHWM:\s*(\d+)", status)  # gone once the process has ended
    return int(found[1]) / 1024 if found else 0
