"""Find clusters without a count: join neighbouring cells, except across a valley.

Neighbours are joined from the densest border to the sparsest, as in watershed clustering. A border
stays only if a sample of the rows is much thinner there than on either side, by more than chance.
"""

from __future__ import annotations

import math

import numpy as np

from csom._types import Floats, Units
from csom.analysis._cells import Cells

NARROW_ERRORS = 3.0  # standard errors
WIDE_ERRORS = 3.5  # more, since the emptiest of three places is taken


class Valleys:
    """Tests for a density under `depth` times that nearby, on `rows` that lie in `cell_of_row`."""

    def __init__(self, cells: Cells, rows: Floats, cell_of_row: Units, depth: float) -> None:
        self._cells, self._depth = cells, depth
        self._rows = rows[cell_of_row.argsort(kind="stable")]
        self._counts = np.bincount(cell_of_row, minlength=len(cells.hits))

    def is_narrow(self, border: Floats, inside: Floats, radius: float) -> bool:
        """Compare a ball at the border with one inside a group, which suits any shape."""
        length = float(np.linalg.norm(inside - border))
        if not (length and radius):
            return False
        places = np.array([0, length])
        along, across = self._offsets(border, (inside - border) / length, places, radius)
        return self._is_lower(*np.maximum(1 - along - across, 0), NARROW_ERRORS)

    def is_wide(self, border: Floats, first: Floats, second: Floats) -> bool:
        """Compare thin slices across the line between two groups' means.

        With many features a ball holds few rows unless it is so large that it blurs the valley.
        """
        if np.dot(first - border, second - first) * np.dot(second - border, second - first) >= 0:
            return False  # the border is not between them
        length = float(np.linalg.norm(second - first))
        direction = (second - first) / length
        sides = (np.array([first, second]) - border) @ direction
        places = np.r_[sides, 0, np.clip(sides / 2, -length / 8, length / 8)]
        along, across = self._offsets(border, direction, places, length)
        slices = np.maximum(1 - 16 * along, 0) * (1 - across)  # a quarter as thick as wide
        return self._is_lower(min(slices[2:], key=np.sum), min(slices[:2], key=np.sum), WIDE_ERRORS)

    def _offsets(
        self, origin: Floats, direction: Floats, places: Floats, radius: float
    ) -> tuple[Floats, Floats]:
        """Return how far the rows near a line lie from its `places`, and from it, in radii squared.

        A row counts as no farther from the line than its cell, which leaves out most of its noise.
        """
        start = origin @ direction
        along = np.einsum("ij,j->i", self._cells.centres, direction) - start
        across = (self._cells.distances(origin) ** 2 - along**2) / radius**2
        is_near = (across < 1) & (np.abs(along - places[:, None]).min(axis=0) < 2 * radius)
        rows = self._rows.compress(is_near.repeat(self._counts), axis=0)
        along = np.einsum("ij,j->i", rows, direction) - start
        across = across[is_near].repeat(self._counts[is_near])
        return ((along - places[:, None]) / radius) ** 2, across

    def _is_lower(self, low: Floats, high: Floats, n_errors: float) -> bool:
        """Compare two sums of the rows' weights, whose error is that of Poisson counts."""
        error = math.sqrt((low**2 + high**2).sum())
        return bool(low.sum() < min(self._depth * high.sum(), high.sum() - n_errors * error))


def join(cells: Cells, pairs: Units, valleys: Valleys, min_rows: int) -> Units:
    """Return a group number for each cell."""
    every = np.arange(len(cells.hits))
    radii = cells.radii(np.column_stack([every, every]))
    # A border is as sparse as the sparsest of its two ends and its middle.
    along = np.column_stack([radii[pairs], cells.radii(pairs)])

    def typical_cell(members: Units) -> int:
        ranked = members[np.argsort(radii[members], kind="stable")]
        rows = cells.hits[ranked].cumsum()
        return int(ranked[np.searchsorted(rows, rows[-1] / 2)])

    def is_valley(border: int, sides: list[Units]) -> bool:
        ends, inside = cells.centres[pairs[border]], max(map(typical_cell, sides), key=radii.item)
        middle = ends.mean(axis=0)
        sparsest = (*ends, middle)[along[border].argmax()]
        # With no radius, both groups are mostly repeats of one row each.
        radius = 2 * radii[inside] or along[border].max()
        means = (np.average(cells.centres[side], 0, cells.hits[side]) for side in sides)
        is_narrow = valleys.is_narrow(sparsest, cells.centres[inside], radius)
        return is_narrow or valleys.is_wide(middle, *means)

    groups, masses = every.tolist(), cells.hits.tolist()
    members = [[cell] for cell in groups]
    kept_apart: set[frozenset[int]] = set()
    order = np.argsort(along.max(axis=1), kind="stable")
    for border, (first, second) in zip(order.tolist(), pairs[order].tolist(), strict=True):
        a, b = groups[first], groups[second]
        if a == b or frozenset((a, b)) in kept_apart:
            continue
        are_large = min(masses[a], masses[b]) >= max(cells.mass, min_rows)
        if are_large and is_valley(border, [np.array(members[a]), np.array(members[b])]):
            kept_apart.add(frozenset((a, b)))
            continue
        if masses[a] < masses[b]:
            a, b = b, a
        for cell in members[b]:
            groups[cell] = a
        members[a] += members[b]
        masses[a] += masses[b]
    return np.array(groups, np.intp)
