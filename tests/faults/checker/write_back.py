"""What local jobs set reaches each vendor: the right value, for each device, and last."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import timedelta
from itertools import dropwhile

from tests.faults.checker.evidence import Row, Tables, Violation, Witness, is_claim, is_effect

_PROMISE = "what is set is written back"
_FIELDS = ("location", "asset_tag")
# A commit is dated before it is flushed, and until then others still read the old value.
_FLUSH = timedelta(seconds=2)


def each_effect_is_followed_once(tables: Tables, witness: Witness) -> Iterator[Violation]:
    writers = defaultdict(set)
    for record in (each for each in witness.records.values() if each.is_written):
        writers[record.serial].add(record.connector)
    owed = Counter(
        (row.job_id, row.serial, connector)
        for row in filter(_is_owed, tables.trail)
        for connector in writers[row.serial]
    )
    followed = Counter(place for place, _ in _write_backs(tables))
    for place in owed - followed:
        yield Violation(_PROMISE, f"{place} has no write-back")
    for place in followed - owed:
        yield Violation(_PROMISE, f"{place} has a write-back too many")


def a_write_has_the_value_at_its_claim(tables: Tables, _: Witness) -> Iterator[Violation]:
    changes = defaultdict(list)
    for row in tables.trail:
        if row.field in _FIELDS:
            changes[row.serial, row.field].append(row)
        elif is_claim(row) and (command := tables.commands.get(row.detail["command_id"])):
            for name, value in (command.written or {}).items():
                earlier = changes[row.serial, name]
                held = [each.before for each in earlier if each.at > command.claimed_at - _FLUSH]
                if value not in (*held, *(each.after for each in earlier[-1:])):
                    yield Violation(_PROMISE, f"{command.id} sent {value!r}, not the {name} then")


def the_vendor_ends_with_our_value(tables: Tables, witness: Witness) -> Iterator[Violation]:
    """Where the last change's write-back says so, and no stray write is in doubt or reported."""
    last = {(row.serial, row.field): row for row in tables.trail if row.field in _FIELDS}
    statuses = {place: target.status for place, target in _write_backs(tables)}
    excused = {(serial, subject.removeprefix("record in ")) for serial, subject in tables.late_runs}
    excused |= {place[1:] for place in statuses if statuses[place] in ("running", "uncertain")}
    for connector, serial, fields, _ in witness.records.values():
        for name in () if (serial, connector) in excused else _FIELDS:
            row = last.get((serial, name))
            is_said = row and statuses.get((row.job_id, serial, connector)) == "succeeded"
            if is_said and (held := fields.get(name)) != row.after:
                yield Violation(
                    _PROMISE, f"{connector} has {held!r} for {serial}, not {row.after!r}"
                )


def our_writes_are_no_news(tables: Tables, _: Witness) -> Iterator[Violation]:
    """Here nobody else changes the vendors' records, once they have been synced."""
    for row in dropwhile(lambda row: row.action != "job.submit", tables.trail):
        if row.field in _FIELDS and row.job_id is None and row.actor.startswith("connector:"):
            yield Violation(_PROMISE, f"a sync brought {row.after!r} back to {row.serial}")


def _write_backs(tables: Tables) -> Iterator[tuple[tuple[str, str, str], Row]]:
    """Their targets, each by the job that it follows, its serial and its connector."""
    for (job_id, serial), target in tables.targets.items():
        if (job := tables.jobs[job_id]).follows:
            yield (job.follows, serial, job.via), target


def _is_owed(row: Row) -> bool:
    return is_effect(row) and "release" not in row.action
