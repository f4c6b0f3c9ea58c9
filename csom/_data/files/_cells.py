"""From Arrow columns to rows of floats. Every cell is parsed as a float: no type is guessed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from csom._core.columns import ColumnViews
from csom._data.files import _spelling

_COMMON_GAPS = ("", "NA", "N/A", "NULL", "null", "None")


class NotANumber(Exception):
    """A cell, at `row` of `column`, that is neither a number nor a gap."""

    def __init__(self, message: str, row: int) -> None:
        super().__init__(message)
        self.row, self.column = row, 0


def to_rows(batch: pa.RecordBatch, decimal: str, na: tuple[str, ...]) -> NDArray[Any]:
    """Return the columns side by side, as float32 if all of them are, and with NaN in the gaps."""
    columns: dict[int, NDArray[Any]] = {}
    dtype = np.dtype(np.float32)
    for places, stack in stacks(batch):
        try:
            values = _floats(stack, decimal, na)
        except NotANumber as error:
            place, error.row = divmod(error.row, len(batch))
            error.column = places[place]
            raise
        columns.update(zip(places, values.reshape(len(places), -1), strict=True))
        dtype = np.promote_types(dtype, values.dtype)
    return ColumnViews([columns[at] for at in sorted(columns)]).rows(slice(None), dtype, 1)


def stacks(
    batch: pa.RecordBatch, apart: Collection[int] = ()
) -> Iterator[tuple[list[int], pa.Array]]:
    """Yield the places of the columns of each type, and their `decoded` cells end to end.

    A call to Arrow costs as much as hundreds of cells, which a wide table would pay per column.
    The columns at the places `apart` are never stacked with the others.
    """
    columns, groups = batch.columns, defaultdict(list)
    for place, column in enumerate(columns):
        groups[column.type, place in apart].append(place)
    for (kind, _), places in groups.items():
        alike = [columns[place] for place in places]
        if pa.types.is_dictionary(kind):  # together they may have more values than codes
            alike = list(map(decoded, alike))
        yield places, decoded(pa.concat_arrays(alike))


def decoded(column: pa.Array) -> pa.Array:
    """Return a column of categories as its values, and any kind of text as plain strings."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    is_text = pa.types.is_large_string(column.type) or pa.types.is_string_view(column.type)
    return column.cast(pa.string()) if is_text else column


def is_numeric(kind: pa.DataType) -> bool:
    """Whether an Arrow type holds quantities."""
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def without_gaps(text: pa.Array, na: tuple[str, ...]) -> pa.Array:
    """Return text with the spaces round it trimmed, and with nulls in place of gaps."""
    text = pc.utf8_trim_whitespace(text)
    is_gap = pc.is_in(pc.ascii_lower(text), _strings(_spelling.GAPS))
    return _nulled(text, pc.or_(is_gap, pc.is_in(text, _strings(na))))


def _floats(column: pa.Array, decimal: str, na: tuple[str, ...]) -> NDArray[Any]:
    kind = column.type
    if pa.types.is_string(kind):
        column = _parsed(column, decimal, na)
    elif not (is_numeric(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind)):
        raise NotANumber(f"it holds {kind}, not numbers. Leave it out with --exclude.", 0)
    elif kind != pa.float32():
        column = column.cast(pa.float64(), safe=False)
    values = column.to_numpy(zero_copy_only=False)
    if codes := [float(gap.replace(",", ".")) for gap in na if _spelling.NUMBER.fullmatch(gap)]:
        return np.where(np.isin(values, np.array(codes, values.dtype)), np.nan, values)
    return values


def _parsed(text: pa.Array, decimal: str, na: tuple[str, ...]) -> pa.Array:
    with suppress(pa.ArrowInvalid):  # most columns need no trimming and have ordinary gaps
        return _cast(_nulled(text, pc.is_in(text, _strings(_COMMON_GAPS + na))), decimal)
    text = pc.replace_substring(without_gaps(text, na), "\N{MINUS SIGN}", "-")
    with suppress(pa.ArrowInvalid):
        return _cast(text, decimal)
    # Arrow does not say which cell it refused, so halve the rows until one is left.
    first, end = 0, len(text)
    while end - first > 1:
        middle = (first + end) // 2
        try:
            _cast(text[first:middle], decimal)
            first = middle
        except pa.ArrowInvalid:
            end = middle
    raise NotANumber(_spelling.complaint(text[first].as_py(), decimal), first)


def _cast(text: pa.Array, decimal: str) -> pa.Array:
    if decimal == ",":  # a point is then no decimal mark, and must not pass for one
        text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
    return text.cast(pa.float64())


def _nulled(text: pa.Array, is_gap: pa.Array) -> pa.Array:
    return pc.if_else(is_gap, None, text) if is_gap.true_count else text


@lru_cache(maxsize=8)
def _strings(values: tuple[str, ...]) -> pa.Array:
    return pa.array(values, pa.string())
