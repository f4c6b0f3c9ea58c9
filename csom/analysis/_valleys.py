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
SHALLOW = 0.7  # of the depth asked for
WAY_SHARES = np.arange(1, 32) / 32


class Valleys:
    """Tests for a density under `depth` times that nearby, on `rows` that lie in `cell_of_row`."""

    def __init__(self, cells: Cells, rows: Floats, cell_of_row: Units, depth: float) -> None:
        self._cells, self._depth = cells, depth
        self._rows = rows[cell_of_row.argsort(kind="stable")]
        self._counts = np.bincount(cell_of_row, minlength=len(cells.hits))

    def is_narrow(self, border: Floats, inside: Floats, beyond: Floats, radius: float) -> bool:
        """Compare balls with one `inside` the sparser group, which suits any shape.

        With many features cells lie on a shell, so that no border may run through a dense middle.
        A shallow valley therefore counts only if it also crosses the straight way to `beyond`.
        """
        depth = self._ball_ratio(inside, border, np.ones(1), radius)
        if self._depth * SHALLOW <= depth < self._depth:
            depth = self._ball_ratio(inside, beyond, WAY_SHARES, radius)
        return depth < self._depth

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
        low, high = min(slices[2:], key=np.sum), min(slices[:2], key=np.sum)
        return _clear_ratio(low, high, WIDE_ERRORS) < self._depth

    def _ball_ratio(self, start: Floats, end: Floats, shares: Floats, radius: float) -> float:
        """Compare the emptiest ball at these shares of the way with that at the start."""
        length = float(np.linalg.norm(end - start))
        if not (length and radius):
            return 1.0
        places = np.r_[0, shares * length]
        along, across = self._offsets(start, (end - start) / length, places, radius)
        balls = np.maximum(1 - along - across, 0)
        return _clear_ratio(min(balls[1:], key=np.sum), balls[0], NARROW_ERRORS)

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


def _clear_ratio(low: Floats, high: Floats, n_errors: float) -> float:
    """Return the ratio of two sums of the rows' weights, or 1 if Poisson noise could explain it."""
    is_clear = high.sum() - low.sum() > n_errors * math.sqrt((low**2 + high**2).sum())
    return float(low.sum() / high.sum()) if is_clear else 1.0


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
        beyond, inside = sorted(map(typical_cell, sides), key=radii.item)
        ends = cells.centres[pairs[border]]
        middle = ends.mean(axis=0)
        sparsest = (*ends, middle)[along[border].argmax()]
        # With no radius, both groups are mostly repeats of one row each.
        radius = 2 * radii[inside] or along[border].max()
        means = (np.average(cells.centres[side], 0, cells.hits[side]) for side in sides)
        is_narrow = valleys.is_narrow(
            sparsest, cells.centres[inside], cells.centres[beyond], radius
        )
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
