"""The best-matching-unit search. It picks its own route, and every route gives the same answer."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from csom._core.prototypes import Prototypes
from csom._core.search import UnmatchedRow, all_distances, nearest_to_one, unit_distances
from csom._core.sums import Addition, Sums
from csom._routes import Router
from csom._types import Floats, Units

if TYPE_CHECKING:
    from csom._core.sparse import SparseIndex

Answer = TypeVar("Answer")

MAX_SPARSE_DENSITY = 0.1  # fuller rows are quicker to search as dense ones
DENSE_BLOCK_VALUES = 1 << 20


class Search:
    """Exact nearest prototypes, and sums over their rows. Any number of threads may share one.

    Rows are a native float32 or float64 array, contiguous within a row, or a CSR matrix without
    duplicates. Differences are multiplied by `factors`. When `masked`, NaN is a gap. A row with
    nothing observed gets unit -1 and distance NaN; any other without a finite distance raises
    `UnmatchedRow`. With ``prune=False`` every unit is scored, which benchmarks compare against.
    """

    def __init__(
        self,
        codebook: NDArray[Any],
        factors: Floats | None = None,
        prune: bool = True,
        metric: str = "euclidean",
        masked: bool = False,
    ) -> None:
        self._options = factors, prune, metric, masked
        self._prototypes = Prototypes(codebook, factors, metric, masked)
        self._router = Router(self._prototypes, prune, metric, masked)
        self._reads_sparse = metric != "manhattan" and not masked
        self._sparse_index: SparseIndex | None = None

    @property
    def spread(self) -> float:
        """About how far apart the prototypes lie, in the column where that is furthest."""
        return self._prototypes.spread

    def moved(self, codebook: NDArray[Any]) -> Search:
        """Return a search of a nearby codebook, which starts from what this one has learnt."""
        search = Search(codebook, *self._options)
        search._router.follow(self._router)
        return search

    def nearest_to_one(self, X: object) -> Units | None:
        """Return the unit of an unchecked `X` if it is one clean row, and this is quickest."""
        return nearest_to_one(self._prototypes, X) if self._router.is_small else None

    def nearest(self, rows: Any, n_threads: int = 0) -> Units:
        """Return each row's unit."""
        units = np.empty(rows.shape[0], np.intp)
        self._match(rows, 1, units, None, n_threads)
        return units

    def match(self, rows: Any, k: int, n_threads: int = 0) -> tuple[Units, Floats]:
        """Return each row's `k` nearest units and their distances, nearest first."""
        units, distances = np.empty((rows.shape[0], k), np.intp), np.empty((rows.shape[0], k))
        self._match(rows, k, units, distances, n_threads)
        return units, distances

    def distances(self, rows: Any, n_threads: int = 0) -> Floats:
        """Return the distance from every row to every unit."""
        if isinstance(rows, np.ndarray):
            return all_distances(self._prototypes, rows, n_threads)
        return np.vstack(list(_as_dense(rows, lambda _, block: self.distances(block, n_threads))))

    def unit_distances(self, i: Units, j: Units) -> Floats:
        """Return the distances between the prototypes of units ``i[n]`` and ``j[n]``."""
        first, second = np.ascontiguousarray(i, np.intp), np.ascontiguousarray(j, np.intp)
        return unit_distances(self._prototypes, first, second)

    def sums(self, origin: Floats, n_rows: int) -> Sums:
        """Return empty sums about `origin`, laid out for about `n_rows` rows."""
        return Sums(self._prototypes, origin, n_rows)

    def add(
        self,
        sums: Sums,
        rows: Any,
        weights: Floats | None = None,
        n_threads: int = 0,
        units: Units | None = None,
    ) -> None:
        """Add the rows, or under cosine their directions, to the sums of their units.

        Those are searched for, unless they are given.
        """

        def add_block(part: slice, block: NDArray[Any]) -> None:
            shares = None if weights is None else weights[part]
            self.add(sums, block, shares, n_threads, None if units is None else units[part])

        if isinstance(rows, np.ndarray):
            found = np.empty(len(rows), np.intp) if units is None else units
            addition = Addition(sums, rows, found, weights)
            if units is None:
                self._router.match(rows, 1, found, None, n_threads, addition)
            addition.finish(n_threads)
        elif sums.is_about_zero and (index := self._index_for_sparse(rows, n_threads)):
            found = self.nearest(rows, n_threads) if units is None else units
            index.add(sums, rows, found, weights, n_threads)
        else:
            list(_as_dense(rows, add_block))

    def _match(
        self, rows: Any, k: int, units: Units, distances: Floats | None, n_threads: int
    ) -> None:
        def match_block(part: slice, block: NDArray[Any]) -> None:
            found = None if distances is None else distances[part]
            self._router.match(block, k, units[part], found, n_threads)

        if isinstance(rows, np.ndarray):
            self._router.match(rows, k, units, distances, n_threads)
        elif index := self._index_for_sparse(rows, n_threads):
            index.match(rows, k, units, distances, n_threads)
        else:
            list(_as_dense(rows, match_block))

    def _index_for_sparse(self, rows: Any, n_threads: int) -> SparseIndex | None:
        if not self._reads_sparse or rows.nnz > MAX_SPARSE_DENSITY * math.prod(rows.shape):
            return None
        if self._sparse_index is None:
            from csom._core.sparse import SparseIndex

            self._sparse_index = SparseIndex(self._prototypes, n_threads)
        return self._sparse_index


def _as_dense(rows: Any, ask: Callable[[slice, NDArray[Any]], Answer]) -> Iterator[Answer]:
    """Put a question to sparse rows, a small dense block at a time."""
    size = max(1, DENSE_BLOCK_VALUES // rows.shape[1])
    for first in range(0, rows.shape[0], size):
        part = slice(first, first + size)
        try:
            yield ask(part, rows[part].toarray())
        except UnmatchedRow as error:
            raise UnmatchedRow(first + error.row) from None
