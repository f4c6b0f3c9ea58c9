"""Give every unit the mean target of its rows."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csom._core.groups import add_by_group
from csom._map import Map
from csom._som import SOM
from csom._types import Floats, Units
from csom.analysis._common import distinct_pairs, ratio
from csom.analysis._passes import batches, paired
from csom.metrics._pair_counts import PairCounts

VOTING_UNITS = 4
MOST_BORROWED_ROWS = 3.0
DETOUR = 100.0  # how much longer a step counts where no row links its two units


class Numbers(NamedTuple):
    """Targets `y` of shape ``(n_rows, width)``, in which NaN is unknown."""

    y: NDArray[Any]
    width: int

    def expand(self, y: NDArray[Any]) -> Floats:
        """Return some of the targets as columns of numbers."""
        return y

    def vote(self, y: NDArray[Any], cells: Units, weights: Floats, totals: Floats) -> None:
        """Add weighted targets to ``totals[0, cells]``, and their weights to ``totals[1]``."""
        add_by_group(y, cells, weights, *totals)

    def support(self, totals: Floats) -> Floats:
        """Return the weight of the votes behind each sum, in a shape that broadcasts."""
        return totals[1]


class Classes(Numbers):
    """Class numbers below `width`, or -1. They stand for one-hot columns, too wide to be made."""

    def expand(self, y: NDArray[Any]) -> Floats:
        return np.where(y[:, None] < 0, np.nan, y[:, None] == np.arange(self.width))

    def vote(self, y: NDArray[Any], cells: Units, weights: Floats, totals: Floats) -> None:
        places = np.where(y[:, None] < 0, -1, cells * self.width + y[:, None])
        add_by_group(np.ones((len(y), 1)), places, weights, *totals.reshape(2, -1))

    def support(self, totals: Floats) -> Floats:
        return totals[1].sum(axis=1, keepdims=True)


def unit_means(som: SOM, X: Any, targets: Numbers) -> tuple[Floats, Floats]:
    """Return each unit's mean target, ``(n_units, width)``, and the number of rows behind it.

    A row also votes, more weakly, on its runners-up. Those votes count for a few rows at most:
    they steady a unit that has few rows of its own without blurring one that has many.
    """
    fitted = som._fitted_map()
    n_units = len(fitted.codebook)
    # Each unit has two cells: one for its own rows' votes, and next to it one for the borrowed.
    totals, links = np.zeros((2, 2 * n_units, targets.width)), PairCounts(n_units)
    for place, _, units, distances in paired(batches(som, X, VOTING_UNITS), targets.y, "y"):
        links.add(units[:, 0], units[:, :2][:, -1])
        cells = 2 * units + 1
        cells[:, 0] -= 1
        # The eighth power, so that a unit 10% farther than the best gets half a vote.
        weights = np.divide(distances[:, :1], distances, np.ones(units.shape), where=distances > 0)
        for _ in range(3):
            weights *= weights
        targets.vote(targets.y[place], cells, weights, totals)
    sums, support = totals[0], targets.support(totals)
    cap = MOST_BORROWED_ROWS / np.maximum(support[1::2], MOST_BORROWED_ROWS)
    sums, support = (total[::2] + total[1::2] * cap for total in (sums, support))
    means = ratio(sums, support)
    if not support.all():
        _spread(means, fitted, np.column_stack(links.table()[:2]))
    return means, support


def _spread(means: Floats, fitted: Map, links: Units) -> None:
    """Replace each NaN by the value of the nearest unit that has one."""
    is_known = ~np.isnan(means)
    if not is_known.any(axis=0).all():
        raise ValueError("y has no known value for a row with observed features. Label some rows.")
    alike: dict[bytes, list[int]] = {}  # the columns that are unknown on the same units
    for column in np.flatnonzero(~is_known.all(axis=0)).tolist():
        alike.setdefault(is_known[:, column].tobytes(), []).append(column)
    for columns in alike.values():
        means[:, columns] = means[:, columns][_donors(fitted, links, is_known[:, columns[0]])]


def _donors(fitted: Map, links: Units, is_labelled: NDArray[np.bool_]) -> Units:
    """Return each unit's nearest labelled unit, by paths that keep to the data where they can."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    n_units, labelled = len(is_labelled), np.flatnonzero(is_labelled)
    links = distinct_pairs(links)
    pairs = distinct_pairs(links, fitted.topology.edges)
    # Squared lengths favour many short steps through the data over one leap across a gap.
    costs = fitted.unit_distances(pairs[:, 0], pairs[:, 1]) ** 2 + np.finfo(float).tiny
    costs[~np.isin(pairs @ (n_units, 1), links @ (n_units, 1))] *= DETOUR
    graph = csr_array((costs, tuple(pairs.T.astype(np.int32))), (n_units, n_units))
    *_, donors = dijkstra(graph, False, labelled, return_predecessors=True, min_only=True)
    for unit in np.flatnonzero(donors < 0):  # on a piece of the grid that has no labels
        distances = fitted.unit_distances(np.full_like(labelled, unit), labelled)
        donors[unit] = labelled[distances.argmin()]
    return donors
