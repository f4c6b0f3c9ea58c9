"""Sources that can only be read from start to end: files, and functions that yield chunks."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csom._data.files import TableFile
from csom._data.sparse import table_of
from csom._data.table import FLOAT64, VIEWED_ROWS, Rows, Table, check_weight_count, dense

Names = tuple[str, ...] | None


class StreamTable(Table):
    """Rows that come as a series of tables in memory, the same ones on every pass."""

    is_in_memory = False
    _count: int | None = None
    _begun: Iterator[Table] | None = None

    def _parts(self) -> Iterator[Table]:
        raise NotImplementedError

    def _begin(self) -> Table:
        """Return the first part, and keep the pass open so that looking costs no extra read."""
        parts = self._parts()
        if (first := next(parts, None)) is None:
            raise ValueError(f"{self.name} has 0 rows, while a minimum of 1 is required.")
        self._begun = itertools.chain([first], parts)
        self.n_features, self.dtype, self.is_sparse = first.n_features, first.dtype, first.is_sparse
        return first

    @property
    def known_rows(self) -> int | None:
        return self._count

    @cached_property
    def n_rows(self) -> int:
        """The number of rows, which may take a pass to count."""
        return self._count or sum(rows.shape[0] for _, rows in self.chunks())

    def chunks(self, size: int = VIEWED_ROWS) -> Iterator[tuple[int, Rows]]:
        parts, self._begun, count = self._begun or self._parts(), None, 0
        for part in parts:
            if part.n_features != self.n_features:
                raise ValueError(
                    f"{part.name} has {part.n_features} features, but the first has "
                    f"{self.n_features}. Give every chunk the same columns."
                )
            if part.dtype == FLOAT64:
                self.dtype = FLOAT64
            if self._count is not None and count + part.n_rows > self._count:
                raise self._changed("more")
            for first, rows in part.chunks(size):
                yield count + first, rows
            count += part.n_rows
        if self._count not in (None, count):
            raise self._changed(f"{count:,}")
        self._count = count

    def weighted(self, weights: NDArray[np.float64]) -> Table:
        return WeightedStream(self, weights)

    def _table_of(self, rows: Rows) -> Table:
        return table_of(rows, self.name)

    def _read(self, which: slice | NDArray[np.intp]) -> Rows:
        indices = np.arange(*which.indices(self.n_rows)) if isinstance(which, slice) else which
        order = np.argsort(indices, kind="stable")
        ascending, taken = indices[order], np.empty((len(indices), self.n_features))
        for first, rows in self.chunks():
            within = slice(*ascending.searchsorted([first, first + rows.shape[0]]))
            taken[order[within]] = dense(rows[ascending[within] - first])
        return taken.astype(self.dtype, copy=False)

    def _changed(self, found: str) -> ValueError:
        return ValueError(
            f"{self.name} gave {self._count:,} rows on one pass and {found} on the next. It must "
            "give the same rows each time; for rows that come only once, use partial_fit."
        )


class FileTable(StreamTable):
    """The numbers of a table file."""

    def __init__(self, file: TableFile, names: Names) -> None:
        if names is not None and file.has_header:
            file = file.select(names)
        if file.has_header:
            self.names = names or file.names
        self._file, self.name, self._count = file, file.label, file.n_rows
        self._begin()

    def locate(self, row: int) -> str:
        return self._file.locate(row)

    def _parts(self) -> Iterator[Table]:
        return map(Table, self._file.numbers())


class FunctionTable(StreamTable):
    """The chunks that a function yields, each of which `open_chunk` checks."""

    def __init__(
        self,
        function: Callable[[], Iterable[Any]],
        names: Names,
        open_chunk: Callable[[Any, Names, str], Table],
    ) -> None:
        self._function, self._open_chunk, self.name, self.names = function, open_chunk, "X", names
        self.names = self._begin().names

    def _parts(self) -> Iterator[Table]:
        chunks = self._function()
        if hasattr(chunks, "shape") or not isinstance(chunks, Iterable):
            raise TypeError(
                f"X is a function, so it must return an iterator of chunks, not a "
                f"{type(chunks).__name__}. Yield arrays or frames from it."
            )
        for index, chunk in enumerate(chunks):
            if not is_empty(chunk):
                yield self._open_chunk(chunk, self.names, f"chunk {index} of X")


class WeightedStream(StreamTable):
    """The rows of a stream whose weight is above 0."""

    def __init__(self, whole: Table, weights: NDArray[np.float64]) -> None:
        if whole.known_rows is not None:
            check_weight_count(len(weights), whole.known_rows)
        self._describe_as(whole)
        self._whole, self._is_kept = whole, weights > 0
        self.weights = weights if self._is_kept.all() else weights[self._is_kept]
        self._count = len(self.weights)

    def locate(self, row: int) -> str:
        return self._whole.locate(int(np.flatnonzero(self._is_kept)[row]))

    def _parts(self) -> Iterator[Table]:
        for first, rows in self._whole.chunks():
            is_kept = self._is_kept[first : first + rows.shape[0]]
            if len(is_kept) == rows.shape[0] and is_kept.any():
                rows = rows if is_kept.all() else rows[is_kept]
                yield self._table_of(rows)
        check_weight_count(len(self._is_kept), self._whole.n_rows)


def is_empty(chunk: Any) -> bool:
    """Whether a chunk has no rows."""
    shape = getattr(chunk, "shape", None)
    if not shape:
        return isinstance(chunk, list | tuple) and not chunk
    return isinstance(shape[0], Integral) and shape[0] == 0  # a Dask frame's length is lazy
