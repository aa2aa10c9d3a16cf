"""The one way in for devices, whether from a file, a connector or a host application."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Unpack

from bulkjobs.application.context import Caller, Context, no_such
from bulkjobs.application.inventory.import_batches import Batches
from bulkjobs.application.inventory.import_log import ImportLog
from bulkjobs.application.inventory.import_report import report_of
from bulkjobs.application.inventory.intake import ImportOptions, Intake, begin_merge
from bulkjobs.application.inventory.views import ImportReport
from bulkjobs.application.outbox import post
from bulkjobs.application.remote.links import end_unlisted, link_listed, lister_of_file, void_now
from bulkjobs.application.write_backs import unsettled
from bulkjobs.domain.access.grants import Grant, Permission
from bulkjobs.domain.access.tenants import is_slug
from bulkjobs.domain.inventory.campuses import Campus
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.inventory.merge import Merge
from bulkjobs.domain.inventory.rows import InventoryRow, Skipped, cells_of
from bulkjobs.domain.inventory.serials import normalise
from bulkjobs.domain.inventory.sources import Source, SourceRecord
from bulkjobs.domain.jobs.confirmations import check_unchanged, digest_of
from bulkjobs.domain.notices import moves_held
from bulkjobs.domain.refusals import Code, Hint, Refusal, invalid
from bulkjobs.domain.remote.check_ins import Lister, is_anothers, speaks_of_link
from bulkjobs.domain.remote.links import NO_CONNECTOR
from bulkjobs.domain.text import listing
from bulkjobs.ports.storage import UnitOfWork

MAX_NEW_CAMPUSES = 5_000
# Rows whose devices are read together. With more, they would outlive the young garbage collections.
_AT_ONCE = 1_000
_COUNTS = ("added", "changed", "moved", "unchanged", "kept", "disagreed", "stale")


def import_devices(
    me: Caller, rows: Iterable[InventoryRow], **options: Unpack[ImportOptions]
) -> ImportReport:
    """Add and update devices, in one transaction. Local jobs wait for it, unharmed."""
    intake = Intake.of(rows, options)
    with me.acting(intake.gate, {Permission.INVENTORY}) as (uow, grant):
        return take_in(me.context, uow, grant, intake)


def take_in(context: Context, uow: UnitOfWork, grant: Grant, intake: Intake) -> ImportReport:
    """Merge the rows and, unless it is a dry run, commit."""
    options = intake.options
    connector, is_dry = options.get("connector"), options.get("dry_run", False)
    if connector is not None and not (is_slug(connector) and uow.connectors.get(connector)):
        raise no_such("connector", connector, "connectors")
    merge = begin_merge(uow, grant, intake)
    lister = _lister(context, uow, merge, intake)
    log = ImportLog(uow, merge.terms.stamp.job_id, grant.user, merge.terms.source)
    batches = Batches(uow, None if is_dry else log)
    linking = list(_take_rows(uow, merge, intake, lister, batches))
    of_movers, digest = batches.note(merge.moves), None
    if is_dry or options.get("confirm") is not None:
        rows, terms = intake.screened.rows, merge.terms
        udids = [(serial, rows[serial].udid) for serial in linking]
        added = [(each, cells_of(rows[each.serial])) for each in batches.added]
        digest = digest_of([terms.source, terms.fields, added, batches.altered, udids, connector])
        check_unchanged(digest, options.get("confirm"), "import")
    report = report_of(merge, intake, batches, digest if is_dry else None)
    _check_campuses(uow, merge, intake, report)
    if not is_dry:
        _store_the_rest_but_moves(uow, merge, report)
        voided = _store_links(uow, intake, lister, linking) if lister else set()
        if merge.moves or voided:
            # These bear on commands, which have gone on until now.
            uow.exclude_others()
            log.save(merge.moves, of_movers)
            void_now(context, uow, lister.connector if lister else NO_CONNECTOR, voided)
        if report.id:
            counts = {name: getattr(report, name) for name in _COUNTS}
            counts |= {"skipped": len(report.skipped), "held_moves": len(report.held_moves)}
            log.close(counts, options.get("file_name"), report.new_campuses)
        if report.newly_held:
            post(uow, moves_held(report.source, len(report.held_moves)))
        uow.commit()
    return report


def _lister(context: Context, uow: UnitOfWork, merge: Merge, intake: Intake) -> Lister | None:
    named = intake.options.get("connector")
    if named and intake.listed_at:
        return Lister(named, is_live=True)
    return lister_of_file(context, uow, named, merge.terms.source)


def _take_rows(
    uow: UnitOfWork, merge: Merge, intake: Intake, lister: Lister | None, batches: Batches
) -> Iterator[str]:
    """Yields the serials of the accepted rows that have news of a link."""
    rows, source = intake.screened.rows, merge.terms.source
    if FieldName.CAMPUS in merge.terms.fields:
        merge.campuses.learn(row.campus for row in rows.values())
    serials = iter(sorted(rows))  # as the indexes are, which are then read and grown in one pass
    has_ids, shared = any(row.udid for row in rows.values()), _shared_ids(rows.values())
    connector = lister.connector if lister else NO_CONNECTOR
    ours = unsettled(uow, source, intake.listed_at or uow.now) if source else {}
    while batch := {serial: rows[serial] for serial in islice(serials, _AT_ONCE)}:
        links = uow.links.get(connector, [row.udid for row in batch.values() if row.udid])
        for serial, row in list(batch.items()) if has_ids else ():
            if row.udid and (
                row.udid.lower() in shared or is_anothers(links.get(row.udid), serial)
            ):
                merge.skipped.append(Skipped(row.line, row.serial, "another device has this UDID"))
                del batch[serial]
        for serial in ours.keys() & batch.keys():
            batch[serial] = batch[serial].without(ours[serial])
        taken, said = _take_batch(uow, merge, batch, batches)
        repeats = {} if intake.listed_at or not has_ids else {s: r.udid for s, r in said.items()}
        active = uow.links.active(connector, repeats)
        for serial in taken:
            if speaks_of_link(batch[serial], repeats.get(serial), active.get(serial)):
                yield serial
    merge.hold_moves()
    batches.take_from(merge)


def _shared_ids(rows: Iterable[InventoryRow]) -> set[str]:
    uses = Counter(row.udid.lower() for row in rows if row.udid)
    return {udid for udid, many in uses.items() if many > 1}


def _take_batch(
    uow: UnitOfWork, merge: Merge, rows: Mapping[str, InventoryRow], batches: Batches
) -> tuple[list[str], dict[str, SourceRecord]]:
    """The serials that were accepted, and what their source had said before."""
    source = merge.terms.source
    settled = uow.devices.settled(rows, merge.terms.fields, led=bool(source))
    records = uow.source_records.of_devices(settled, source) if source else ()
    said = {record.serial: record for record in records}
    repeated = {
        serial
        for serial, values in settled.items()
        if merge.take_if_repeated(serial, rows[serial], values, said.get(serial))
    }
    known = uow.devices.get(settled.keys() - repeated)
    batches.take_from(merge)  # the last batch's, now that this one's reads need not wait for them
    taken = [
        serial
        for serial, row in rows.items()
        if serial in repeated or merge.take(serial, row, known.get(serial), said.get(serial))
    ]
    return taken, said


def _check_campuses(uow: UnitOfWork, merge: Merge, intake: Intake, report: ImportReport) -> None:
    if 0 < merge.homeless == len(intake.screened.rows):
        choices = [each.name for each in uow.campuses.all() if merge.grant.sees(each.name)]
        problem = f"The list names no campus. Choose one for its devices: {listing(choices)}."
        raise invalid(problem, Hint(option="campus"))
    if (new := len(report.new_campuses)) > MAX_NEW_CAMPUSES:
        raise Refusal(
            Code.TOO_LARGE,
            f"The list names {new:,} new campuses, and an import makes at most "
            f"{MAX_NEW_CAMPUSES:,}. Fold them into fewer.",
            Hint(option="campus_map"),
        )


def _store_the_rest_but_moves(uow: UnitOfWork, merge: Merge, report: ImportReport) -> None:
    source = merge.terms.source
    if source and not uow.sources.get(source):
        uow.sources.save(Source(source))
    uow.campuses.save(*map(Campus, report.new_campuses))
    uow.devices.mark_seen(merge.seen)
    if source:
        uow.source_records.mark_seen(source, merge.seen)


def _store_links(
    uow: UnitOfWork, intake: Intake, lister: Lister, serials: Iterable[str]
) -> set[str]:
    voided = link_listed(uow, ((each, intake.screened.rows[each]) for each in serials), lister)
    if lister.is_live:
        skipped = {normalise(each.serial) for each in intake.screened.skipped}
        end_unlisted(uow, lister.connector, intake.screened.rows.keys() | skipped)
    return voided
