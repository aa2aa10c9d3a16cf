"""A change as it stands in its form. The browser holds it between steps, so no server has to."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self
from urllib.parse import urlencode

from pydantic import TypeAdapter

from bulkjobs.application.app import App
from bulkjobs.application.jobs.planning import Options
from bulkjobs.domain.inventory.serials import Entry
from bulkjobs.domain.jobs.device_list import By
from bulkjobs.domain.operations.base import Operation
from bulkjobs.domain.refusals import Code, Refusal, invalid
from bulkjobs.entrypoints.assignments import columns_in
from bulkjobs.entrypoints.console.form_values import carried, local_time, number, whole_number
from bulkjobs.entrypoints.console.hints import control_for
from bulkjobs.entrypoints.console.list_box import ListBox, Upload
from bulkjobs.entrypoints.console.tasks import Choice, Given, Input, Task
from bulkjobs.entrypoints.console.visit import Visit, own_id
from bulkjobs.entrypoints.guardrails import percentage, wave_sizes

_GUARDRAILS = ("not_before", "deadline", "waves", "stop_at")
_FILE_OPTIONS = ("include_hidden", "file_columns", "file_sheet", "file_encoding")
_READING = ("by", *_FILE_OPTIONS)
_LIST = ("list", "upload", "read_as")
_COMMON = ("draft", "choice", *_LIST, "again", "via", "zone", *_GUARDRAILS, *_READING)
_UPLOAD = TypeAdapter(Upload)


@dataclass
class Draft:
    task: Task
    typed: dict[str, str]

    @classmethod
    def of(cls, visit: Visit, key: str, given: Mapping[str, object]) -> Self:
        if (task := visit.tasks.get(key)) is None:
            raise Refusal(Code.FORBIDDEN, "You lack the permission. Ask your administrator.")
        names = (*_COMMON, *(each.control for each in task.inputs))
        typed = {name: text if isinstance(text := given.get(name), str) else "" for name in names}
        return cls(task, typed | {"draft": own_id(typed["draft"])})

    @property
    def id(self) -> str:
        """Under which the browser's tab keeps it."""
        return self.typed["draft"]

    @property
    def address(self) -> str:
        return f"/new/{self.task.key}?draft={self.id}"

    @property
    def choice(self) -> Choice:
        chosen = (each for each in self.task.choices if each.key == self.typed["choice"])
        return next(chosen, self.task.choices[0])

    @property
    def by(self) -> str:
        return self.typed["by"] or By.EITHER

    @cached_property
    def box(self) -> ListBox:
        """Read it only once the choice is made, since that decides how its text is read."""
        needed, offered = self.choice.per_row, self.task.rows and self.task.rows.per_row
        remembered, self.typed["upload"] = self.typed["upload"], ""
        upload = carried(_UPLOAD, remembered or "{}")
        return ListBox(self.typed["list"], self.by, needed or offered, bool(needed), upload)

    @property
    def fields(self) -> dict[str, str]:
        """All that the next page must send back."""
        upload = self.box.upload
        remembered = _UPLOAD.dump_json(upload).decode() if upload.rows else ""
        return self.typed | {"list": self.box.text, "upload": remembered}

    @property
    def is_complete(self) -> bool:
        """Whether its choice has every input that it needs."""
        return all(self.typed[each.control].strip() for each in self.choice.inputs if each.required)

    @property
    def has_guardrails(self) -> bool:
        return any(self.typed[name] for name in _GUARDRAILS)

    @property
    def has_reading_options(self) -> bool:
        return any(self.typed[name] for name in _READING)

    def entries(self) -> list[Entry]:
        entries = self.box.entries()
        return entries if self.choice.per_row else [each._replace(value=None) for each in entries]

    def unused_rows(self) -> Choice | None:
        """The choice that would use the values in the list, where the present one does not."""
        is_unused = not self.choice.per_row and any(each.value for each in self.box.entries())
        return self.task.rows if is_unused else None

    def given(self) -> Given:
        if self.typed["choice"] not in ("", self.choice.key):
            raise invalid("That action is not open to you. Choose another.")
        return {
            each.name: _value_of(each, text)
            for each in self.choice.inputs
            if (text := self.typed[each.control].strip()) or each.required
        }

    def operation(self, app: App) -> Operation:
        assert self.choice.kind
        return app.operation(self.choice.kind.name, self.choice.as_input(self.given()))

    def options(self) -> Options:
        typed = self.typed
        return Options(
            by=self.by,
            again=bool(typed["again"]) and self.choice.can_repeat,
            via=typed["via"] or None if self.choice.command else None,
            not_before=local_time(typed["not_before"], typed["zone"]),
            deadline=local_time(typed["deadline"], typed["zone"]),
            waves=wave_sizes(typed["waves"]),
            stop_at=percentage(typed["stop_at"]) if typed["stop_at"].strip() else None,
        )

    def take_file(self, visit: Visit) -> None:
        """It replaces the list, unless the form says to add it."""
        read_as = urlencode({n: text for n in _FILE_OPTIONS if (text := self.typed[n].strip())})
        if file := visit.upload("file"):
            self.box.load(
                *file,
                partial(control_for, "compose"),
                adding=bool(visit.text("adding")),
                include_hidden=bool(self.typed["include_hidden"]),
                columns=columns_in(self.typed["file_columns"].splitlines()),
                sheet=self.typed["file_sheet"].strip() or None,
                encoding=self.typed["file_encoding"].strip() or None,
            )
        elif read_as != self.typed["read_as"] and self.box.is_from_file():
            raise invalid(
                "What you changed under “How to read the list” applies as a file is read. "
                "Choose the file again, or change it back."
            )
        elif read_as and not self.box.is_from_file():
            raise invalid(
                "Columns, sheet, encoding and hidden rows apply only to a file. "
                "Choose one, or clear them under “How to read the list”."
            )
        self.typed["read_as"] = read_as


def _value_of(field: Input, text: str) -> object:
    if field.type is bool:
        return text not in ("", "No")
    if field.type is float:
        return number(text, field.name)
    return whole_number(text, field.name, signed=True) if field.type is int else text
