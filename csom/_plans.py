"""Planning how a search rules units out: how many axes to project on, and whether to use balls.

The choice affects speed alone. Costs are rough counts of one core's cycles.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from csom._core.index import Index
from csom._core.linalg import matmul, principal_axes
from csom._core.search import match

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from csom._core.prototypes import Prototypes

    Axes = NDArray[np.float64]

RANKS_IN_GROUPS = (1, 2, 3, 4, 6, 8, 12, 16, 24)
PROBE_ROWS = 32
AXES_SAMPLE = 1024
MIN_UNITS_FOR_BALLS = 192
SHARE_LEFT_BY_BALLS = 0.4
BALL_COST = 400  # for each unit that is put in one
# Axes that leave more of the codebook's variance than this bound nothing.
MAX_VARIANCE_LEFT = 0.2


class Route(NamedTuple):
    """Axes to project on, or None; the codebook along them; and what a row then costs."""

    axes: Axes | None
    coordinates: Axes | None
    row_cost: float
    without_balls: Index | None = None


class Costs:
    """What each part of a search costs for one codebook."""

    def __init__(self, prototypes: Prototypes) -> None:
        self.n_units, self.n_features = prototypes.shape
        self.packet = 2 * prototypes.lanes  # rows, and also products per cycle
        self.may_have_balls = self.n_units >= MIN_UNITS_FOR_BALLS
        vectors = -(-self.n_features // prototypes.lanes)
        self.measuring = 60 + 3 * vectors
        self.direct_row = self.n_units * (1 + vectors)
        self.dense_row = self.row(0, self.n_units, 0)
        self.dense_index = 20_000 + 3 * self.n_units * self.n_features
        self.plan = 150_000 + self.n_units * (400 + 12 * self.n_features)

    def row(self, rank: int, scored: float, measured: float) -> float:
        """One row of a full packet, given how many units it scores and measures."""
        products = scored * ((rank or self.n_features) + 3) + rank * self.n_features
        return products / self.packet + measured * self.measuring

    def is_direct_cheaper(self, k: int) -> bool:
        """Whether to measure all units: a packet ranks about 3k of them, one at a time."""
        return self.direct_row + 2 * self.n_units < 3 * k * (self.measuring + 3 * k)


class Planner:
    """Finds the cheapest route for `n_rows` rows like these."""

    def __init__(
        self,
        prototypes: Prototypes,
        costs: Costs,
        rows: NDArray[Any],
        n_rows: float,
        n_threads: int,
    ) -> None:
        self.prototypes, self.costs, self.rows = prototypes, costs, rows
        self.n_rows, self.n_threads = n_rows, n_threads
        self.scored = costs.n_units * (SHARE_LEFT_BY_BALLS if costs.may_have_balls else 1)

    def cheapest(self, earlier: Axes | None) -> Route:
        """Try ever more axes, going on from those of an earlier codebook."""
        costs, group = self.costs, self.prototypes.group
        best, least_rank = Route(None, None, costs.row(0, self.scored, 0)), 0.0
        if earlier is not None:
            kept = self._probed(earlier, self._along(earlier))
            best = min(best, kept, key=lambda route: route.row_cost)
            at_stake = self.n_rows * (kept.row_cost - costs.row(len(earlier), self.scored, 0))
            if at_stake < costs.plan or len(self.rows) < PROBE_ROWS:
                return best  # Better axes would not repay the search, or too few rows can tell.
        for rank in (groups * group for groups in RANKS_IN_GROUPS):
            if costs.row(rank, self.scored, 0) > 0.9 * best.row_cost:
                break
            if least_rank > max(32, min(costs.n_units, costs.n_features) / 12):
                break  # Too little structure to be worth the cost of finding more axes.
            if rank < max(least_rank, 0 if earlier is None else len(earlier)):
                continue
            axes = earlier = _main_axes(self._centred, rank, earlier, self.n_threads)
            coordinates = self._along(axes)
            wanted = (1 - MAX_VARIANCE_LEFT) * _variance(self._centred)
            if (held := _variance(coordinates)) < wanted:
                # No later axis holds more than the last of these.
                last = _variance(coordinates[:, -group:]) / group
                least_rank = rank + (wanted - held) / last if last else np.inf
            elif (route := self._probed(axes, coordinates)).row_cost < best.row_cost:
                best = route
        return best

    def index_for(self, route: Route) -> Index:
        balls = self.do_balls_pay(route)
        if route.without_balls is None or balls:
            return Index(self.prototypes, route.axes, route.coordinates, balls)
        return route.without_balls

    def do_balls_pay(self, route: Route) -> bool:
        dims = self.costs.n_features if route.axes is None else len(route.axes)
        saved = self.n_rows * (1 - SHARE_LEFT_BY_BALLS) * (dims + 3) / self.costs.packet
        return self.costs.may_have_balls and saved > BALL_COST

    @cached_property
    def _centred(self) -> Axes:
        return self.prototypes.centred()

    def _along(self, axes: Axes) -> Axes:
        return matmul(self._centred, axes.T.copy(), n_threads=self.n_threads)

    def _probed(self, axes: Axes, coordinates: Axes) -> Route:
        """Count the units that rows from all over the input have to measure directly."""
        index, units = Index(self.prototypes, axes, coordinates), np.empty(PROBE_ROWS, np.intp)
        probe = self.rows[np.arange(PROBE_ROWS) * len(self.rows) // PROBE_ROWS]
        complete, _, measured = match(self.prototypes, index, probe, 1, units, None, 1)
        row_cost = self.costs.row(len(axes), self.scored, measured / max(complete, 1))
        return Route(axes, coordinates, row_cost, index)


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
