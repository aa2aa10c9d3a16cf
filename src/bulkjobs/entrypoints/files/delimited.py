"""CSV, TSV and pasted text, decoded as they are read."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import filterfalse, islice

from bulkjobs.domain.inventory.rows import MAX_ROWS
from bulkjobs.domain.refusals import Hint, invalid
from bulkjobs.domain.text import quoted
from bulkjobs.entrypoints.files.grid import HEAD_ROWS, Grid, Row, check_height, filled
from bulkjobs.entrypoints.files.guard import unguard_all
from bulkjobs.entrypoints.files.notes import Note
from bulkjobs.entrypoints.files.source import too_large

MAX_LINES = 2_000_000  # Excel can pad a CSV with empty rows, to the 1,048,576 of a sheet
MAX_ROW_CHARACTERS = 1_000_000

_DELIMITERS = ",;\t|"
# No detector tells Mac Roman from Windows-1252 reliably, so that one has to be named.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
# Asset systems often hand out an HTML table, or Excel 2003's XML, under the name of a workbook.
_MARKUP = re.compile(r"\s*(<(\?xml|!doctype|html|head|meta|style|table)\b|{\\rtf)", re.IGNORECASE)
_SEP_LINE = re.compile(r'"?sep=([,;\t|:^~])"?[,;\t ]*(?:[\r\n]|$)', re.IGNORECASE)


def split_text(data: bytes, encoding: str | None) -> list["Delimited"]:
    """The text under each delimiter that it may use. Its header then shows which is right."""
    encoding = encoding or _detect(data)
    with _decoded(data, encoding) as stream:
        sample = stream.read(MAX_ROW_CHARACTERS)
    if _MARKUP.match(sample):
        raise invalid(
            "The file is a web page, XML or rich text, whatever its name says. "
            "Open it in a spreadsheet, and save it as XLSX or CSV."
        )
    if stated := _SEP_LINE.match(sample):
        return [Delimited(data, encoding, sample, stated[1], skip=1)]
    present = sorted(filter(sample.__contains__, _DELIMITERS), key=sample.index)
    return [Delimited(data, encoding, sample, delimiter) for delimiter in present or ","]


class Delimited(Grid):
    def __init__(
        self, data: bytes, encoding: str, sample: str, delimiter: str, *, skip: int = 0
    ) -> None:
        self.hidden_lines = self.hidden_columns = frozenset()
        self.banners = {}
        self._data = data
        self._encoding = encoding
        self._sample = sample
        self._delimiter = delimiter
        self._skip = skip
        self._height = max(data.count(b"\n"), data.count(b"\r"))
        if self._height > MAX_LINES:
            raise too_large(f"The file has {self._height:,} lines; the limit is {MAX_ROWS:,} rows.")

    @cached_property
    def head(self) -> list[Row]:
        return list(islice(filled(self._sampled()), HEAD_ROWS))

    def rows(self) -> Iterator[Row]:
        if self._height > MAX_ROWS + HEAD_ROWS:
            check_height(self._parsed())
        return self._parsed()

    @property
    def is_unicode(self) -> bool:
        # Pure ASCII may be all that a lossy save left.
        is_utf = codecs.lookup(self._encoding).name.startswith("utf")
        return is_utf and not self._data.isascii()

    def notes(self, cells: Iterable[str]) -> list[Note]:
        name = codecs.lookup(self._encoding).name
        if name.startswith(("utf", "ascii")):
            return []
        example = next(filterfalse(str.isascii, cells), None)
        text = (
            f"The file is not Unicode. It was read as {name.replace('cp125', 'Windows-125')}"
            + (f", which gives {quoted(example)}" if example else "")
            + ". If that is wrong, name its encoding, such as mac-roman."
        )
        return [Note(text, Hint(option="encoding"))]

    def trimmed(self, cells: Iterable[str]) -> list[str]:
        return unguard_all(super().trimmed(cells))

    def lines(self) -> Iterator[tuple[int, str]]:
        """The numbered lines, for text that is no table."""
        with _decoded(self._data, self._encoding) as stream:
            yield from islice(enumerate(stream, 1), self._skip, None)

    def _sampled(self) -> Iterator[Row]:
        lines = io.StringIO(self._sample, newline="").readlines()
        reader = csv.reader(lines[self._skip :], delimiter=self._delimiter, skipinitialspace=True)
        line = self._skip + 1
        try:
            for cells in reader:
                yield line, cells
                line = self._skip + reader.line_num + 1
        except csv.Error:
            # Too long for a cell, but the delimiter may be the wrong one, or the text no table.
            yield line, [lines[line - 1].strip()[:200]]

    def _parsed(self) -> Iterator[Row]:
        line = self._skip + 1
        taken: list[str] = []  # the lines of the row being parsed

        def feed(stream: io.TextIOWrapper) -> Iterator[str]:
            size = 0
            while text := stream.readline(MAX_ROW_CHARACTERS + 1):
                size = size + len(text) if taken else len(text)
                if size > MAX_ROW_CHARACTERS:
                    raise csv.Error
                taken.append(text)
                yield text

        with _decoded(self._data, self._encoding) as stream:
            if self._skip:
                stream.readline()
            try:
                reader = csv.reader(feed(stream), delimiter=self._delimiter, skipinitialspace=True)
                for cells in reader:
                    if len(taken) > 1:
                        self._check_quotes(taken, line)
                    yield line, cells
                    line += len(taken)
                    taken.clear()
            except csv.Error:
                raise too_large(
                    f"Line {line:,} starts a cell of more than {csv.field_size_limit():,} "
                    f"characters, or a row of more than {MAX_ROW_CHARACTERS:,}.",
                    "Shorten it, or look there for a quote that is never closed.",
                ) from None

    def _check_quotes(self, lines: list[str], line: int) -> None:
        # A stray quote is harmless within its line; across lines it swallows other devices.
        try:
            list(csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            raise invalid(
                f"Line {line:,} opens a quote that is not properly closed, which would hide the "
                "rows after it. Close the quote or remove it.",
                line=line,
            ) from None


def _detect(data: bytes) -> str:
    import chardet

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) or 1)
    return found["encoding"] or "utf-8"  # one escape code makes a short list look binary


@contextmanager
def _decoded(data: bytes, encoding: str) -> Iterator[io.TextIOWrapper]:
    try:
        stream = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
    except (LookupError, ValueError):
        raise invalid(
            f"There is no text encoding {quoted(encoding)}. Try utf-8, utf-16, cp1252 or mac-roman."
        ) from None
    try:
        if stream.read(1) != "\ufeff":
            stream.seek(0)
        yield stream
    except UnicodeError:
        raise invalid(
            f"The file is neither a workbook nor text in {quoted(encoding)}. "
            "Save it as CSV or XLSX, or name its encoding, such as mac-roman.",
            Hint(option="encoding"),
        ) from None
