"""How often a target is tried, and how long it waits in between."""

import zlib
from datetime import timedelta

ROUND_ATTEMPTS = 3
TOTAL_ATTEMPTS = 6
FIRST_BACKOFF = timedelta(seconds=5)


def backoff(serial: str, faults: int) -> timedelta:
    """About 5 s, then 10 s. The serial spreads them by a fifth either way, with no dice."""
    spread = zlib.crc32(f"{serial}/{faults}".encode()) / 0xFFFFFFFF
    return FIRST_BACKOFF * (1 << max(faults - 1, 0)) * (0.8 + 0.4 * spread)
