"""Each device's result in a job."""

from collections.abc import Iterator

from bulkjobs.application.jobs.views import RemoteTargetView, TargetView
from bulkjobs.domain.jobs.breakdown import Column
from bulkjobs.entrypoints.cli.output import Columns
from bulkjobs.entrypoints.cli.screen import YELLOW, Styled, text_of
from bulkjobs.entrypoints.cli.show.words import age, change, label, state
from bulkjobs.entrypoints.phrases import who_resolved


def _receipt(target: TargetView) -> Styled | None:
    if not isinstance(target, RemoteTargetView):
        return None
    if target.column == Column.NOT_NOW and target.receipt_at:
        return Styled(f"not now, for {age(target.receipt_at)}", YELLOW)
    return state(target.column)


def _outcome(target: TargetView) -> Iterator[str]:
    result = target.result or {}
    if resolved := target.resolved:
        note = f": “{resolved.note}”" if resolved.note else "."
        yield f"{who_resolved(resolved)} ({text_of(resolved.at)}){note}"
    elif target.error:
        yield target.error.message
        if target.next_attempt_at:
            yield f"Next attempt: {text_of(target.next_attempt_at)}."
    elif "values" in result:
        yield f"{text_of(result['values'])} (as of {result['as_of']})"
    elif "changes" in result:
        changes = result["changes"].items()
        parts = [
            f"{label(name)}: {change(each['before'], each['after'])}" for name, each in changes
        ]
        parts += (f"{label(name)}: left to a later job" for name in result.get("superseded", ()))
        yield "; ".join(parts)
    elif "after" in result:
        yield change(result["before"], result["after"])
    yield from target.warnings


TARGETS: Columns[TargetView] = {
    "Serial": lambda target: target.serial,
    "Name": lambda target: target.name,
    "Campus": lambda target: target.campus,
    "Location": lambda target: target.location,
    "Status": lambda target: state(target.status),
    "Attempts": lambda target: target.attempts,
    "Receipt": _receipt,
    "Result": lambda target: " ".join(_outcome(target)),
}
TROUBLES = {
    title: cell for title, cell in TARGETS.items() if title not in ("Name", "Campus", "Location")
}
