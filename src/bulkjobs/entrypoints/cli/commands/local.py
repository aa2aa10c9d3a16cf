"""The jobs that change only our own records."""

from typing import Annotated

from typer import Argument, Option

from bulkjobs.domain.operations.release_location import ReleaseLocation
from bulkjobs.domain.operations.set_asset_tag import SetAssetTag
from bulkjobs.domain.operations.set_location import SetLocation
from bulkjobs.entrypoints.cli.exits import Misuse
from bulkjobs.entrypoints.cli.framework import Commands
from bulkjobs.entrypoints.cli.submitting import File, Rows, Serials, Submitter

commands = Commands()


@commands.add("set-location")
def set_location(
    submitter: Submitter,
    location: Annotated[
        str | None, Argument(metavar="LOCATION", help="Left out with --clear or --rows.")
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
        first = [] if location is None else [location]
        submitter.submit(SetLocation(clear=True), [*first, *(serials or ())], file)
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
