"""NanoMDM posts each receipt once, so one that a server has answered must be in the tables."""

from collections.abc import Iterator

from tests.faults.checker.evidence import Tables, Violation, Witness

# What each may have become, since a stronger answer replaces a weaker.
_RECORDED_AS = {
    "NotNow": ("not_now", "error", "format_error", "acknowledged"),
    "Error": ("error", "format_error", "acknowledged"),
    "CommandFormatError": ("format_error", "acknowledged"),
    "Acknowledged": ("acknowledged",),
}


def taken_receipts_are_kept(tables: Tables, witness: Witness) -> Iterator[Violation]:
    for command_id, status in witness.receipts:
        command = tables.commands.get(command_id)
        if not (target := command and tables.targets.get((command.job_id, command.serial))):
            continue  # its device was deleted, or it only shielded another command
        has_run = status == "Acknowledged" and not command.question
        if command.answer not in _RECORDED_AS[status] or (has_run and target.status != "succeeded"):
            yield Violation("nothing accepted is lost", f"the receipt for {command_id} is gone")
