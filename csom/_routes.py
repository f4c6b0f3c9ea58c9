"""Choosing how a search rules units out: how many axes to project on, and whether to use balls.

The choice affects speed alone. Costs are rough counts of one core's cycles.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ._core.index import Index
from ._core.linalg import matmul, principal_axes
from ._core.search import match

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ._core.prototypes import Prototypes

    Axes = NDArray[np.float64]

RANKS_IN_GROUPS = (1, 2, 3, 4, 6, 8, 12, 16, 24)
PROBE_ROWS = 32
AXES_SAMPLE = 1024
MIN_UNITS_FOR_BALLS = 192
SHARE_LEFT_BY_BALLS = 0.4
# Axes that leave more of the codebook's variance than this bound nothing.
MAX_VARIANCE_LEFT = 0.2


class Route(NamedTuple):
    index: Index
    axes: Axes | None
    row_cost: float


class Costs:
    """What each part of a search costs for one codebook."""

    def __init__(self, prototypes: Prototypes) -> None:
        self.n_units, self.n_features = prototypes.shape
        self.lanes = prototypes.lanes
        vectors = -(-self.n_features // self.lanes)
        self.measuring = 60 + 3 * vectors
        self.direct_row = self.n_units * (1 + vectors)
        self.dense_row = self.row(0, self.n_units, 0)
        self.dense_index = 20_000 + 3 * self.n_units * self.n_features
        self.pruned_index = 400_000 + self.n_units * (1000 + 30 * self.n_features)

    def row(self, rank: int, scored: float, measured: float) -> float:
        """One row of a full packet, given how many units it scores and measures."""
        products = scored * ((rank or self.n_features) + 3) + rank * self.n_features
        return products / (2 * self.lanes) + measured * self.measuring


def dense_route(prototypes: Prototypes, costs: Costs) -> Route:
    return Route(Index(prototypes), None, costs.dense_row)


def pruned_route(
    prototypes: Prototypes, costs: Costs, rows: NDArray[Any], earlier: Axes | None, n_threads: int
) -> Route:
    """The cheapest route for rows like these, going on from an earlier codebook's axes."""
    balls = costs.n_units >= MIN_UNITS_FOR_BALLS
    scored = costs.n_units * (SHARE_LEFT_BY_BALLS if balls else 1)
    ranks = [groups * prototypes.group for groups in RANKS_IN_GROUPS]
    ranks = [rank for rank in ranks if earlier is None or rank >= len(earlier)]

    best_cost, best_axes, best_coordinates = costs.row(0, scored, 0), None, None
    centred = None
    for rank in ranks:
        if costs.row(rank, scored, 0) > 0.8 * best_cost:
            break
        if centred is None:
            centred = prototypes.centred()
        axes = earlier = _main_axes(centred, rank, earlier, n_threads)
        coordinates = matmul(centred, axes.T.copy(), n_threads=n_threads)
        if _variance(coordinates) < (1 - MAX_VARIANCE_LEFT) * _variance(centred):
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
    probe = rows[:: -(-len(rows) // PROBE_ROWS)]
    units = np.empty(len(probe), np.intp)
    _, measured = match(index.prototypes, index, probe, 1, units, None, 1)
    return measured / len(probe)
