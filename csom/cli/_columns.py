"""Which columns of a table are features."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from csom._data.files import TableError, TableFile, _cells, _spelling
from csom._data.files._base import is_unnamed, listed
from csom._som import SOM
from csom.cli._console import note

_SAMPLED_CELLS = 500  # to twice as many, from all over each column
_FEWEST_COUNTED_ROWS = 5
_FEWEST_QUANTITIES = 10  # fewer values with a unit, such as 4G and 5G, are categories
_ID_WORDS = {"id", "uuid", "guid", "zip", "zipcode", "postcode", "phone", "telephone", "sku"}
_ID_NAMES = {"key", "index", "idx", "no", "nr", "#", "row", "rowid", "postal code", "zip code"}
_DATE_WORDS = {"date", "datetime", "timestamp", "datum"}
_SERIAL_DAYS = range(36_526, 51_136)  # the years 2000 to 2039, as spreadsheets count days
_DATE = re.compile(r"\d{1,4}([-/. ])(\d{1,2}|[^\W\d]{3,9})\1\d{1,4}\b.*|\d{1,2}:\d\d.*")


class _Sample:
    """Every `stride`-th value of a column, gaps apart. The stride doubles as the column goes on."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self.stride, self._n_seen = 1, 0
        self.kind = pa.null()

    def add(self, column: pa.Array, na: tuple[str, ...]) -> None:
        column = _cells.decoded(column)
        self.kind = column.type
        if pa.types.is_string(self.kind):
            column = _cells.without_gaps(column, na)
        elif not _cells.is_numeric(self.kind):
            return
        column = column.drop_null()
        while self._n_seen + len(column) > 2 * _SAMPLED_CELLS * self.stride:
            self.values, self.stride = self.values[::2], 2 * self.stride
        self.values += column[-self._n_seen % self.stride :: self.stride].to_pylist()
        self._n_seen += len(column)


def choose(table: TableFile, args: Namespace) -> tuple[TableFile, dict[str, str]]:
    """Return the table with its features selected, and why each other column is left out."""
    everything = range(len(table.headings))
    reasons = dict.fromkeys(table.find(args.exclude), "excluded")
    if args.columns:
        chosen = [column for column in table.find(args.columns) if column not in reasons]
        reasons = {c: reasons.get(c, "not chosen") for c in everything if c not in chosen}
    else:
        reasons |= survey(table, [column for column in everything if column not in reasons])
        chosen = [column for column in everything if column not in reasons]
    left_out = {table.name(column): reasons[column] for column in sorted(reasons)}
    if not chosen:
        raise TableError(
            f"{table.label} has no numeric columns to use: {explained(left_out)}. It was read as "
            f"{table.describe()}. Name the separator, as in --delimiter ' ', or use --columns."
        )
    return table.select(map(table.name, chosen)), left_out


def for_model(table: TableFile, som: SOM, args: Namespace) -> TableFile:
    """Return the table with the map's features selected: by name if possible, else by position."""
    names = som._fitted_map().space.names
    # A map that was fitted on some columns of a file without a header knows their places.
    are_places = all(re.fullmatch(r"column_\d+", name) for name in names or ())
    if names and not args.columns and (table.has_header or are_places):
        return table.select(names)
    if args.columns or args.exclude or len(table.selected) != som.n_features_in_:
        table, _ = choose(table, args)
    if len(table.selected) != som.n_features_in_:
        raise TableError(
            f"The map has {som.n_features_in_} features, and {table.label} has "
            f"{len(table.selected)}: {listed(table.names)}. Name them in order with --columns."
        )
    if not args.columns and (names is not None or table.has_header):
        note(f"matched by position: {listed(table.names)} as {listed(names or ['the features'])}")
    return table


def explained(left_out: dict[str, str]) -> str:
    """List columns by the reason for which they are left out."""
    return "; ".join(
        f"{listed(name for name in left_out if left_out[name] == reason)} ({reason})"
        for reason in dict.fromkeys(left_out.values())
    )


def survey(table: TableFile, columns: Sequence[int]) -> dict[int, str]:
    """Read the table once, and return a reason for each of `columns` that is no feature."""
    samples = [_Sample() for _ in columns]
    for batch in table.batches(columns) if columns else ():
        for sample, column in zip(samples, batch.columns, strict=True):
            sample.add(column, table.options.na)
    reasons = (_reason(table.headings[c], s) for c, s in zip(columns, samples, strict=True))
    return {column: reason for column, reason in zip(columns, reasons, strict=True) if reason}


def _reason(heading: str, sample: _Sample) -> str | None:
    if pa.types.is_temporal(sample.kind):
        return "date"
    if pa.types.is_boolean(sample.kind):
        return "true or false"
    cells = [str(value) for value in sample.values if value == value]
    if not cells:
        is_plain = sample.kind in (pa.null(), pa.string()) or _cells.is_numeric(sample.kind)
        return "empty" if is_plain else str(sample.kind)
    words = re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())
    numbers = [cell for cell in cells if _spelling.NUMBER.fullmatch(cell)]
    if 2 * sum(bool(_DATE.fullmatch(cell)) for cell in cells) > len(cells) and not any(numbers):
        return "date"
    values = [float(number.replace(",", ".")) for number in numbers]
    are_whole = all(value.is_integer() for value in values)
    if is_unnamed(heading) and are_whole:
        return "unnamed"
    if are_whole and (" ".join(words) in _ID_NAMES or _ID_WORDS & {*words[:1], *words[-1:]}):
        return "id"
    if not _is_numeric(cells):
        return "text"
    if _DATE_WORDS & {*words[:1], *words[-1:]}:
        return "date"
    if are_whole and any(re.fullmatch(r"0\d+", number) for number in numbers):
        return "id"
    counts = (value == values[0] + place * sample.stride for place, value in enumerate(values))
    if are_whole and len(values) == len(cells) >= _FEWEST_COUNTED_ROWS and all(counts):
        return "row counter"
    if are_whole and values and all(value in _SERIAL_DAYS for value in map(int, values)):
        note(f"warning: {heading!r} may hold a spreadsheet's day numbers. If so, --exclude it.")
    return None


def _is_numeric(cells: list[str]) -> bool:
    """Whether a column is meant to hold numbers, so that anything else in it is a mistake."""
    numerals = list(filter(_spelling.is_numeral, cells))
    distinct = set(numerals)
    if len(distinct) < _FEWEST_QUANTITIES and all(n[-1].isalpha() for n in distinct):
        return False
    # Counting distinct values too keeps a column in which most rows say "unknown".
    return 2 * len(numerals) >= len(cells) or 2 * len(distinct) > len(set(cells))
