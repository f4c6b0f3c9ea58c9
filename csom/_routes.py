"""When a search builds an index, and which route each query takes. Only speed depends on it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from csom._core.index import Index
from csom._core.search import MOST_RANKED_IN_LANES, UnmatchedRow, match
from csom._plans import Costs, Planner

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from csom._core.prototypes import Prototypes
    from csom._core.sums import Addition
    from csom._plans import Axes

ROWS_TO_JUDGE_A_ROUTE = 256
CALL_COST = 6000  # of checking the input and setting up a packet
# How many times the cost of a plan is spent on searching before one is made; at first, once.
PATIENCE_WITH_AXES, PATIENCE_WITH_A_PLAN = 0.5, 6.0


class Router:
    """Sends dense rows down the route that is cheapest for them.

    A route is planned only once searching without one has cost about as much as planning does, so
    a single small query stays cheap and a stream of them gets fast. An index is immutable, and any
    one gives the right answer, so a race between threads costs only time.
    """

    def __init__(self, prototypes: Prototypes, prune: bool, metric: str, masked: bool) -> None:
        self.prototypes, self.prune = prototypes, prune
        self.costs = Costs(prototypes)
        self.is_small = self.costs.direct_row < 2 * CALL_COST
        self.index: Index | None = None
        self.gap_index: Index | None = None
        self.wants_gap_index = masked and metric == "euclidean"
        self.is_settled = metric == "manhattan"  # which has no dot product to index
        # What the last plan found, for this codebook or for one that it moved on from.
        self.axes: Axes | None = None
        self.row_cost = self.costs.dense_row
        self.spent, self.patience = 0.0, 1.0

    def follow(self, earlier: Router) -> None:
        """Go on from the router of a nearby codebook. Its axes make planning cheap."""
        if earlier.axes is None:
            self.spent, self.patience = earlier.spent, earlier.patience
        else:
            self.axes, self.patience = earlier.axes, PATIENCE_WITH_AXES

    def match(
        self,
        rows: NDArray[Any],
        k: int,
        units: NDArray[np.intp],
        distances: NDArray[np.float64] | None,
        n_threads: int,
        addition: Addition | None = None,
    ) -> None:
        costs = self.costs
        if k > MOST_RANKED_IN_LANES and costs.is_direct_cheaper(k):
            match(self.prototypes, None, rows, k, units, distances, n_threads)
            return
        if not self.is_settled and len(rows):
            self._improve(rows, n_threads)
        index = self.index
        is_few = len(rows) * costs.direct_row < CALL_COST + costs.packet * self.row_cost
        if index and is_few and not index.rank:
            index = None
        if self.wants_gap_index and index and len(rows) >= ROWS_TO_JUDGE_A_ROUTE:
            self.gap_index, self.wants_gap_index = Index(self.prototypes, gaps=True), False
        n, scored, measured = match(
            self.prototypes, index, rows, k, units, distances, n_threads, self.gap_index, addition
        )
        if n >= ROWS_TO_JUDGE_A_ROUTE and k == 1 and index and index.rank:
            row_cost = costs.row(index.rank, scored / n, measured / n)
            # Rows unlike those that the axes were chosen for call for a new choice.
            if row_cost > 3 * self.row_cost:
                self.row_cost, self.is_settled = row_cost, False

    def _improve(self, rows: NDArray[Any], n_threads: int) -> None:
        prototypes, costs, n = self.prototypes, self.costs, len(rows)
        self.spent += min(n * costs.direct_row, max(n, costs.packet) * self.row_cost)
        if self.prune and self.spent > self.patience * costs.plan:
            # As many rows may be expected as there have been.
            planner = Planner(prototypes, costs, rows, self.spent / self.row_cost, n_threads)
            try:
                route = planner.cheapest(self.axes)
            except UnmatchedRow:
                return  # The search itself will name the first such row.
            self.index = planner.index_for(route)
            self.is_settled = planner.do_balls_pay(route) or not costs.may_have_balls
            self.axes, self.row_cost = route.axes, route.row_cost
            self.spent, self.patience = 0.0, PATIENCE_WITH_A_PLAN
        elif self.index is None and n * costs.direct_row > costs.dense_index:
            self.index = Index(prototypes)
