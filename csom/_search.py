"""The best-matching-unit search. It picks its own route, and every route gives the same answer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ._core.prototypes import Prototypes
from ._core.search import UnmatchedRow, all_distances, match
from ._routes import Costs, dense_route, pruned_route

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ._core.index import Index
    from ._routes import Axes, Route

# With fewer rows, the work that a call did says too little about its route.
ROWS_TO_JUDGE_A_ROUTE = 256


class Search:
    """Exact nearest prototypes under the distance ``|(x - w) * factors|``.

    An index is built only once searching without it has cost about as much as building it, so a
    single small query stays cheap and a stream of them gets fast. Threads may share a search: a
    route is immutable, and a race only builds one twice.

    Rows are native float32 or float64 and contiguous. One without a finite distance raises
    `UnmatchedRow`. With ``prune=False`` every unit is scored, which benchmarks compare against.
    """

    def __init__(
        self, codebook: NDArray[Any], factors: NDArray[np.float64] | None = None, prune: bool = True
    ) -> None:
        self._factors, self._prune = factors, prune
        self._prototypes = Prototypes(codebook, factors)
        self._costs = Costs(self._prototypes)
        self._route: Route | None = None
        self._is_final = False
        self._axes: Axes | None = None
        self._rows_seen = 0
        self._few_rows = 0.0

    def moved(self, codebook: NDArray[Any]) -> Search:
        """A search of a nearby codebook, which starts from this one's axes."""
        search = Search(codebook, self._factors, self._prune)
        search._axes = self._axes
        return search

    def nearest(self, rows: NDArray[Any], n_threads: int = 0) -> NDArray[np.intp]:
        units = np.empty(len(rows), np.intp)
        if len(rows) < self._few_rows and self._is_final:
            match(self._prototypes, None, rows, 1, units, None, n_threads)
        else:
            self._run(rows, 1, units, None, n_threads)
        return units

    def match(
        self, rows: NDArray[Any], k: int, n_threads: int = 0
    ) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Each row's `k` nearest units and their distances, nearest first."""
        units, distances = np.empty((len(rows), k), np.intp), np.empty((len(rows), k))
        self._run(rows, k, units, distances, n_threads)
        return units, distances

    def distances(self, rows: NDArray[Any], n_threads: int = 0) -> NDArray[np.float64]:
        return all_distances(self._prototypes, rows, n_threads)

    def _run(
        self,
        rows: NDArray[Any],
        k: int,
        units: NDArray[np.intp],
        distances: NDArray[np.float64] | None,
        n_threads: int,
    ) -> None:
        index = self._index_for(rows, n_threads)
        scored, measured = match(self._prototypes, index, rows, k, units, distances, n_threads)
        route, n = self._route, len(rows)
        if n >= ROWS_TO_JUDGE_A_ROUTE and k == 1 and route and route.index.rank:
            # Rows unlike those that the axes were chosen for call for a new choice.
            cost = self._costs.row(route.index.rank, scored / n, measured / n)
            if cost > 3 * route.row_cost:
                self._is_final, self._rows_seen = False, 0

    def _index_for(self, rows: NDArray[Any], n_threads: int) -> Index | None:
        costs, n = self._costs, len(rows)
        if not self._is_final and n:
            self._rows_seen += n
            row_cost = min(costs.direct_row, costs.dense_row * max(1, 2 * costs.lanes / n))
            if self._prune and self._rows_seen * row_cost > 2 * costs.pruned_index:
                self._plan(rows, n_threads)
            elif self._route is None and n * costs.direct_row > costs.dense_index:
                self._take(dense_route(self._prototypes, costs))
        return None if self._route is None or n < self._few_rows else self._route.index

    def _plan(self, rows: NDArray[Any], n_threads: int) -> None:
        try:
            route = pruned_route(self._prototypes, self._costs, rows, self._axes, n_threads)
        except UnmatchedRow:
            return  # The search itself will name the first such row.
        self._take(route)
        self._axes, self._is_final = route.axes, True

    def _take(self, route: Route) -> None:
        packet_cost = 1500 + 2 * self._costs.lanes * route.row_cost
        self._route, self._few_rows = route, packet_cost / self._costs.direct_row
