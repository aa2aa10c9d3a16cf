"""Why a job has stalled."""

from dataclasses import replace

from bulkjobs.application.context import Caller
from bulkjobs.application.jobs.find_job import find_job
from bulkjobs.application.jobs.read_jobs import connectors_of, groups_of, late_runs_of
from bulkjobs.application.jobs.retry_decisions import retry_decisions
from bulkjobs.application.jobs.views import Diagnosis
from bulkjobs.domain.jobs.targets import FAILED
from bulkjobs.domain.remote.diagnosis import Symptoms


def diagnose(me: Caller, job_id: str) -> Diagnosis:
    """Most basic cause first, and what to do next. It advises a retry only where one would work."""
    with me.reading() as (uow, grant):
        job = find_job(uow, job_id, grant)
        failed = uow.targets.page(job.id, {FAILED}, grant.campuses) if job.tally.failed else []
        findings = Symptoms(
            job=job,
            groups=groups_of(uow, grant, job),
            failures=retry_decisions(me.context, uow, grant, job, failed),
            late_runs=late_runs_of(uow, grant, job),
            connectors=[
                replace(each, health=each.health.as_seen_from(grant.campuses))
                for each in connectors_of(uow, job)
            ],
            kinds=me.context.gateways.kinds,
            now=uow.now,
        ).findings()
    idle = "It is under way." if job.tally.unfinished else "Nothing needs doing."
    return Diagnosis(findings, findings[0].advice if findings else idle)
