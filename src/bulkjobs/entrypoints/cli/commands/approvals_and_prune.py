"""Oversight: approvals and retention."""

from bulkjobs.application.jobs.prune import Pruned
from bulkjobs.application.jobs.views import ApprovalView
from bulkjobs.domain.text import counted, listing
from bulkjobs.entrypoints.cli.framework import Group
from bulkjobs.entrypoints.cli.output import Columns
from bulkjobs.entrypoints.cli.shared import DryRun, Installation, JobId, Me, Out, Tenant
from bulkjobs.entrypoints.cli.show.jobs import JOBS, show_summary

commands = Group()
approvals = commands.add_group("approvals")

_REQUESTS: Columns[ApprovalView] = {
    **{title: JOBS[title] for title in ("Job", "Created", "Operation")},
    "By": lambda request: request.creator,
    "Devices": lambda request: len(request.serials),
    "Serials": lambda request: listing(request.serials, 50),
}


@approvals.add("list")
def list_approvals(me: Me, out: Out) -> None:
    """List the jobs that wait for your approval.

    $ bulkjobs approvals list --as principal
    """
    out.items(me.approvals(), _REQUESTS, "Nothing waits for your approval.")


@approvals.add("approve")
def approve(job_id: JobId, me: Me, out: Out) -> None:
    """Let another person's job go ahead.

    A worker then runs it, and so does its creator's `jobs wait`.

    $ bulkjobs approvals approve 3f2a --as principal
    """
    out.show(me.approve(job_id), show_summary)


@approvals.add("reject")
def reject(job_id: JobId, me: Me, out: Out) -> None:
    """Cancel a job that waits for your approval.

    $ bulkjobs approvals reject 3f2a --as principal
    """
    out.show(me.reject(job_id), show_summary)


@commands.add("prune")
def prune(app: Installation, out: Out, dry_run: DryRun = False, tenant: Tenant = None) -> None:
    """Remove the finished jobs that are older than their tenant's retention_days.

    It covers every tenant unless one is named. The audit trail stays, and so does a remote job
    until its devices are retired.

    $ bulkjobs prune --dry-run
    """
    slugs = [each.slug for each in app.tenants()] if tenant is None else [tenant]
    columns: Columns[Pruned] = {
        "Tenant": lambda each: each.tenant,
        "Retention": lambda each: (
            counted(each.retention_days, "day") if each.retention_days else "not set"
        ),
        "Jobs to remove" if dry_run else "Jobs removed": lambda each: each.removed,
        "Kept as evidence": lambda each: each.kept,
    }
    out.items([app.admin(slug).prune(dry_run=dry_run) for slug in slugs], columns)
