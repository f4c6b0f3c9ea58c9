"""The units that win rows, each as a *cell*: a mass at the mean of its rows."""

from __future__ import annotations

import numpy as np

from csom._data.table import CONVERTED_VALUES
from csom._search import Search
from csom._types import Floats, Units
from csom.analysis._common import distinct_pairs

# Density is measured over enough rows to tame chance, and enough cells to hide their lumpiness.
DENSITY_ROWS = 30
DENSITY_CELLS = 4
BRIDGED_CELLS = 8


class Cells:
    """Which cells are neighbours, and how sparse the rows are around them."""

    def __init__(self, centres: Floats, hits: Units, n_threads: int) -> None:
        self.centres, self.hits = centres, hits
        self.mass = max(DENSITY_ROWS, DENSITY_CELLS * hits.mean())
        self._search, self._n_threads = Search(centres), n_threads

    def around(self, places: Floats, k: int) -> tuple[Units, Floats]:
        """Return the `k` cells nearest to each place, and their distances."""
        return self._search.match(places, min(k, len(self.hits)), self._n_threads)

    def distances(self, place: Floats) -> Floats:
        """Return the distance from one place to every cell."""
        return self._search.distances(place[None], self._n_threads)[0]

    def neighbors(self, links: Units, n_rows: int) -> Units:
        """Return `links`, and the pairs of cells that are too close for a gap to part them."""
        pairs = distinct_pairs(links, self._holders(n_rows))
        return distinct_pairs(pairs, self._bridges(pairs))

    def radii(self, pairs: Units) -> Floats:
        """Return the RMS distance from each pair's midpoint to its nearest `mass` rows."""
        radii = np.empty(len(pairs))
        size = max(1, CONVERTED_VALUES // (2 * self.centres.shape[1] + 4 * DENSITY_ROWS))
        for first in range(0, len(pairs), size):
            midpoints = self.centres[pairs[first : first + size]].mean(axis=1)
            cells, distances = self.around(midpoints, DENSITY_ROWS)
            held = self.hits[cells]
            used = np.clip(self.mass - (held.cumsum(axis=1) - held), 0, held)
            radii[first : first + size] = np.sqrt((used * distances**2).sum(1) / used.sum(1))
        return radii

    def _holders(self, n_rows: int) -> Units:
        """Pair each cell with those that hold its `n_rows` nearest rows, counting its own."""
        cells, _ = self.around(self.centres, n_rows)
        held = self.hits[cells]
        cell, rank = np.nonzero(held.cumsum(axis=1) - held < n_rows)
        return np.column_stack([cell, cells[cell, rank]])

    def _bridges(self, pairs: Units) -> Units:
        """Pair the cells whose own pairs, continued in a straight line, would meet between them.

        So a chance break in a thin cluster is bridged, but not as narrow a gap along its side.
        """
        n_cells, (near, lengths) = len(self.hits), self.around(self.centres, BRIDGED_CELLS)
        codes = np.arange(n_cells)[:, None] * n_cells + near
        is_paired = np.isin(codes, [pairs @ (n_cells, 1), pairs @ (1, n_cells)])
        first, rank = np.nonzero(~is_paired & (lengths > 0))
        second, gaps = near[first, rank], lengths[first, rank]

        def reach(cells: Units, others: Units) -> Floats:
            """How far a cell's partners lie behind it as seen from the other, by the cosine law."""
            partners = near[cells]
            far = self._search.unit_distances(partners.ravel(), others.repeat(near.shape[1]))
            behind = far.reshape(partners.shape) ** 2 - lengths[cells] ** 2 - gaps[:, None] ** 2
            return (behind * is_paired[cells]).max(axis=1) / (2 * gaps)

        return np.column_stack([first, second])[gaps < reach(first, second) + reach(second, first)]
