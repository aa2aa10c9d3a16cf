"""600 simulated devices get a command, and 48 do not acknowledge it."""

import random
import time
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from bulkjobs.api import JobView, Mood, Refusal, Restart, SimulatedDevice, SimulatedFleet
from bulkjobs.entrypoints.cli.demo.district import serials
from bulkjobs.entrypoints.cli.demo.stage import PATIENCE, SCHOOLS, SIMULATED, Stage
from bulkjobs.entrypoints.cli.following import progress_bar
from bulkjobs.entrypoints.cli.screen import GREEN, RED, Styled
from bulkjobs.entrypoints.cli.show.jobs import short, show_headline
from bulkjobs.entrypoints.cli.show.previews import show_retry


class _Part(NamedTuple):
    """How some of the devices behave."""

    at_first: str
    devices: int
    mood: Mood
    recovers: bool = False
    last_seen: timedelta = timedelta(minutes=20)


_WELL = _Part("acknowledged", 552, Mood.WELL)
_PARTS = (
    _WELL,
    _Part("error", 17, Mood.ERROR, recovers=True),
    _Part("format error", 2, Mood.FORMAT_ERROR),
    _Part("not now", 9, Mood.NOT_NOW),
    _Part("silent", 6, Mood.OFFLINE, recovers=True),
    _Part("offline", 14, Mood.OFFLINE, last_seen=timedelta(days=12)),
)
_SERIALS = serials("DMP", sum(part.devices for part in _PARTS))
_Cast = Mapping[_Part, list[SimulatedDevice]]


def play(stage: Stage) -> JobView:
    me, out, fleet, cast = stage.me, stage.out, stage.fleet, _cast(stage.fleet)
    stage.title("retry the 48, never the 552")
    stage.scene("Connect a simulated MDM server with 600 iPads.", "connectors sync mdm")
    stage.admin.add_connector("mdm", kind=SIMULATED, url="https://mdm.invalid", key_env="NO_KEY")
    synced = stage.admin.sync_connector("mdm")
    out.screen.say(f"{synced.added} devices added, on {len(synced.new_campuses)} campuses.")

    stage.scene("Restart them all.", "send restart --file ipads.txt")
    job = me.submit(Restart(), _SERIALS)
    with progress_bar(out.aside, job, handing_over=True) as draw:
        me.run(job.id, draw)
    job = _hear_answers(stage, job)

    stage.scene(
        "Retry. What each device said decides what happens to it.", f"jobs retry {short(job.id)}"
    )
    for device in (each for part in _PARTS if part.recovers for each in cast[part]):
        device.mood = Mood.WELL
    show_retry(out, me.retry(job.id))
    job = _hear_answers(stage, job)

    stage.scene("Somebody pastes the same list into a new job.", "send restart --file ipads.txt")
    try:
        me.submit(Restart(), _SERIALS)
    except Refusal as refusal:
        out.screen.say(f"Refused: {refusal.message}", RED)

    stage.scene("The locked iPads are unlocked, and the boxed ones switched on. Nothing is sent.")
    for device in fleet.devices.values():
        if device.queue:
            device.mood = Mood.WELL
            fleet.wake(device.udid)
    show_headline(out, job := me.wait(job.id, timeout=PATIENCE))

    stage.scene("Ask the devices. Each one counts what it was sent, and what it ran.")
    _show_proof(stage, cast)
    return job


def _cast(fleet: SimulatedFleet) -> _Cast:
    parts = [part for part in _PARTS for _ in range(part.devices)]
    random.Random(0).shuffle(parts)
    cast: _Cast = {part: [] for part in _PARTS}
    for number, (serial, part) in enumerate(zip(_SERIALS, parts, strict=True), 1):
        device = SimulatedDevice(
            serial,
            udid=f"00008103-{number:016X}",
            campus=SCHOOLS[number % len(SCHOOLS)],
            name=f"iPad-{number:03}",
            last_seen=datetime.now(UTC) - part.last_seen,
            mood=part.mood,
        )
        fleet.add(device)
        cast[part].append(device)
    return cast


def _hear_answers(stage: Stage, job: JobView) -> JobView:
    """Work on the job until only the devices that cannot answer have not."""
    mute = sum(device.mood is Mood.OFFLINE for device in stage.fleet.devices.values())
    give_up = time.monotonic() + PATIENCE
    while time.monotonic() < give_up:
        job = stage.me.wait(job.id, timeout=0.2)
        unanswered = job.receipts.silent + job.receipts.offline if job.receipts else 0
        if not job.counts.pending and unanswered <= mute:
            break
    stage.out.screen.line()
    show_headline(stage.out, job)
    return job


def _show_proof(stage: Stage, cast: _Cast) -> None:
    alike = Counter(
        (part.at_first, len(device.received), device.ran.total())
        for part, devices in cast.items()
        for device in devices
    )
    rows = (
        (Styled(first, GREEN if first == _WELL.at_first else ""), devices, received, ran)
        for (first, received, ran), devices in alike.items()
    )
    stage.out.screen.table(("At first", "Devices", "Commands each", "Restarts each"), rows, "  ")
    repeats = sum(len(device.received) > 1 for device in cast[_WELL])
    twice = sum(devices for (_, _, ran), devices in alike.items() if ran > 1)
    stage.moral(
        f"Of the {_WELL.devices} that had acknowledged, {repeats or 'none'} got a second command. "
        f"Of all {len(_SERIALS)}, {twice or 'none'} restarted twice."
    )


def steps(job: JobView) -> dict[str, str]:
    return {
        "Why two have failed, and what to do": f"jobs diagnose {short(job.id)}",
        "What another retry would do": f"jobs retry {short(job.id)} --dry-run",
        "The ones that could not understand it": f"jobs targets {short(job.id)} --status failed",
    }
