"""Find clusters without a count: join the units that rows link, except across a valley.

Each unit that wins rows is a *cell*: a mass at the mean of its rows. Two cells are neighbours if
they are some row's best two units, which also heals tears in the map, or if one holds some of the
other's few nearest rows, which keeps a map with more units than rows from shattering. Neighbours
are joined from the densest border to the sparsest, as in watershed clustering, and a border stays
only if it is much emptier than a typical place on either side, by more than chance.
"""

from __future__ import annotations

import math

import numpy as np

from csom._data.table import CONVERTED_VALUES
from csom._search import Search
from csom._types import Floats, Units
from csom.analysis._common import distinct_pairs

# Density is measured over enough rows to tame chance, and enough cells to hide their lumpiness.
DENSITY_ROWS = 30
DENSITY_CELLS = 4
NEARBY_CELLS = 96
STANDARD_ERRORS = 2.5


class Cells:
    """Masses at points, from which the density of the rows is estimated anywhere."""

    def __init__(self, centres: Floats, hits: Units, n_threads: int) -> None:
        self.centres, self.hits = centres, hits
        self.mass = max(DENSITY_ROWS, DENSITY_CELLS * hits.mean())
        self._search, self._n_threads = Search(centres), n_threads

    def around(self, places: Floats, k: int = NEARBY_CELLS) -> tuple[Units, Floats]:
        """Return the `k` cells nearest to each place, and their distances."""
        return self._search.match(places, min(k, len(self.hits)), self._n_threads)

    def close_pairs(self, n_rows: int) -> Units:
        """Pair each cell with those that hold its `n_rows` nearest rows, counting its own."""
        cells, _ = self.around(self.centres, n_rows)
        held = self.hits[cells]
        cell, rank = np.nonzero(held.cumsum(axis=1) - held < n_rows)
        return np.column_stack([cell, cells[cell, rank]])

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

    def is_valley(self, border: Floats, inside: Floats, radius: float, depth: float) -> bool:
        """Whether the density at `border` is clearly under `depth` times that at `inside`."""
        cells, distances = self.around(np.stack([border, inside]))
        kernel = 1 - (np.minimum(distances, 2 * radius) / (2 * radius)) ** 2
        low, high = (kernel * self.hits[cells]).sum(axis=1)
        error = math.sqrt((kernel**2 * self.hits[cells]).sum())  # of a sum of Poisson counts
        return bool(low < depth * high and high - low > STANDARD_ERRORS * error)


def join(cells: Cells, links: Units, min_rows: int, depth: float) -> Units:
    """Return a group number for each cell."""
    every = np.arange(len(cells.hits))
    pairs = distinct_pairs(links, cells.close_pairs(min_rows))
    radii = cells.radii(np.column_stack([every, every]))
    # A border is as sparse as the sparsest of its two ends and its middle.
    along = np.column_stack([radii[pairs], cells.radii(pairs)])

    def typical_cell(members: list[int]) -> int:
        ranked = np.array(members)[np.argsort(radii[members], kind="stable")]
        rows = cells.hits[ranked].cumsum()
        return int(ranked[np.searchsorted(rows, rows[-1] / 2)])

    groups, masses = every.tolist(), cells.hits.tolist()
    members = [[cell] for cell in groups]
    kept_apart: set[frozenset[int]] = set()
    for border in np.argsort(along.max(axis=1), kind="stable"):
        a, b = (groups[cell] for cell in pairs[border])
        if a == b or frozenset((a, b)) in kept_apart:
            continue
        if min(masses[a], masses[b]) >= max(cells.mass, min_rows):
            inside = max(typical_cell(members[a]), typical_cell(members[b]), key=radii.item)
            ends = cells.centres[pairs[border]]
            sparsest = (*ends, ends.mean(axis=0))[along[border].argmax()]
            # With no radius, both groups are mostly repeats of one row each.
            radius = radii[inside] or along[border].max() / 2
            if radius and cells.is_valley(sparsest, cells.centres[inside], radius, depth):
                kept_apart.add(frozenset((a, b)))
                continue
        if masses[a] < masses[b]:
            a, b = b, a
        for cell in members[b]:
            groups[cell] = a
        members[a] += members[b]
        masses[a] += masses[b]
    return np.array(groups, np.intp)
