"""An invented school district, as its MDM server would export it."""

import csv
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bulkjobs.entrypoints.cli.demo.stage import SCHOOLS

_HEADER = ("Computer Name", "Serial Number", "Site", "Room", "Asset Tag", "Model", "Last Check-in")
_LAPTOPS = 1_500
# Real exports have such rows, and an import reports them.
_FLAWS = {611: "", 1_024: "To Be Filled By O.E.M.", 1_337: "4.10226E+11"}


def serials(prefix: str, count: int) -> list[str]:
    """The same on every run."""
    chance = random.Random(prefix)
    return [prefix + "".join(chance.choices("0123456789CDFGHJKLMNP", k=7)) for _ in range(count)]


LAPTOPS = serials("C02", _LAPTOPS)


def write_export(path: Path) -> None:
    """The first school's laptops come first."""
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows(
            [_HEADER, *(_row(n, serial) for n, serial in enumerate(LAPTOPS))]
        )


def _row(number: int, serial: str) -> tuple[str, ...]:
    school = SCHOOLS[number * len(SCHOOLS) // _LAPTOPS]
    seen = datetime.now(UTC) - timedelta(minutes=7 * number)
    return (
        f"{school.split()[0]}-{number + 1:04}",
        _FLAWS.get(number, serial),
        school,
        f"Room {101 + number // 25 % 20}",
        f"A{10_001 + number}",
        "MacBook Air",
        f"{seen:%Y-%m-%d %H:%M:%S}",
    )
