"""Which edges of a mesh cross another."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from csom._types import Floats, Units
from csom.plot._polygons import cross
from csom.topology import Topology

_BLOCK = 128
_RIVALS = 512


class Crossings:
    """Finds a mesh's twists. Edges that cross on the grid too, as diagonals do, are none."""

    def __init__(self, topology: Topology) -> None:
        self.edges = topology.edges
        self._on_grid = np.array(topology.positions, dtype=np.float64)[self.edges]
        lengths = np.linalg.norm(self._on_grid[:, 0] - self._on_grid[:, 1], axis=1)
        if len(lengths):
            self._on_grid[lengths > 2 * np.median(lengths)] = 0  # a seam's edges pass over nothing

    def __call__(self, points: Floats) -> NDArray[np.bool_]:
        """Return whether each edge crosses another when the units lie at `points`."""
        spread = np.ptp(points, axis=0)
        segments = ((points - points.min(axis=0)) / np.where(spread, spread, 1))[self.edges]
        low = np.minimum(segments[:, 0], segments[:, 1]).T.astype(np.float32, order="C")
        high = np.maximum(segments[:, 0], segments[:, 1]).T.astype(np.float32, order="C")
        crosses = np.zeros(len(segments), dtype=bool)
        # A compact block of edges has few rivals. In a tangle it has many, but is soon all marked.
        for block in _compact_blocks(low + high):
            around = low[:, block].min(axis=1)[:, None], high[:, block].max(axis=1)[:, None]
            near = np.flatnonzero(_overlap(low, high, *around))
            first, size = 0, _RIVALS if len(near) <= _RIVALS else 32
            while first < len(near) and len(block := block[~crosses[block]]):
                rivals = near[first : first + size]
                first, size = first + size, min(4 * size, 16 * _RIVALS)
                boxes = low[:, block, None], high[:, block, None], low[:, rivals], high[:, rivals]
                i, j = np.divmod(np.flatnonzero(_overlap(*boxes)), len(rivals))
                i, j = _crossing(segments, block[i], rivals[j])
                is_twist = ~_cross(self._on_grid[i], self._on_grid[j])
                crosses[i[is_twist]] = crosses[j[is_twist]] = True
        return crosses


def _compact_blocks(places: np.ndarray) -> list[Units]:
    n = places.shape[1]
    if not n:
        return []
    n_cuts = math.ceil(math.sqrt(n / _BLOCK))
    strips = np.array_split(np.argsort(places[0]), n_cuts)
    return [b for s in strips for b in np.array_split(s[np.argsort(places[1, s])], n_cuts)]


def _overlap(low: np.ndarray, high: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    return (low[0] <= highs[0]) & (lows[0] <= high[0]) & (low[1] <= highs[1]) & (lows[1] <= high[1])


def _crossing(segments: Floats, i: Units, j: Units) -> tuple[Units, Units]:
    found = _cross(segments.take(i, axis=0), segments.take(j, axis=0))
    return i[found], j[found]


def _cross(a: Floats, b: Floats) -> NDArray[np.bool_]:
    """Whether segments cross; sharing an end or lying along each other does not count."""
    return _straddles(a, b) & _straddles(b, a)


def _straddles(line: Floats, segment: Floats) -> NDArray[np.bool_]:
    along = line[:, 1] - line[:, 0]
    one, other = (cross(along, segment[:, end] - line[:, 0]) for end in (0, 1))
    return one * other < -1e-24  # not 0, for points that are in line but for rounding
