"""Prototypes for small, distant clusters.

A batch step averages a unit's rows with its neighbours'. A few rows far from all the others lose
that vote, so their prototype stays in the empty space between. The default algorithm's last steps
leave such a unit at the mean of its own rows.
"""

from __future__ import annotations

import numpy as np

from csom._core.means import move_to_means
from csom._data.space import Space
from csom._search import Search
from csom._types import Floats

CANDIDATES = 16


class Outposts:
    """The outermost occupied units, and their own sums from before smoothing."""

    def __init__(self, codebook: Floats, search: Search, sums: Floats, error: float) -> None:
        weights = sums[:, codebook.shape[1]]
        distances = search.distances(codebook.mean(axis=0, keepdims=True), 1)[0]
        occupied = np.flatnonzero(weights)
        self.units = occupied[np.argsort(distances[occupied], kind="stable")[-CANDIDATES:]]
        self.sums = sums[self.units]
        self.data_radius = (distances * weights).sum() / weights.sum() + error

    def hold(
        self, codebook: Floats, space: Space, origin: Floats, low: Floats, high: Floats
    ) -> None:
        """Move back those that smoothing left further from their rows than the data is wide."""
        own_means = codebook[self.units]
        move_to_means(own_means, self.sums, origin, low, high, n_threads=1)
        stranded = space.distance(own_means, codebook[self.units]) > self.data_radius
        codebook[self.units[stranded]] = own_means[stranded]
