"""Where the table starts in a file that a person made, and which decimal mark it uses."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from csom._data.files import _spelling
from csom._data.files._base import Options, TableError, TableFile

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from pyarrow import RecordBatch

_MOST_HEAD_RECORDS, _FEWEST_HEAD_RECORDS = 200, 10
_ENOUGH_HEAD_CELLS = 20_000
_DECISIVE_VOTES = 1000  # for one decimal mark
_FEWEST_TOTALLED_ROWS = 4


class Record(NamedTuple):
    """The cells of one row, and the lines that it takes up, counted from 1."""

    line: int
    last_line: int
    cells: list[str]


class Layout(NamedTuple):
    """The column names, or else their number, and how many lines come before the data."""

    headings: list[str] | int
    lines_above: int


class HandMadeTable(TableFile):
    """A table that a person may have laid out: text, or a sheet of a workbook."""

    def __init__(self, path: str, options: Options, records: Iterable[Record]) -> None:
        head = _head(record for record in records if record.line > options.skip)
        layout = _find_layout(head, options)
        super().__init__(path, options, layout.headings)
        self.lines_above = layout.lines_above
        body = [record for record in head if record.line > self.lines_above]
        self.decimal = options.decimal or _find_decimal(body, self.delimiter, options)

    def _describe_layout(self) -> str:
        header = f"names in line {self.lines_above}" if self.has_header else "no header"
        return header + (", decimal commas" if self.decimal == "," else "")

    def _converted(
        self, batches: Iterator[RecordBatch], places: Sequence[int]
    ) -> Iterator[tuple[RecordBatch, NDArray[Any]]]:
        """Also refuse a last row of totals, which would distort the scaling and the map."""
        total, n_rows = np.zeros(len(places)), 0
        for batch, rows in super()._converted(batches, places):
            with np.errstate(over="ignore", invalid="ignore"):
                sums = np.einsum("ij->j", rows)
                total += sums if np.isfinite(sums).all() else np.nansum(rows, axis=0)
            n_rows += len(rows)
            yield batch, rows
        last = rows[-1]
        stands_out = (np.abs(last) > np.abs(np.nan_to_num(rows[:-1])).max(axis=0, initial=0)).any()
        is_half = np.isclose(total / 2, last, rtol=1e-6, atol=0) | np.isnan(last)
        if n_rows > _FEWEST_TOTALLED_ROWS and stands_out and (is_half & ~np.isinf(last)).all():
            raise TableError(
                f"{self.label}, {self.locate(n_rows - 1)}: this is a row of totals, the sum of "
                "all rows above it. Delete it."
            )


def ragged(label: str, record: Record, width: int) -> TableError:
    """Return the error for a row with the wrong number of cells."""
    return TableError(
        f"{label}, line {record.line}: {len(record.cells)} field(s) where the table has {width}, "
        f"starting with {record.cells[0]!r:.40}. Mend or delete the line, or check --delimiter "
        "and --skip."
    )


def _head(records: Iterable[Record]) -> list[Record]:
    """Return the records by which the layout is judged: fewer of them if they are wide."""
    head, n_cells = [], 0
    for record in islice(records, _MOST_HEAD_RECORDS):
        head.append(record)
        n_cells += len(record.cells) - record.cells.count("")
        if n_cells > _ENOUGH_HEAD_CELLS and len(head) >= _FEWEST_HEAD_RECORDS:
            break
    return head


def _find_layout(head: Sequence[Record], options: Options) -> Layout:
    """Take the first well-filled row, which is a header if it has words above numbers."""
    head = [record for record in head if any(map(str.strip, record.cells))]
    if not head:
        raise TableError(f"{options.label} is empty.")
    if options.header is not None:
        if options.header:
            return Layout(head[0].cells, head[0].last_line)
        return Layout(len(head[0].cells), head[0].line - 1)
    width = Counter(len(record.cells) for record in reversed(head)).most_common(1)[0][0]
    fitting = [record for record in head if len(record.cells) == width]
    rows = [record.cells for record in fitting]

    def filled(cells: Iterable[str]) -> Iterator[str]:
        """Yield the cells with the gaps made empty; lazily, as the first few usually decide."""
        return ("" if _spelling.is_gap(c, options.na) else c for c in map(str.strip, cells))

    n_used = sum(any(filled(column)) for column in zip(*rows, strict=True))
    # A title fills few cells. A header fills most, or all but that above a frame's index.
    is_full = (all(filled(row[1:])) or 2 * sum(map(bool, filled(row))) > n_used for row in rows)
    top = next((place for place, full in enumerate(is_full) if full), 0)
    columns = (list(filled(column)) for column in zip(*rows[top:], strict=True))
    if _is_header(columns, f"{options.label}, line {fitting[top].line}"):
        return Layout(fitting[top].cells, fitting[top].last_line)
    first = next((record for record in head if not record.cells[0].startswith("#")), fitting[0])
    if len(first.cells) != width:  # a header that does not fit the rows, or a title: who knows
        raise ragged(options.label, first, width)
    return Layout(width, first.line - 1)


def _is_header(columns: Iterable[list[str]], where: str) -> bool:
    """Judge the first cell of each column by those below it."""
    first, numeric = [], []
    for name, *under in columns:
        first.append(name)
        if 2 * sum(map(_spelling.is_numeral, under)) > sum(map(bool, under)):
            if name and not _spelling.is_numeral(name):
                return True
            numeric.append((name, under))
    if not numeric:
        return not any(map(_spelling.NUMBER.fullmatch, first))
    cells = [name for name, _ in numeric if name]
    if not all(map(_spelling.NUMBER.fullmatch, cells)):
        # Names such as 400nm are numerals too, but then the cells below are plain.
        return all(_spelling.NUMBER.fullmatch(c) for _, under in numeric for c in under if c)
    # Names can be numbers: years, wavelengths, or a frame's 0, 1, 2.
    if not _counts_up(cells) or _counts_up([under[0] for _, under in numeric]):
        return False
    if cells[0] == "0" and any("." in cell for cell in numeric[-1][1]):
        return True
    raise TableError(
        f"{where}: {', '.join(cells[:3])} could be column names or data. "
        "Say which with --header or --no-header."
    )


def _counts_up(cells: list[str]) -> bool:
    if not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    values = list(map(int, cells))
    steps = set(np.diff(values).tolist())
    if len(values) == 2:  # any two numbers are evenly spaced
        return steps == {1} and (values[0] == 0 or 1900 <= values[0] <= 2100)
    return len(steps) == 1 and min(steps) > 0


def _find_decimal(body: Sequence[Record], delimiter: str, options: Options) -> str:
    """Return the mark that most numbers use beyond doubt."""
    if delimiter != ";" and not any("," in "".join(record.cells) for record in body):
        return "."
    votes: Counter[str] = Counter()
    doubts = []
    for record in body:
        if abs(votes[","] - votes["."]) > _DECISIVE_VOTES:
            break
        for cell in map(str.strip, record.cells):
            mark = "," if "," in cell else "."
            if mark in cell and _spelling.NUMBER.fullmatch(cell):
                if not _spelling.is_ambiguous(cell):
                    votes[mark] += 1
                elif mark == "," or delimiter == ";":  # semicolons go with thousands points
                    doubts.append((record.line, cell))
    if doubts and not votes:
        line, cell = doubts[0]
        raise TableError(
            f"{options.label}, line {line}: the mark in {cell!r} could set off decimals or "
            "thousands. Name the decimal mark with --decimal, and save plain numbers."
        )
    return "," if votes[","] > votes["."] else "."
