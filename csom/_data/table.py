"""An array of any layout or numeric type, served as rows that the core can read."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[Any]
"""2-D, native float32 or float64, contiguous within a row."""

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)

# A converted chunk takes at most 8 MB. A view costs nothing, so only the per-row results bound it.
CONVERTED_VALUES = 1 << 20
VIEWED_ROWS = 1 << 18


class Table:
    """A checked 2-D array that is never modified, and never copied whole unless it is small.

    Values are not checked for NaN or infinity here, since every pass over them finds those for
    free. Whoever meets one calls `reject`, which says where it is.
    """

    __slots__ = ("array", "dtype", "is_clean", "n_features", "n_rows", "name")

    def __init__(self, X: Any, name: str = "X") -> None:
        array = X if type(X) is np.ndarray else _as_array(X, name)
        if array.ndim != 2 or not array.size:
            _reject_shape(array.shape, name)
        self.array, self.name, self.dtype = array, name, array.dtype
        self.n_rows, self.n_features = array.shape
        self.is_clean = is_clean(array)
        if not self.is_clean:
            _check_numeric(array, name)
            is_float32 = array.dtype.kind == "f" and array.itemsize == 4
            self.dtype = FLOAT32 if is_float32 else FLOAT64
            if array.size <= CONVERTED_VALUES:
                self.array, self.is_clean = self._convert(array), True

    @property
    def rows_per_copy(self) -> int:
        """How many rows may be copied at a time."""
        return max(1, CONVERTED_VALUES // self.n_features)

    def chunks(self, size: int = VIEWED_ROWS) -> Iterator[tuple[int, Rows]]:
        """Yield ``(index of the first row, rows)`` for consecutive runs of at most `size` rows."""
        if not self.is_clean:
            size = min(size, self.rows_per_copy)
        for first in range(0, self.n_rows, size):
            rows = self.array[first : first + size]
            yield first, rows if self.is_clean else self._convert(rows)

    def chunks_of(self, indices: NDArray[np.intp], size: int = 0) -> Iterator[tuple[int, Rows]]:
        """Yield ``(place in indices, copied rows)`` for consecutive runs of `indices`."""
        size = size or self.rows_per_copy
        for first in range(0, len(indices), size):
            yield first, self.take(indices[first : first + size])

    def take(self, indices: NDArray[np.intp]) -> Rows:
        """Return a copy of the given rows."""
        if self.array.flags.c_contiguous:  # `take` is quicker, but copies any other layout whole
            return self._convert(self.array.take(indices, axis=0))
        return self._convert(self.array[indices])

    def column_blocks(self) -> Iterator[NDArray[np.float64]]:
        """Yield copies of a few whole columns at a time, each column as one row."""
        width = max(1, CONVERTED_VALUES // self.n_rows)
        for first in range(0, self.n_features, width):
            yield self.array[:, first : first + width].T.astype(np.float64, order="C")

    def reject(self, first_row: int = 0) -> NoReturn:
        """Raise the error for the first non-finite value from `first_row` on, or for overflow."""
        largest = (-1.0, 0, 0)
        for first in range(first_row, self.n_rows, self.rows_per_copy):
            rows = self._convert(self.array[first : first + self.rows_per_copy])
            # argmax stops at the first NaN, and otherwise finds the first infinity.
            row, column = divmod(int(np.abs(rows).argmax()), self.n_features)
            value = float(rows[row, column])
            if not np.isfinite(value):
                raise ValueError(
                    f"{self.name} contains {'NaN' if np.isnan(value) else 'infinity'} at row "
                    f"{first + row}, column {column}. Drop such rows or fill in their values."
                ) from None
            largest = max(largest, (abs(value), first + row, column))
        raise ValueError(
            f"{self.name} holds a value of magnitude {largest[0]:.3g} at row {largest[1]}, column "
            f"{largest[2]}, whose squared distances overflow. Rescale the data."
        ) from None

    def _convert(self, part: NDArray[Any]) -> Rows:
        if part.dtype == self.dtype and part.flags.carray:
            return part
        try:
            with np.errstate(over="ignore"):  # a long double becomes infinity, and is named later
                return np.array(part, dtype=self.dtype, order="C")
        except (TypeError, ValueError, OverflowError):
            _reject_non_number(self.array, self.name)


def is_clean(array: NDArray[Any]) -> bool:
    """Whether the core can read this 2-D array in place."""
    dtype = array.dtype
    if not (dtype is FLOAT32 or dtype is FLOAT64 or dtype in (FLOAT32, FLOAT64)):
        return False
    row_stride, column_stride = array.strides
    return column_stride == dtype.itemsize and row_stride > 0 and array.flags.aligned


def _as_array(X: Any, name: str) -> NDArray[Any]:
    if isinstance(X, str | bytes | os.PathLike):
        raise TypeError(f"{name} is text or a path. Read the data into an array first.")
    if isinstance(X, Iterator) or callable(X):
        raise TypeError(
            f"{name} is a {type(X).__name__}, but the rows must be at hand to be read more than "
            "once. Stack the chunks with numpy.vstack, or write them to a numpy.memmap."
        )
    if hasattr(X, "nnz"):
        raise TypeError(f"{name} is sparse, which is not supported. Pass {name}.toarray().")
    if hasattr(X, "filled") and np.ma.is_masked(X):
        place = np.argwhere(X.mask)[0].tolist()
        raise ValueError(f"{name} is masked at {place}. Drop such rows or fill in their values.")
    try:
        return np.asarray(X)
    except ValueError as error:
        lengths = [np.size(np.asarray(row, dtype=object)) for row in X]
        for row, length in enumerate(lengths):
            if length != lengths[0]:
                raise ValueError(
                    f"Row {row} of {name} has {length} values, but row 0 has {lengths[0]}. "
                    "Give every row the same features."
                ) from None
        raise ValueError(f"{name} is not a table of numbers: {error}") from None


def _reject_shape(shape: tuple[int, ...], name: str) -> NoReturn:
    if len(shape) == 2:
        what = "feature(s)" if shape[0] else "row(s)"
        raise ValueError(f"{name} has 0 {what} (shape={shape}) while a minimum of 1 is required.")
    advice = {
        0: "Pass an array or a list of rows.",
        1: f"Reshape your data: {name}.reshape(1, -1) is one row, "
        f"{name}.reshape(-1, 1) one feature.",
    }.get(len(shape), f"Reshape your data, for example with {name}.reshape(len({name}), -1).")
    raise ValueError(f"{name} must be 2-D, rows by features, but its shape is {shape}. {advice}")


def _check_numeric(array: NDArray[Any], name: str) -> None:
    kind = array.dtype.kind
    if kind == "c":
        raise ValueError(
            f"Complex data not supported: give the real and imaginary parts of {name} "
            "a column each."
        )
    if kind in "SUT":
        _reject_non_number(array, name)
    if kind not in "biufO":
        raise ValueError(f"{name} has dtype {array.dtype}. Convert it to plain numbers.")


def _reject_non_number(array: NDArray[Any], name: str) -> NoReturn:
    for row, values in enumerate(array):
        for column, value in enumerate(values.tolist()):
            try:
                float(value)
            except (TypeError, ValueError, OverflowError) as error:
                raise (TypeError if isinstance(error, TypeError) else ValueError)(
                    f"{name} holds {value!r:.40} at row {row}, column {column} ({error}). "
                    "Encode that column as numbers, or drop it."
                ) from None
    raise ValueError(f"{name} holds numbers as text. Convert it with .astype(float).") from None
