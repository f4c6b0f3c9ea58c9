"""Rows as the core can read them. `Table` serves an array; its subclasses serve other sources."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from csom._core.columns import ColumnViews

Rows = NDArray[Any]
"""2-D, native float32 or float64, contiguous within a row."""
Weights = NDArray[np.float64] | None
Answer = TypeVar("Answer")

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)

# A converted chunk takes at most 8 MB. A view costs nothing, so only the per-row results bound it.
CONVERTED_VALUES = 1 << 20
VIEWED_ROWS = 1 << 18
# Of a source that is slow to read, a fit holds this much in memory: all of it, or a sample.
HELD_VALUES = 1 << 23


class Table:
    """A checked 2-D array that is never modified, and never copied whole unless it is small.

    Values are not checked for NaN or infinity here, since every pass over them finds those for
    free. Whoever meets one calls `reject`, which says where it is.

    Attributes
    ----------
    is_clean : bool
        Whether the core can read ``array`` in place.
    is_in_memory : bool
        Whether `take` is cheap. If not, it costs a pass, and so may the first use of ``n_rows``.
    is_sparse : bool
        Whether chunks are CSR matrices. What `take` returns is always dense.
    masked : bool
        Whether NaN is a gap, and so no reason to `reject`.
    thinning : int
        Above 0 for a sample that holds one of every ``2**thinning`` rows of its source.
    """

    is_clean = is_sparse = masked = False
    is_in_memory = True
    names: tuple[str, ...] | None = None
    weights: Weights = None
    thinning = n_threads = 0
    _fits_float32 = _is_by_column = False

    def __init__(self, X: Any, name: str = "X", n_threads: int = 0) -> None:
        array = X if type(X) is np.ndarray else _as_array(X, name)
        if array.ndim != 2 or not array.size:
            reject_shape(array.shape, name)
        self.array, self.name, self.dtype = array, name, array.dtype
        self.n_rows, self.n_features = array.shape
        self.is_clean = is_clean(array)
        if not self.is_clean:
            self.n_threads = n_threads
            check_numeric(array, name)
            is_float32 = array.dtype.kind == "f" and array.itemsize == 4
            self.dtype = FLOAT32 if is_float32 else FLOAT64
            if array.size <= CONVERTED_VALUES:
                self.array, self.is_clean = self._read(slice(None)), True
            else:
                self._fits_float32 = np.can_cast(array.dtype, FLOAT32)
                self._is_by_column = array.flags.f_contiguous

    @property
    def rows_per_copy(self) -> int:
        """How many rows may be copied at a time."""
        return max(1, CONVERTED_VALUES // self.n_features)

    @property
    def known_rows(self) -> int | None:
        """The number of rows, unless it would take a pass to tell."""
        return self.n_rows

    def chunks(self, size: int = VIEWED_ROWS) -> Iterator[tuple[int, Rows]]:
        """Yield ``(index of the first row, rows)`` for consecutive runs of at most `size` rows."""
        if not (self.is_clean or self.is_sparse):
            size = min(size, self.rows_per_copy)
        for first in range(0, self.n_rows, size):
            part = slice(first, first + size)
            yield first, self.array[part] if self.is_clean else self._read(part)

    def chunks_of(self, indices: NDArray[np.intp], size: int = 0) -> Iterator[tuple[int, Rows]]:
        """Yield ``(place in indices, copied rows)`` for consecutive runs of `indices`."""
        size = size or (VIEWED_ROWS if self.is_sparse else self.rows_per_copy)
        for first in range(0, len(indices), size):
            yield first, self._read(indices[first : first + size])

    def take(self, indices: NDArray[np.intp]) -> Rows:
        """Return a dense copy of the given rows."""
        return dense(self._read(indices))

    def weights_of(self, first: int, rows: Rows) -> Weights:
        """Return the weights of a chunk."""
        return None if self.weights is None else self.weights[first : first + rows.shape[0]]

    def weighted(self, weights: NDArray[np.float64]) -> Table:
        """Return these rows with a weight each, leaving out those whose weight is 0."""
        check_weight_count(len(weights), self.n_rows)
        if not weights.all():
            return Subset(self, np.flatnonzero(weights)).weighted(weights[weights > 0])
        table = copy.copy(self)
        table.weights = weights
        return table

    def compact(self) -> Table:
        """Return these rows in float32 if that holds them exactly, which halves a pass's bytes."""
        if not self._fits_float32:
            return self
        table = copy.copy(self)
        table.dtype = FLOAT32
        return table

    def held(self) -> Table:
        """Return these rows in the form that suits many passes."""
        # Picking rows out of columns is slow, so a copy of modest size pays for itself.
        if self._is_by_column and self.n_rows * self.n_features <= HELD_VALUES:
            return self.holding(self._read(slice(None)))
        return self

    def holding(self, rows: Rows, weights: Weights = None, thinning: int = 0) -> Table:
        """Return a table of some of these rows, which are at hand."""
        table = self._table_of(rows)
        table.names, table.masked = self.names, self.masked
        table.weights, table.thinning = weights, thinning
        return table

    def reduce(
        self,
        measure: Callable[[Table, int], Answer],
        merge: Callable[[Answer, Answer], Answer],
        n_threads: int,
    ) -> Answer:
        """Return ``measure(table, n_threads)``. A table in parts may `merge` those of its parts."""
        return measure(self, n_threads)

    def per_row(
        self,
        ask: Callable[[Table, int], NDArray[Any]],
        n_threads: int,
        columns: Sequence[str] | None = None,
    ) -> NDArray[Any]:
        """Return ``ask(table, n_threads)``, which has a line for each row; lazily, if X is lazy.

        A lazy frame gets `columns` as its labels, or else those of X.
        """
        return ask(self, n_threads)

    def column_blocks(self) -> Iterator[NDArray[Any]]:
        """Yield copies of a few whole columns at a time, each column as one row."""
        width = max(1, CONVERTED_VALUES // self.n_rows)
        for first in range(0, self.n_features, width):
            yield self._columns(slice(first, first + width)).astype(self.compact().dtype, order="C")

    def column_label(self, column: int) -> str:
        """Name a column for a message."""
        return f"column {self.names[column]!r}" if self.names else f"column {column}"

    def locate(self, row: int) -> str:
        """Say where a row is, for a message."""
        return f"row {row}"

    def reject(self, first_row: int = 0) -> NoReturn:
        """Raise the error for the first non-finite value from `first_row` on, or for overflow."""
        largest = (-1.0, 0, 0)
        for first, chunk in self.chunks(self.rows_per_copy):
            if first + chunk.shape[0] <= first_row:
                continue
            sizes = np.abs(dense(chunk))
            # argmax stops at the first NaN, and otherwise finds the first infinity.
            sizes = np.fmax(sizes, 0) if self.masked else sizes
            row, column = divmod(int(sizes.argmax()), self.n_features)
            size = float(sizes[row, column])
            if not np.isfinite(size):
                masking = ", or fit with missing='mask'" if np.isnan(size) else ""
                raise ValueError(
                    f"{self.name} contains {'NaN' if np.isnan(size) else 'infinity'} at "
                    f"{self.locate(first + row)}, {self.column_label(column)}. "
                    f"Drop such rows or fill in their values{masking}."
                ) from None
            largest = max(largest, (size, first + row, column))
        raise ValueError(
            f"{self.name} holds a value of magnitude {largest[0]:.3g} at "
            f"{self.locate(largest[1])}, {self.column_label(largest[2])}, whose squared distances "
            "overflow. Rescale the data."
        ) from None

    def _table_of(self, rows: Rows) -> Table:
        return Table(rows, self.name)

    def _read(self, which: slice | NDArray[np.intp]) -> Rows:
        # `take` is quicker than indexing, but copies any other layout whole.
        if not isinstance(which, slice) and self.array.flags.c_contiguous:
            return self._convert(self.array.take(which, axis=0))
        if not self.is_clean and is_viewable(self.array):
            return ColumnViews(self.array.T).rows(which, self.dtype, self.n_threads)
        return self._convert(self.array[which])

    def _columns(self, which: slice) -> NDArray[Any]:
        return self.array[:, which].T

    def _describe_as(self, other: Table) -> None:
        self.name, self.names, self.masked = other.name, other.names, other.masked
        self.n_features, self.dtype, self.is_sparse = other.n_features, other.dtype, other.is_sparse

    def _convert(self, part: NDArray[Any]) -> Rows:
        if part.dtype == self.dtype and part.flags.carray:
            return part
        try:
            with np.errstate(over="ignore"):  # a long double becomes infinity, and is named later
                return np.array(part, dtype=self.dtype, order="C")
        except (TypeError, ValueError, OverflowError):
            _reject_non_number(self.array, self.name)


class Subset(Table):
    """Some rows of a table in memory, read from it when needed."""

    def __init__(self, whole: Table, indices: NDArray[np.intp]) -> None:
        self._describe_as(whole)
        self._whole, self._indices, self.n_rows = whole, indices, len(indices)

    def locate(self, row: int) -> str:
        return self._whole.locate(int(self._indices[row]))

    def _read(self, which: slice | NDArray[np.intp]) -> Rows:
        return self._whole._read(self._indices[which])

    def _columns(self, which: slice) -> NDArray[Any]:
        return self._whole._columns(which)[:, self._indices]


def dense(rows: Any) -> Rows:
    """Return a chunk as an array."""
    return rows if isinstance(rows, np.ndarray) else rows.toarray()


def check_weight_count(n_weights: int, n_rows: int) -> None:
    """Raise unless there is a weight for each row."""
    if n_weights != n_rows:
        raise ValueError(
            f"X has {n_rows:,} rows, but sample_weight has {n_weights:,} values. "
            "Give one for each row."
        )


def is_clean(array: NDArray[Any]) -> bool:
    """Whether the core can read this 2-D array in place."""
    dtype = array.dtype
    if not (dtype is FLOAT32 or dtype is FLOAT64 or dtype in (FLOAT32, FLOAT64)):
        return False
    row_stride, column_stride = array.strides
    return column_stride == dtype.itemsize and row_stride > 0 and array.flags.aligned


def is_viewable(source: Any) -> bool:
    """Whether this is an array whose columns the core can read, however they are laid out."""
    is_array = isinstance(source, np.ndarray)
    return is_array and source.dtype in (FLOAT32, FLOAT64) and source.flags.aligned


def _as_array(X: Any, name: str) -> NDArray[Any]:
    if hasattr(X, "nnz"):
        raise TypeError(f"{name} must be dense. Pass {name}.toarray().")
    if hasattr(X, "filled") and np.ma.is_masked(X):
        place = np.argwhere(X.mask)[0].tolist()
        raise ValueError(
            f"{name} is masked at {place}. Drop such rows, or pass {name}.filled(numpy.nan) and "
            "fit with missing='mask'."
        )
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


def reject_shape(shape: tuple[int, ...], name: str) -> NoReturn:
    if len(shape) == 2:
        what = "feature(s)" if shape[0] else "row(s)"
        raise ValueError(f"{name} has 0 {what} (shape={shape}) while a minimum of 1 is required.")
    advice = {
        0: "Pass an array or a list of rows.",
        1: f"Reshape your data: {name}.reshape(1, -1) is one row, "
        f"{name}.reshape(-1, 1) one feature.",
    }.get(len(shape), f"Reshape your data, for example with {name}.reshape(len({name}), -1).")
    raise ValueError(f"{name} must be 2-D, rows by features, but its shape is {shape}. {advice}")


def check_numeric(array: NDArray[Any], name: str) -> None:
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
