"""Telling a table's features from its ids, dates and text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from csom._data.files import TableFile, _cells, _spelling
from csom._data.files._base import is_unnamed

DAY_NUMBERS = "day numbers"

_GLANCED_ROWS = 64
_SAMPLED_CELLS = 500  # to twice as many, from all over each column
_FEWEST_COUNTED_ROWS = 5
_FEWEST_QUANTITIES = 10  # fewer values with a unit, such as 4G and 5G, are categories
_ID_WORDS = {"id", "uuid", "guid", "zip", "zipcode", "postcode", "phone", "telephone", "sku"}
_ID_NAMES = {"key", "index", "idx", "no", "nr", "#", "row", "rowid", "postal code", "zip code"}
_DATE_WORDS = {"date", "datetime", "timestamp", "datum"}
_FIRST_DAY, _LAST_DAY = 36_526, 51_136  # the years 2000 to 2039, as spreadsheets count days
_WORD, _HUMP = re.compile(r"[^\W\d_]+|#"), re.compile(r"(?<=[a-z])(?=[A-Z])")
_UNPADDED_NUMBER = r"^-?(0|[1-9][0-9]*)([.,][0-9]+)?([eE][+-]?[0-9]+)?$"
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


def survey(table: TableFile, columns: Sequence[int]) -> dict[int, str]:
    """Return a reason for each of `columns` that is no feature.

    A glance at the first rows clears most features. All rows are read before any column is left
    out, since a numeric one may begin with gaps or stray words.
    """
    plain = _plain_quantities(next(table.batches(columns)), table) if columns else set()
    samples = {
        column: _Sample()
        for place, column in enumerate(columns)
        if place not in plain or _named_as(table.headings[column])
    }
    for batch in table.batches(list(samples)) if samples else ():
        for sample, cells in zip(samples.values(), batch.columns, strict=True):
            sample.add(cells, table.options.na)
    reasons = {column: _reason(table.headings[column], s) for column, s in samples.items()}
    return {column: reason for column, reason in reasons.items() if reason}


def _plain_quantities(batch: pa.RecordBatch, table: TableFile) -> set[int]:
    """Return the places of columns whose values give `_reason` nothing to go by."""
    batch, na = batch[:_GLANCED_ROWS], table.options.na
    numeric: list[int] = []
    for places, stack in _cells.stacks(batch):
        if pa.types.is_string(stack.type):
            is_number = pc.match_substring_regex(_cells.without_gaps(stack, na), _UNPADDED_NUMBER)
            are_numbers = np.asarray(is_number.fill_null(True)).reshape(len(places), -1)
            numeric += compress(places, map(all, are_numbers.tolist()))
        elif _cells.is_numeric(stack.type):
            numeric += places
    if not numeric:
        return set()
    try:
        rows = _cells.to_rows(batch.select(numeric), table.decimal, na)
    except _cells.NotANumber:  # a wrong decimal mark, which the next pass will locate
        return set()
    least, most = np.fmin.reduce(rows), np.fmax.reduce(rows)
    with np.errstate(invalid="ignore", divide="ignore"):
        is_sparse = 2 * np.isnan(rows).sum(axis=0) > len(rows)
        are_whole = ~(rows > np.floor(rows)).any(axis=0)
        counts = ~(np.abs(np.diff(rows, axis=0) - 1) > 0).any(axis=0)
        # Codes of one length may show their leading zeros only further down.
        are_even = (least >= 1000) & (np.floor(np.log10(least)) == np.floor(np.log10(most)))
    is_doubtful = is_sparse | (are_whole & (counts | are_even)) | _are_days(least, most)
    return set(compress(numeric, ~is_doubtful))


def _are_days(least: Any, most: Any) -> Any:
    return (least >= _FIRST_DAY) & (most < _LAST_DAY)


def _named_as(heading: str) -> set[str]:
    """Return the reasons that a heading suggests."""
    words = _WORD.findall(_HUMP.sub(" ", heading).lower())
    ends = {*words[:1], *words[-1:]}
    signs = {
        "unnamed": is_unnamed(heading),
        "id": " ".join(words) in _ID_NAMES or _ID_WORDS & ends,
        "date": _DATE_WORDS & ends,
    }
    return {reason for reason, sign in signs.items() if sign}


def _reason(heading: str, sample: _Sample) -> str | None:
    if pa.types.is_temporal(sample.kind):
        return "date"
    if pa.types.is_boolean(sample.kind):
        return "true or false"
    cells = [str(value) for value in sample.values if value == value]
    if not cells:
        is_plain = sample.kind in (pa.null(), pa.string()) or _cells.is_numeric(sample.kind)
        return "empty" if is_plain else str(sample.kind)
    named_as = _named_as(heading)
    numbers = [cell for cell in cells if _spelling.NUMBER.fullmatch(cell)]
    if 2 * sum(bool(_DATE.fullmatch(cell)) for cell in cells) > len(cells) and not any(numbers):
        return "date"
    values = [float(number.replace(",", ".")) for number in numbers]
    are_whole = all(value.is_integer() for value in values)
    if are_whole and "unnamed" in named_as:
        return "unnamed"
    if are_whole and "id" in named_as:
        return "id"
    if not _is_numeric(cells):
        return "text"
    if "date" in named_as:
        return "date"
    if are_whole and any(re.fullmatch(r"0\d+", number) for number in numbers):
        return "id"
    counts = (value == values[0] + place * sample.stride for place, value in enumerate(values))
    if are_whole and len(values) == len(cells) >= _FEWEST_COUNTED_ROWS and all(counts):
        return "row counter"
    if values and _are_days(min(values), max(values)):
        return DAY_NUMBERS
    return None


def _is_numeric(cells: list[str]) -> bool:
    """Whether a column is meant to hold numbers, so that anything else in it is a mistake."""
    numerals = list(filter(_spelling.is_numeral, cells))
    distinct = set(numerals)
    if len(distinct) < _FEWEST_QUANTITIES and all(n[-1].isalpha() for n in distinct):
        return False
    # Counting distinct values too keeps a column in which most rows say "unknown".
    return 2 * len(numerals) >= len(cells) or 2 * len(distinct) > len(set(cells))
