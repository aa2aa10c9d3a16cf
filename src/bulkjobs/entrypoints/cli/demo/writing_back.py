"""A cart's new room reaches a simulated Google and Jamf Pro, and a stolen cart is disabled."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from bulkjobs.api import EnableLostMode, InventoryRow, JobView, Mood, SetLocation, SimulatedVendor
from bulkjobs.domain.inventory.rows import Platform
from bulkjobs.entrypoints.cli.demo.district import serials
from bulkjobs.entrypoints.cli.demo.stage import PATIENCE, SCHOOLS, SIMULATED, Stage
from bulkjobs.entrypoints.cli.following import run
from bulkjobs.entrypoints.cli.screen import YELLOW
from bulkjobs.entrypoints.cli.show.jobs import short, show_headline, show_troubles
from bulkjobs.entrypoints.cli.show.previews import show_retry
from bulkjobs.entrypoints.write_backs import write_backs_of, written

_CHROMEBOOKS, _IPADS = serials("5CD", 1_200), serials("DMP", 450)
_CART, _STOLEN = [*_CHROMEBOOKS[:28], *_IPADS[:12]], _CHROMEBOOKS[30:60]
_REFUSED = [_CHROMEBOOKS[4], _CHROMEBOOKS[19], _IPADS[7]]
_ROOM, _MESSAGE = "Science Lab", "Please return this to Lincoln High"


def play(stage: Stage) -> JobView:
    stage.title("one district, in Google and Jamf Pro")
    google = _connect(stage, "google", _CHROMEBOOKS, Platform.CHROMEOS)
    jamf = _connect(stage, "jamf", _IPADS, Platform.IOS)
    move = _move_cart(stage, google, jamf)
    stage.scene("Ask Google and Jamf Pro. Each record counts the writes that it was sent.")
    _show_proof(stage, {"google": google, "jamf": jamf})
    _disable_cart(stage, google)
    return move


def _connect(
    stage: Stage, name: str, devices: Sequence[str], platform: Platform
) -> SimulatedVendor:
    vendor = stage.fleet.vendors[kind := f"{SIMULATED}-{name}"] = SimulatedVendor.like(name)
    for number, serial in enumerate(devices):
        row = InventoryRow(
            serial,
            campus=SCHOOLS[number * len(SCHOOLS) // len(devices)],
            location=f"Room {101 + number // 30}",
            udid=serial,
            platform=platform,
            last_seen=datetime.now(UTC),
        )
        vendor.add(row)
    stage.scene(f"Sync a simulated {vendor.kind.title}.", f"connectors sync {name}")
    stage.admin.add_connector(
        name, kind=kind, key_env="NO_KEY", writes=["location"], sync_every="never"
    )
    stage.out.screen.say(f"{stage.admin.sync_connector(name).added:,} devices added.")
    return vendor


def _move_cart(stage: Stage, google: SimulatedVendor, jamf: SimulatedVendor) -> JobView:
    me, out, records = stage.me, stage.out, google.records | jamf.records
    stage.scene(
        f"Move a cart of 28 Chromebooks and 12 iPads to the {_ROOM}. Three records refuse the "
        "change at first.",
        f'set-location "{_ROOM}" --file cart.txt',
    )
    for serial in _REFUSED:
        records[serial].mood = Mood.ERROR
    move = run(me, out, me.submit(SetLocation(_ROOM), _CART))
    write_backs = [me.wait(each, timeout=PATIENCE) for each in move.write_backs]
    for each in write_backs:
        show_headline(out, each)
        show_troubles(me, out, each)
        out.screen.line()
    out.screen.say(f"{written(move, write_backs)}.", YELLOW)

    for serial in _REFUSED:
        records[serial].mood = Mood.WELL
    for each in write_backs:
        stage.scene(f"Retry what failed in {each.via}.", f"jobs retry {short(each.id)}")
        show_retry(out, me.retry(each.id))
        me.wait(each.id, timeout=PATIENCE)
    stage.moral(f"{written(move, write_backs_of(me, move))}.")
    return me.job(move.id)


def _show_proof(stage: Stage, vendors: Mapping[str, SimulatedVendor]) -> None:
    alike = Counter(
        (name, record.row.location, len(record.received))
        for name, vendor in vendors.items()
        for record in vendor.records.values()
        if record.received
    )
    rows = ((name, room, many, writes) for (name, room, writes), many in alike.items())
    stage.out.screen.table(("In", "Room", "Records", "Writes each"), rows, "  ")


def _disable_cart(stage: Stage, google: SimulatedVendor) -> None:
    me, out, operation = stage.me, stage.out, EnableLostMode(_MESSAGE)
    stage.scene(
        f"A cart of {len(_STOLEN)} Chromebooks is stolen. Disable them.",
        f'send enable-lost-mode --message "{_MESSAGE}" --file stolen.txt',
    )
    for warning in me.preview(operation, _STOLEN).warnings:
        out.screen.say(warning, YELLOW)
    show_headline(out, me.wait(me.submit(operation, _STOLEN).id, timeout=PATIENCE))
    disabled = {serial for serial, record in google.records.items() if record.ran[operation.name]}
    stage.moral(
        f"Google has disabled {len(disabled.intersection(_STOLEN))} of the stolen Chromebooks, "
        f"and {len(disabled.difference(_STOLEN)) or 'none'} of the others."
    )


def steps(job: JobView) -> dict[str, str]:
    return {
        "The move, with both its write-backs": f"jobs show {short(job.id)}",
        "The story of a Chromebook that failed at first": f"devices history {_REFUSED[0]}",
        "The connectors, and their health": "connectors list",
    }
