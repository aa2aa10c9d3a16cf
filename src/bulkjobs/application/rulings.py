"""What a retry would do to some targets, which is also what makes one `retryable`."""

from collections.abc import Sequence, Set

from bulkjobs.application.context import Context
from bulkjobs.application.lookups import authority_of, conflicts_of, database_of, routes_of
from bulkjobs.application.read_jobs import seen_since
from bulkjobs.domain.access import Grant
from bulkjobs.domain.jobs import Job
from bulkjobs.domain.retrying import Remedy, RetryRules, Ruling, is_of_concern, nothing
from bulkjobs.domain.targets import Target
from bulkjobs.ports.storage import UnitOfWork


def rulings(
    context: Context,
    uow: UnitOfWork,
    grant: Grant,
    job: Job,
    targets: Sequence[Target],
    named: Set[str] | None = None,
) -> list[tuple[Target, Ruling]]:
    """For each target that was named, has not succeeded, or waits for its device."""
    operation = context.operations.restore(job.operation, job.input)
    is_restored = job.remote and job.course.database != database_of(uow)
    rules = RetryRules(job, operation, authority_of(uow, job, operation, grant), is_restored)
    targets = [
        each for each in targets if is_of_concern(each.state) or each.serial in (named or ())
    ]
    seen = seen_lately(uow, targets)
    ruled = {
        target.serial: nothing("Its serial was not named.")
        if named and target.serial not in named
        else rules.rule(target, named=bool(named), offline=target.serial not in seen)
        for target in targets
    }
    if eligible := [serial for serial, ruling in ruled.items() if ruling.remedy is Remedy.ATTEMPT]:
        for serial, route in routes_of(context, uow, operation, eligible).items():
            if isinstance(route, str):
                ruled[serial] = nothing(f"The command cannot be sent: {route}.")
        for serial, reason in conflicts_of(uow, job, operation, eligible).items():
            ruled[serial] = nothing(reason)
    return [(target, ruled[target.serial]) for target in targets]


def seen_lately(uow: UnitOfWork, targets: Sequence[Target]) -> set[str]:
    """Of the devices that have yet to answer, those with a recent heartbeat."""
    since = seen_since(uow)
    waiting = uow.devices.get([target.serial for target in targets if target.state.awaits_device])
    return {
        serial for serial, each in waiting.items() if each.last_seen and each.last_seen >= since
    }
