"""What the long-lived processes hold on to, and whether it grows."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.faults.checker.evidence import Violation

FEWEST_SAMPLES = 20


class Usage(NamedTuple):
    megabytes: float
    connections: float
    threads: float
    files: float

    @classmethod
    def of(cls, pid: int, connections: int) -> "Usage":
        """Linux only."""
        process = Path("/proc", str(pid))
        status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
        megabytes = round(int(status["VmRSS"].split()[0]) / 1024, 1)
        files = len(list((process / "fd").iterdir()))
        return cls(megabytes, connections, int(status["Threads"]), files)


# Pools and bounded caches fill up for a while, so a little growth is no leak.
_ALLOWANCE = Usage(megabytes=5, connections=3, threads=4, files=8)


def early_and_late(samples: Sequence[Usage]) -> tuple[Usage, Usage]:
    """The medians of the second quarter and of the last. The first is the warm-up."""
    quarter = len(samples) // 4
    early, late = (
        Usage(*(round(median(column), 1) for column in zip(*part, strict=True)))
        for part in (samples[quarter : 2 * quarter], samples[-quarter:])
    )
    return early, late


def growth(name: str, early: Usage, late: Usage) -> Iterator[Violation]:
    for what, before, after, allowed in zip(Usage._fields, early, late, _ALLOWANCE, strict=True):
        if after > before + allowed:
            yield Violation("usage stays flat", f"{name} went from {before} to {after} {what}")
