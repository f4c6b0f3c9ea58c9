"""Choosing how a search rules units out: how many axes to project on, and whether to use balls.

The choice affects speed alone. Costs are rough counts of one core's cycles.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from csom._core.index import Index
from csom._core.linalg import matmul, principal_axes
from csom._core.search import UnmatchedRow, match

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from csom._core.prototypes import Prototypes

    Axes = NDArray[np.float64]

RANKS_IN_GROUPS = (1, 2, 3, 4, 6, 8, 12, 16, 24)
PROBE_ROWS = 32
AXES_SAMPLE = 1024
MIN_UNITS_FOR_BALLS = 192
SHARE_LEFT_BY_BALLS = 0.4
# Axes that leave more of the codebook's variance than this bound nothing.
MAX_VARIANCE_LEFT = 0.2
ROWS_TO_JUDGE_A_ROUTE = 256
MAX_PICKED = 16  # best units that a packet ranks in lanes
CALL_COST = 6000  # of checking the input and setting up a packet


@dataclass(frozen=True, eq=False)
class Route:
    index: Index
    axes: Axes | None
    row_cost: float


class Costs:
    """What each part of a search costs for one codebook."""

    def __init__(self, prototypes: Prototypes) -> None:
        self.n_units, self.n_features = prototypes.shape
        self.packet = 2 * prototypes.lanes  # rows, and also products per cycle
        vectors = -(-self.n_features // prototypes.lanes)
        self.measuring = 60 + 3 * vectors
        self.direct_row = self.n_units * (1 + vectors)
        self.dense_row = self.row(0, self.n_units, 0)
        self.dense_index = 20_000 + 3 * self.n_units * self.n_features
        self.pruned_index = 400_000 + self.n_units * (1000 + 30 * self.n_features)

    def row(self, rank: int, scored: float, measured: float) -> float:
        """One row of a full packet, given how many units it scores and measures."""
        products = scored * ((rank or self.n_features) + 3) + rank * self.n_features
        return products / self.packet + measured * self.measuring

    def is_direct_cheaper(self, k: int) -> bool:
        """Whether to measure all units: a packet ranks about 3k of them, one at a time."""
        return self.direct_row + 2 * self.n_units < 3 * k * (self.measuring + 3 * k)


class Router:
    """Sends dense rows down the route that is cheapest for them.

    An index is built only once searching without it has cost about as much as building it, so a
    single small query stays cheap and a stream of them gets fast. Routes are immutable, so a race
    between threads only builds one twice.
    """

    def __init__(self, prototypes: Prototypes, prune: bool, metric: str, masked: bool) -> None:
        self.prototypes, self.prune = prototypes, prune
        self.costs = Costs(prototypes)
        self.is_small = self.costs.direct_row < 2 * CALL_COST
        self.route: Route | None = None
        self.axes: Axes | None = None
        self.gap_index: Index | None = None
        self.wants_gap_index = masked and metric == "euclidean"
        self.is_settled = metric == "manhattan"  # which has no dot product to index
        self.spent = 0.0

    def match(
        self,
        rows: NDArray[Any],
        k: int,
        units: NDArray[np.intp],
        distances: NDArray[np.float64] | None,
        n_threads: int,
    ) -> None:
        costs = self.costs
        if k > MAX_PICKED and costs.is_direct_cheaper(k):
            match(self.prototypes, None, rows, k, units, distances, n_threads)
            return
        if not self.is_settled and len(rows):
            self._improve(rows, n_threads)
        route = self.route
        is_few = route and len(rows) * costs.direct_row < CALL_COST + costs.packet * route.row_cost
        index = route.index if route and (route.axes is not None or not is_few) else None
        if self.wants_gap_index and index and len(rows) >= ROWS_TO_JUDGE_A_ROUTE:
            self.gap_index, self.wants_gap_index = Index(self.prototypes, gaps=True), False
        n, scored, measured = match(
            self.prototypes, index, rows, k, units, distances, n_threads, self.gap_index
        )
        if n >= ROWS_TO_JUDGE_A_ROUTE and k == 1 and route and (rank := route.index.rank):
            # Rows unlike those that the axes were chosen for call for a new choice.
            self.is_settled = costs.row(rank, scored / n, measured / n) < 3 * route.row_cost

    def _improve(self, rows: NDArray[Any], n_threads: int) -> None:
        costs, n = self.costs, len(rows)
        self.spent += min(n * costs.direct_row, max(n, costs.packet) * costs.dense_row)
        if self.prune and self.spent > 2 * costs.pruned_index:
            try:
                self.route = pruned_route(self.prototypes, costs, rows, self.axes, n_threads)
            except UnmatchedRow:
                return  # The search itself will name the first such row.
            self.axes, self.is_settled, self.spent = self.route.axes, True, 0.0
        elif self.route is None and n * costs.direct_row > costs.dense_index:
            self.route = Route(Index(self.prototypes), None, costs.dense_row)


def pruned_route(
    prototypes: Prototypes, costs: Costs, rows: NDArray[Any], earlier: Axes | None, n_threads: int
) -> Route:
    """The cheapest route for rows like these, going on from an earlier codebook's axes."""
    balls = costs.n_units >= MIN_UNITS_FOR_BALLS
    scored = costs.n_units * (SHARE_LEFT_BY_BALLS if balls else 1)
    ranks = [groups * prototypes.group for groups in RANKS_IN_GROUPS]
    ranks = [rank for rank in ranks if earlier is None or rank >= len(earlier)]

    best_cost, best_axes, best_coordinates = costs.row(0, scored, 0), None, None
    centred, least_rank = None, 0.0
    for rank in ranks:
        if costs.row(rank, scored, 0) > 0.9 * best_cost:
            break
        if least_rank > max(32, min(costs.n_units, costs.n_features) / 12):
            break  # Too little structure to be worth the cost of finding more axes.
        if rank < least_rank:
            continue
        if centred is None:
            centred = prototypes.centred()
        axes = earlier = _main_axes(centred, rank, earlier, n_threads)
        coordinates = matmul(centred, axes.T.copy(), n_threads=n_threads)
        wanted, held = (1 - MAX_VARIANCE_LEFT) * _variance(centred), _variance(coordinates)
        if held < wanted:
            # No later axis holds more than the last of these.
            last = _variance(coordinates[:, -prototypes.group :]) / prototypes.group
            least_rank = rank + (wanted - held) / last if last else np.inf
            continue
        cost = costs.row(rank, scored, _close_calls(Index(prototypes, axes, coordinates), rows))
        if cost < best_cost:
            best_cost, best_axes, best_coordinates = cost, axes, coordinates
    return Route(Index(prototypes, best_axes, best_coordinates, balls), best_axes, best_cost)


def _main_axes(centred: Axes, rank: int, earlier: Axes | None, n_threads: int) -> Axes:
    sample = centred[:: -(-len(centred) // AXES_SAMPLE) | 1]
    is_warm = earlier is not None and len(earlier) == rank
    axes = principal_axes(sample, rank, 1 if is_warm else 2, earlier, n_threads)
    # The index's bounds hold only for orthonormal axes; zero axes are always safe.
    products = matmul(axes, axes.T.copy(), n_threads=n_threads)
    error = np.abs(products - np.diag(axes.any(axis=1))).sum(axis=1).max()
    return axes if error < 1e-12 else np.zeros_like(axes)


def _variance(points: Axes) -> float:
    return float(np.square(points[:: len(points) // 32 | 1]).sum())


def _close_calls(index: Index, rows: NDArray[Any]) -> float:
    """How many units a row has to measure directly, from rows spread over the input."""
    probe = rows[np.arange(PROBE_ROWS) * len(rows) // PROBE_ROWS]
    units = np.empty(PROBE_ROWS, np.intp)
    complete, _, measured = match(index.prototypes, index, probe, 1, units, None, 1)
    return measured / max(complete, 1)
