"""The jobs that change only our own records."""

from dataclasses import replace
from typing import Annotated

from bulkjobs.domain.inventory.fields import FIELDS, JOB_FIELDS, FieldName, field_named
from bulkjobs.domain.operations.release_field import ReleaseField
from bulkjobs.domain.operations.release_location import ReleaseLocation
from bulkjobs.domain.operations.set_asset_tag import SetAssetTag
from bulkjobs.domain.operations.set_fields import SetFields
from bulkjobs.domain.operations.set_location import SetLocation
from bulkjobs.domain.refusals import Hint, invalid
from bulkjobs.entrypoints.cli.exits import Misuse
from bulkjobs.entrypoints.cli.framework import Group
from bulkjobs.entrypoints.cli.parameters import Argument, Option
from bulkjobs.entrypoints.cli.reading import File, Serials
from bulkjobs.entrypoints.cli.selecting import Selection, summary
from bulkjobs.entrypoints.cli.submitting import Rows, Submitter
from bulkjobs.entrypoints.files.lists import EVERY_FIELD

commands = Group()


_FIELDS = ", ".join(name.replace("_", "-") for name in JOB_FIELDS)


@commands.add("set")
def set_fields(
    submitter: Submitter,
    field: Annotated[str | None, Argument("FIELD", help=f"{_FIELDS}.")] = None,
    value: Annotated[str | None, Argument("VALUE", help="Left out with --clear or --rows.")] = None,
    serials: Serials = None,
    file: File = None,
    rows: Rows = None,
    clear: Annotated[bool, Option("--clear", help="Empty the field.")] = False,
) -> None:
    """Record a field of many devices, or several from a sheet. No later import overwrites them.

    With --rows it sets every field that the sheet has a column for, or only FIELD. A blank cell
    leaves that field alone.

    $ bulkjobs set status "In repair" C02X1 C02X2
    $ bulkjobs set assigned-to --clear --file leavers.csv --by either
    $ bulkjobs set --rows hand-out.xlsx --dry-run
    """
    if field == FieldName.CAMPUS:
        raise invalid("A campus is changed by moving the devices.", Hint("move_devices"))
    name = None if field is None else field_named(field, JOB_FIELDS).value
    if rows is not None:
        if value is not None or file is not None or clear:
            raise Misuse("--rows brings the serials and their values. Leave out the rest.")
        listed = submitter.reader.read(None, rows, name or EVERY_FIELD)
        if name:
            entries = [each._replace(value={name: each.text}) for each in listed.entries]
            listed = replace(listed, entries=entries)
        submitter.submit_list(SetFields(), listed)
    elif name and clear:
        submitter.submit(SetFields({name: None}), _with_first(value, serials), file)
    elif name and value is not None:
        submitter.submit(SetFields({name: value}), serials, file)
    else:
        raise Misuse("Give a FIELD with a VALUE or --clear, or give --rows.")


def _with_first(first: str | None, serials: list[str] | None) -> list[str]:
    """With --clear, the word in the place of the value is a serial too."""
    return ([] if first is None else [first]) + (serials or [])


@commands.add("release")
def release(
    field: Annotated[str, Argument("FIELD", help=f"{_FIELDS}, campus.")],
    selection: Selection,
    submitter: Submitter,
) -> None:
    """Hand a field back to the source that leads it, whose last word it takes.

    A campus is released at once, with no job.

    $ bulkjobs release asset-tag C02X1 C02X2
    $ bulkjobs release campus --file returned.txt --dry-run
    """
    name = field_named(field, tuple(name for name, spec in FIELDS.items() if spec.by_hand))
    if name is not FieldName.CAMPUS:
        submitter.submit(ReleaseField(name.value), selection.serials, selection.file)
    elif submitter.has_job_options:
        raise Misuse("A campus is released at once, with no job. Leave out a job's options.")
    else:
        render = summary("release the campus of", "Released the campus of")
        selection.act(submitter.me.release_campus, render)


@commands.add("set-location")
def set_location(
    submitter: Submitter,
    location: Annotated[
        str | None, Argument("LOCATION", help="Left out with --clear or --rows.")
    ] = None,
    serials: Serials = None,
    file: File = None,
    rows: Rows = None,
    clear: Annotated[bool, Option("--clear", help="Empty the location.")] = False,
) -> None:
    """Record where devices are. No later import overwrites it.

    The job is all or nothing: one serial that is not found refuses the list.

    $ bulkjobs set-location "Room 12" C02X1 C02X2
    $ bulkjobs set-location "Room 12" --file cart.xlsx --dry-run
    $ bulkjobs set-location --rows rooms.csv
    $ bulkjobs set-location --clear C02X1
    """
    if rows is not None:
        if location is not None or file is not None or clear:
            raise Misuse("--rows brings the serials and their locations. Leave out the rest.")
        submitter.submit(SetLocation(), file=rows)
    elif clear:
        submitter.submit(SetLocation(clear=True), _with_first(location, serials), file)
    elif location is None:
        raise Misuse("Give a LOCATION, or --rows for one per device, or --clear for none.")
    else:
        submitter.submit(SetLocation(location), serials, file)


@commands.add("release-location")
def release_location(submitter: Submitter, serials: Serials = None, file: File = None) -> None:
    """Hand locations back to the sync: each becomes the last imported value.

    $ bulkjobs release-location C02X1 C02X2
    """
    submitter.submit(ReleaseLocation(), serials, file)


@commands.add("set-asset-tag")
def set_asset_tag(
    rows: Annotated[str, Option(metavar="FILE", help="A serial and its tag on each row.")],
    submitter: Submitter,
) -> None:
    """Record an asset tag for each device. No later import overwrites it.

    $ bulkjobs set-asset-tag --rows tags.csv
    """
    submitter.submit(SetAssetTag(), file=rows)
