"""The devices that a job names. A job is all or nothing, so no doubtful row is left out."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from bulkjobs.domain.inventory.fields import JOB_FIELDS
from bulkjobs.domain.inventory.serials import Entry
from bulkjobs.domain.jobs.device_list import By, Matching
from bulkjobs.domain.refusals import Hint, Refusal, invalid
from bulkjobs.domain.text import counted, listing, quoted
from bulkjobs.entrypoints.files.grid import Grid, filled, first_cell, on_one_line
from bulkjobs.entrypoints.files.headers import HEADERS, Vocabulary
from bulkjobs.entrypoints.files.layout import Header, Layout, looks_like_serial
from bulkjobs.entrypoints.files.notes import Note, Wording, choose_column
from bulkjobs.entrypoints.files.pasted import bare_serials
from bulkjobs.entrypoints.files.source import check_rows
from bulkjobs.entrypoints.files.table import Table
from bulkjobs.entrypoints.files.vendors import MUT_CLEAR

EVERY_FIELD = "values"  # what `SetFields()` asks of each serial

_TAG = "asset_tag"
_CLEAR = "CLEAR! is Jamf MUT's word for emptying a field; clear it in a job of its own"
_TOO_WIDE = (
    "the row has more than two cells; put quotes around a cell that holds a separator, "
    "or add a header row"
)


@dataclass(frozen=True)
class DeviceList:
    entries: list[Entry]  # in order, with repeats and damaged ones, for the job to judge
    columns: Mapping[str, str] = field(default_factory=dict)  # the header of each field
    unread_columns: Sequence[str] = ()
    notes: Sequence[Note] = ()

    def remarks(self, word: Wording) -> list[str]:
        """All that a person should hear before the job runs."""
        remarks = [note.worded(word) for note in self.notes]
        if self.unread_columns:
            remarks.append(f"Columns not read: {listing(self.unread_columns)}.")
        return remarks

    @contextmanager
    def naming_columns(self) -> Iterator[None]:
        """Give each problem in a refusal the header of its column."""
        try:
            yield
        except Refusal as refusal:
            for problem in refusal.details.get("problems", ()):
                problem["column"] = self.columns.get(problem["field"]) if problem["line"] else None
            raise


def read_list(
    data: bytes | str,
    value: str | None = None,
    *,
    by: str = By.SERIAL,
    include_hidden: bool = False,
    columns: Mapping[str, str] = {},
    encoding: str | None = None,
    sheet: str | None = None,
) -> DeviceList:
    """The devices that a file shows, each with its cell of the field `value`.

    With `EVERY_FIELD`, each has a mapping of all its cells that a job can set, but for blank ones.
    """
    by = Matching.of(by).by
    if value not in (None, EVERY_FIELD, *HEADERS):
        raise invalid(f"There is no field {quoted(value or '')}. Use one of: {listing(HEADERS)}.")
    if by == value:
        raise invalid("Rows that set asset tags must name their devices by serial, not by tag.")
    setting = list(map(str, JOB_FIELDS)) if value == EVERY_FIELD else [value] if value else []
    layout = Layout(data, encoding, sheet)
    layout.vocabulary = Vocabulary(columns, setting, scans=by is By.EITHER)
    key = _TAG if by is By.ASSET_TAG else "serial"
    if value != _TAG and not layout.has(key) and layout.has(_TAG):
        if by is By.SERIAL:
            problem = f"{layout.no_column(key).message} Or name the devices by their asset tags."
            raise invalid(problem, Hint(option="by", value="asset-tag"), field=key)
        key = _TAG
    if key in setting:  # so `New Tag` is not what the devices are known by
        setting.remove(key)
        layout.vocabulary = Vocabulary(columns, setting)
    if header := layout.header(key):
        fields = _to_set(layout, header, setting)
        may_be_tag = by is By.EITHER and _TAG not in (key, value) and _TAG in header.fields
        grid, found = header.grid, _from_table(header, key, fields, value, may_be_tag=may_be_tag)
    else:
        grid = layout.bare_grid()
        if value == EVERY_FIELD or (value and not looks_like_serial(first_cell(grid))):
            raise layout.no_column(key)
        entries = _bare_pairs(grid, value) if value else bare_serials(grid)
        cells = (cell for entry in entries for cell in (entry.serial, entry.text or ""))
        found = DeviceList(entries, notes=grid.notes(cells))
    return _as_shown(found, grid, include_hidden) if grid.hidden_lines else found


def _to_set(layout: Layout, header: Header, setting: Sequence[str]) -> list[str]:
    """Those of the fields that the file has a column for, which must be at least one."""
    found = [name for name in setting if name in header.fields]
    headers = f"Its headers are: {listing(header.cells, 40)}."
    if setting and {"attempts", "error_code"} <= set(header.cells):
        # Its name and location are what each device has now, not what the job was to set.
        if not (found := [name for name in found if name in header.chosen]):
            problem = f"The file is a job's export. {headers} Choose the one to set."
            raise invalid(problem, choose_column(setting[0]), field=setting[0])
    elif len(setting) == 1 and not found:
        raise layout.no_column(setting[0], header.cells)
    elif setting and not found:
        raise invalid(
            f"The file has no column for any of: {listing(setting)}. {headers} "
            "Head a column with the name of its field, or choose it.",
            choose_column("FIELD"),
        )
    return found


def _from_table(
    header: Header, key: str, fields: Sequence[str], value: str | None, *, may_be_tag: bool
) -> DeviceList:
    """With `may_be_tag`, a row with no serial goes by its tag."""
    table = Table(header, key, [*fields, _TAG] if may_be_tag else fields)
    values = {name: next(table.columns(name)) for name in fields}
    used = {"serial": table.keys, **values}  # to a job, an entry's name is its serial, tag or not
    names = table.keys.cells
    if may_be_tag and not all(names):
        tags = used.setdefault(_TAG, next(table.columns(_TAG))).cells
        names = [serial or tag for serial, tag in zip(names, tags, strict=True)]
    may_clear = [name for name, column in values.items() if column.header != name]

    def entry(name: str, cells: dict[str, str], line: int | None, fault: str | None) -> Entry:
        return Entry(name, cells if value == EVERY_FIELD else cells.get(value or ""), line, fault)

    entries = [entry(row.serial, {}, row.line, row.cause) for row in table.ragged]
    for at, (name, line) in enumerate(zip(names, table.lines, strict=True)):
        cells = {field: cell for field, column in values.items() if (cell := column.cells[at])}
        if not table.keys.cells[at] and may_be_tag:
            cells.pop(_TAG, None)
        fault = _CLEAR if any(cells.get(field) == MUT_CLEAR for field in may_clear) else None
        blank = None if name else f"blank {key.replace('_', ' ')}"
        entries.append(entry(name, cells, line, blank or fault))
    return DeviceList(
        sorted(entries, key=lambda each: each.line or 0),
        columns={name: column.header for name, column in used.items()},
        unread_columns=table.unread(used.values()),
        notes=table.notes(used.values()),
    )


def _bare_pairs(grid: Grid, value: str) -> list[Entry]:
    margin = min(next(at for at, cell in enumerate(row) if cell.strip()) for _, row in grid.head)
    entries = []
    for line, row in filled(grid.rows()):
        cells = grid.trimmed(row)
        serial, text, *rest = [*cells[margin:], "", ""]
        if any(cells[:margin]) or any(rest):
            entries.append(Entry(serial, None, line, _TOO_WIDE))
        else:
            entries.append(Entry(serial, on_one_line([text])[0] or None, line))
    check_rows(len(entries))
    if not any(entry.value or entry.fault for entry in entries):
        raise invalid(
            f"The list gives no {value.replace('_', ' ')} for any device. "
            "Put one after each serial, with a comma or a tab between them."
        )
    return entries


def _as_shown(found: DeviceList, grid: Grid, include_hidden: bool) -> DeviceList:
    """Whoever filters a sheet to two rows means those two."""
    shown = [entry for entry in found.entries if entry.line not in grid.hidden_lines]
    if not (hidden := len(grid.hidden_lines & {entry.line for entry in found.entries})):
        return found
    hides = f"The sheet has {counted(hidden, 'hidden row')}"
    if include_hidden:
        return replace(found, notes=[Note(f"{hides}, which the list includes."), *found.notes])
    advice, hint = "To take them too, include hidden rows.", Hint(option="include_hidden")
    if not shown:
        raise invalid(f"{hides}, and shows no device. {advice}", hint)
    note = Note(f"{hides}, which the list leaves out. {advice}", hint)
    return replace(found, entries=shown, notes=[note, *found.notes])
