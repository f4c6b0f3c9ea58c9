"""A sheet of an Excel workbook, read whole and then treated as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from csom._data.files._base import CELLS_PER_BATCH, Options, TableError
from csom._data.files._layout import HandMadeTable, Record
from csom._extras import needs_extra


class WorkbookTable(HandMadeTable):
    """One sheet, without its empty rows. A formula counts as its last computed value."""

    def __init__(self, path: str, options: Options) -> None:
        self._sheet, top, values = _read_sheet(path, options)
        decimal = options.decimal or "."
        rows = ([_spelt(value, decimal) for value in row] for row in values)
        records = [Record(n, n, cells) for n, cells in enumerate(rows, top + 1) if any(cells)]
        super().__init__(path, replace(options, decimal=decimal), records)
        body = [record for record in records if record.line > self.lines_above]
        self.n_rows, self._lines = len(body), [record.line for record in body]
        columns = ([record.cells[c] for record in body] for c in range(len(self.headings)))
        self._table = pa.table([pa.array(cells, pa.string()) for cells in columns], self.headings)

    def describe(self) -> str:
        return f"sheet {self._sheet!r}, {self._describe_layout()}"

    def locate(self, row: int) -> str:
        return f"line {self._lines[row]}"

    def _batches(self, columns: Sequence[int]) -> Iterator[pa.RecordBatch]:
        yield from self._table.select(columns).to_batches(CELLS_PER_BATCH // len(columns))


def _read_sheet(path: str, options: Options) -> tuple[str, int, list[list[Any]]]:
    """Return a sheet's name, the number of rows above its first used cell, and its values."""
    with needs_extra("cli", "Reading workbooks"):
        import python_calamine as calamine

    try:
        with open(path, "rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            shown = calamine.SheetVisibleEnum.Visible
            visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == shown]
            if options.sheet not in (None, *book.sheet_names) or not visible:
                raise TableError(
                    f"{options.label} has no sheet {options.sheet!r}, only {book.sheet_names}."
                )
            for name in [options.sheet] if options.sheet else visible:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                values = sheet.to_python(preserve_errors=True)
                if any(type(value) in (int, float) for row in values for value in row):
                    break  # a cover sheet has no numbers
            return name, (sheet.start or (0, 0))[0], values
    except calamine.CalamineError as error:
        raise TableError(
            f"{options.label} is not a readable workbook ({error}). If it is a zip archive, "
            "unpack it."
        ) from None


def _spelt(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    return str(getattr(value, "value", value))  # an error cell holds its text, such as #DIV/0!
