"""What needs the user's attention."""

from datetime import UTC, datetime, timedelta

from starlette.responses import Response

from bulkjobs.application.jobs.views import JobView
from bulkjobs.domain.access.grants import Permission
from bulkjobs.domain.jobs.job import Hold
from bulkjobs.entrypoints.console.gate import Pages
from bulkjobs.entrypoints.console.visit import PAGE_ROWS, Visit

pages = Pages()

_LATEST_JOBS = 30
_NEWS_FOR = timedelta(days=7)


@pages.get("/")
def home(visit: Visit) -> Response:
    me, may = visit.me, visit.may
    jobs = me.jobs(limit=_LATEST_JOBS).items
    everybodys = me.jobs(all=True, limit=_LATEST_JOBS).items if may(Permission.SUPERVISE) else []
    others = [job for job in everybodys if job.creator != me.user]
    troubled = list(filter(_needs_attention, [*jobs, *others]))
    return visit.show(
        "home",
        troubled=troubled,
        under_way=[job for job in jobs if not job.finished_at and job not in troubled],
        uncertain=me.uncertain(limit=PAGE_ROWS) if may(Permission.COMMAND) else [],
        approvals=me.approvals().items if may(Permission.APPROVE) else [],
        held_moves=me.held_moves(limit=PAGE_ROWS).items if may(Permission.INVENTORY) else [],
        connectors=me.connector_states(),
        has_devices=bool(me.devices(limit=1).items),
        has_jobs=bool(jobs),
        most=PAGE_ROWS,
    )


def _needs_attention(job: JobView) -> bool:
    if job.hold is Hold.PAUSED:
        return True
    is_news = not job.finished_at or job.finished_at > datetime.now(UTC) - _NEWS_FOR
    is_given_up = job.undone_by or (job.cancel and job.cancel.by == job.creator)
    return bool(is_news and not is_given_up and (job.counts.failed or job.cancel or job.warnings))
