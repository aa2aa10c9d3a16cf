"""What the commands share that act on a list of devices at once, with no job."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from bulkjobs.application.inventory.views import DeviceView
from bulkjobs.application.paging import Selected
from bulkjobs.domain.text import counted
from bulkjobs.entrypoints.cli.framework import From
from bulkjobs.entrypoints.cli.output import Output
from bulkjobs.entrypoints.cli.reading import File, ListReader, Serials
from bulkjobs.entrypoints.cli.screen import DIM
from bulkjobs.entrypoints.cli.shared import DryRun, Out
from bulkjobs.entrypoints.cli.show.devices import DEVICES
from bulkjobs.entrypoints.cli.show.previews import NOTHING_CHANGED
from bulkjobs.entrypoints.cli.show.refusals import show_dropped

Row = TypeVar("Row")
Render = Callable[[Output, Selected[Row]], object]


@dataclass(frozen=True)
class _Selection:
    reader: ListReader
    out: Out
    serials: Serials = None
    file: File = None
    dry_run: DryRun = False

    def act(self, action: Callable[..., Selected[Row]], render: Render[Row], **more: Any) -> None:
        out, listed = self.out, self.reader.read(self.serials, self.file)
        out.warn(listed.remarks(out.word))
        with listed.naming_columns():
            done = action(listed.entries, dry_run=self.dry_run, **self.reader.options, **more)
        show_dropped(out.aside, done.dropped)
        view = {"items": done.items, "dropped": done.dropped, "dry_run": done.dry_run}
        out.show(view, lambda *_: render(out, done))
        if done.dry_run and not out.as_json:
            out.screen.say(NOTHING_CHANGED, DIM)


Selection = Annotated[_Selection, From(_Selection)]


def summary(verb: str, past: str, *, with_campus: bool = False) -> Render[DeviceView]:
    """A dry run lists the devices as they would be; the real thing counts them."""

    def render(out: Output, done: Selected[DeviceView]) -> None:
        if done.dry_run:
            out.table(done, DEVICES)
            out.screen.line()
        action = f"Would {verb}" if done.dry_run else past
        place = f" to {done.items[0].campus}" if with_campus else ""
        out.screen.say(f"{action} {counted(len(done.items), 'device')}{place}.")

    return render
