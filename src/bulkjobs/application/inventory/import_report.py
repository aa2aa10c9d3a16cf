"""What an import tells its caller."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from operator import attrgetter

from bulkjobs.application.inventory.import_batches import Batches
from bulkjobs.application.inventory.intake import Intake
from bulkjobs.application.inventory.views import ImportReport, TagClash
from bulkjobs.domain.access.grants import Grant
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.inventory.imports import Change
from bulkjobs.domain.inventory.merge import Merge
from bulkjobs.domain.inventory.rows import Skipped
from bulkjobs.domain.inventory.screening import Screened
from bulkjobs.domain.inventory.tags import tag_key


def report_of(merge: Merge, intake: Intake, batches: Batches, digest: str | None) -> ImportReport:
    """With a `digest`, of a dry run."""
    altered = sorted(batches.altered, key=attrgetter("serial"))
    added, changes = len(batches.added), batches.added + altered
    moves = [change for change in altered if change.field == FieldName.CAMPUS]
    is_news = changes or merge.newly_held or batches.updates or not intake.is_unattended
    return ImportReport(
        id=merge.terms.stamp.job_id if is_news and digest is None else None,
        source=merge.terms.source,
        dry_run=digest is not None,
        added=added,
        changed=len({change.serial for change in altered if change.field != FieldName.CAMPUS}),
        moved=len(moves),
        kept=merge.kept,
        disagreed=merge.disagreed,
        unchanged=merge.taken - added - len({change.serial for change in altered}),
        stale=merge.stale,
        skipped=_as_given(intake.screened, merge.skipped),
        left_out=intake.screened.left_out,
        new_campuses=_new_campuses(merge, changes),
        moves=moves,
        held_moves=merge.held,
        newly_held=merge.newly_held,
        changes=changes,
        tag_clashes=_tag_clashes(batches, merge.grant),
        confirmation=digest,
    )


def _as_given(screened: Screened, skipped: Sequence[Skipped]) -> list[Skipped]:
    """Rows are merged in the order of their serials, and a program's have no lines."""
    places = {row.serial: n for n, row in enumerate(screened.rows.values() if skipped else ())}
    in_order = sorted(skipped, key=lambda each: places[each.serial])
    return sorted(screened.skipped + in_order, key=lambda each: each.line or 0)


def _new_campuses(merge: Merge, changes: Sequence[Change]) -> list[str]:
    return sorted(filter(merge.campuses.is_new, {change.campus for change in changes}))


def _tag_clashes(batches: Batches, grant: Grant) -> list[TagClash]:
    """The tags that the import gives, and that then stand on several devices."""
    tags = batches.tags
    others = [each for each in batches.bearers.values() if each.serial not in tags]
    if not others and len(batches.uses) == len(tags):
        return []
    uses = batches.uses + Counter(tag_key(each.value(FieldName.ASSET_TAG)) for each in others)
    seen = {o.serial: o.value(FieldName.ASSET_TAG) for o in others if grant.sees(o.campus)}
    bearers = defaultdict(list)
    for serial, tag in chain(tags.items(), seen.items()):
        if uses[key := tag_key(tag)] > 1:
            bearers[key].append(serial)
    return [TagClash(tags[serials[0]], serials) for serials in bearers.values()]
