"""A command's answer: one JSON document for a script, or lines and tables for a person."""

import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping
from tempfile import SpooledTemporaryFile
from typing import Any, TypeVar

from bulkjobs.domain.refusals import Hint
from bulkjobs.entrypoints.cli.hints import program, selectors, word_hint
from bulkjobs.entrypoints.cli.screen import BOLD, CYAN, DIM, YELLOW, Screen, Styled
from bulkjobs.entrypoints.files.notes import Note, Wording
from bulkjobs.entrypoints.serialiser import dumps

View = TypeVar("View")
Columns = Mapping[str, Callable[[View], object]]

_DRAFT_IN_MEMORY = 1 << 20
_PASSWORD = re.compile(
    r"""(postgres[\w+]*://[^:/@\s]*:)\S+(?=[@…])|(\bpassword=)[^\s&"\\]+""", re.IGNORECASE
)


class Output:
    """`ctx` is that of the running command, whose records a suggested command must reach too."""

    def __init__(self, as_json: bool, ctx: Any = None) -> None:
        self.as_json, self._ctx = as_json, ctx
        self.selectors = [without_passwords(s) for pair in selectors(ctx).items() for s in pair]
        self.aside = Screen(sys.stderr)
        self.screen = self.aside if as_json else Screen(sys.stdout)

    def show(self, view: View, render: Callable[["Output", View], object]) -> None:
        if self.as_json:
            print(dumps(view, self.word, indent=2 if sys.stdout.isatty() else None), flush=True)
        else:
            render(self, view)

    def done(self, view: object, message: str) -> None:
        self.show(view, lambda *_: self.screen.say(message))

    def items(self, items: Iterable[View], columns: Columns[View], if_none: str = "None.") -> None:
        if self.as_json:
            _print_items(items, self.word)
        elif not self.table(items, columns):
            self.aside.say(if_none)

    def table(self, items: Iterable[View], columns: Columns[View], indent: str = "") -> int:
        rows = ([cell(item) for cell in columns.values()] for item in items)
        return self.screen.table(list(columns), rows, indent)

    def record(self, item: View, columns: Columns[View]) -> None:
        """One row of a table, as facts under its first cell."""

        def render(*_: object) -> None:
            (_title, name), *facts = ((title, cell(item)) for title, cell in columns.items())
            self.screen.line(Styled(name, BOLD))
            self.screen.facts(dict(facts))

        self.show(item, render)

    def warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self.aside.say(warning, YELLOW)

    def command(self, words: str) -> str:
        """A command line that can be pasted as it is."""
        selectors = list(map(shlex.quote, self.selectors))
        # After `--` they would be taken for arguments.
        parts = [*selectors, words] if " -- " in words else [words, *selectors]
        return " ".join([program(), *parts])

    def word(self, hint: Hint) -> str | None:
        words = word_hint(self._ctx, hint)
        return words and without_passwords(words)

    def hinted(self, text: str, hint: Hint | None) -> str:
        return Note(text, hint).worded(self.word)

    def suggest(self, steps: Mapping[str, str], title: str = "Next") -> None:
        """Commands to go on with, by what each is for."""
        if steps:
            self.screen.line()
            self.screen.line(f"{title}:")
        for purpose, words in steps.items():
            self.screen.line(" ", Styled(f"# {purpose}", DIM))
            self.screen.line(" ", Styled(self.command(words), CYAN))


def _print_items(items: Iterable[object], word: Wording) -> None:
    """In constant memory. Drafted first, so that a refusal half-way is the only document."""
    indent, gap = (2, "\n") if sys.stdout.isatty() else (None, "")
    with SpooledTemporaryFile(_DRAFT_IN_MEMORY, "w+") as draft:
        draft.write('{"items":[')
        for at, item in enumerate(items):
            draft.write(("," if at else "") + gap + dumps(item, word, indent))
        draft.write("]}\n")
        draft.seek(0)
        shutil.copyfileobj(draft, sys.stdout)
    sys.stdout.flush()


def without_passwords(text: str) -> str:
    """A database URL can land anywhere, such as in the place of a forgotten argument."""
    return _PASSWORD.sub(r"\1\2***", text)
