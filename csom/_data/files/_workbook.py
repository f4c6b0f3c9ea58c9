"""A sheet of an Excel workbook, read whole and then treated as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from csom._data.files._base import CELLS_PER_BATCH, Options, TableError
from csom._data.files._layout import HEAD_RECORDS, HandMadeTable, Record
from csom._extras import needs_extra


class WorkbookTable(HandMadeTable):
    """One sheet. A formula counts as the value that was last computed for it."""

    def __init__(self, path: str, options: Options) -> None:
        self._sheet, (top, _), values = _read_sheet(path, options)
        rows = [list(map(_spelt, row)) for row in values]
        while rows and not any(rows[-1]):
            rows.pop()
        records = [Record(line, line, cells) for line, cells in enumerate(rows, top + 1)]
        super().__init__(
            path, replace(options, decimal="."), records[: options.skip + HEAD_RECORDS]
        )
        body = rows[max(self.lines_above - top, 0) :]
        self.n_rows = len(body)
        columns = [pa.array([row[c] for row in body], pa.string()) for c in range(len(rows[0]))]
        self._table = pa.table(columns, self.headings)

    def describe(self) -> str:
        return f"sheet {self._sheet!r}, {self._describe_layout()}"

    def locate(self, row: int) -> str:
        return f"line {self.lines_above + row + 1}"

    def _batches(self, columns: Sequence[int]) -> Iterator[pa.RecordBatch]:
        yield from self._table.select(columns).to_batches(CELLS_PER_BATCH // len(columns))


def _read_sheet(path: str, options: Options) -> tuple[str, tuple[int, int], list[list[Any]]]:
    """Return a sheet's name, the place of its first used cell, and its values."""
    with needs_extra("cli", "Reading workbooks"):
        import python_calamine as calamine

    try:
        with open(path, "rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            shown = calamine.SheetVisibleEnum.Visible
            visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == shown]
            name = options.sheet or next(iter(visible), "")
            if name not in book.sheet_names:
                raise TableError(f"{options.label} has no sheet {name!r}, only {book.sheet_names}.")
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            return name, sheet.start or (0, 0), sheet.to_python(preserve_errors=True)
    except calamine.CalamineError as error:
        raise TableError(
            f"{options.label} is not a readable workbook ({error}). If it is a zip archive, "
            "unpack it."
        ) from None


def _spelt(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(getattr(value, "value", value))  # an error cell holds its text, such as #DIV/0!
