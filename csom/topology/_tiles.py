"""Distances with no pattern to exploit, handled tile by tile under a memory cap."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from csom._core.linalg import matmul
from csom.topology import _limits
from csom.topology._pairs import (
    EDGE_REACH,
    SMALLEST_WEIGHT,
    evaluate,
    evaluate_checked,
    frozen,
    kept_weights,
    sorted_edges,
)

if TYPE_CHECKING:
    from csom._types import Floats, Units
    from csom.topology._base import Topology
    from csom.topology._pairs import Runs, Weigh

_SIDE = 256
_GAUSSIAN_REACH = math.sqrt(-2 * math.log(SMALLEST_WEIGHT))


class TiledTable:
    """The upper triangle of the units-by-units table.

    Tiles are kept while they fit under the cap, and the rest are asked for again when needed.
    Each tile's least distance is always kept, so a narrow Gaussian skips most of them.
    """

    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._units = np.arange(topology.n_units)
        self._kept: dict[tuple[int, int], Floats] = {}
        self._least: dict[tuple[int, int], float] = {}
        self._nearest = np.full(topology.n_units, np.inf)
        self.diameter = 0.0
        self._survey()
        found = self._nearest[np.isfinite(self._nearest)]
        self.step = float(np.median(found)) if found.size else 1.0

    def _survey(self) -> None:
        ask = evaluate if self._topology._is_proven() else evaluate_checked
        n_units = len(self._units)
        # Units close in number tend to be close on the map, so keep a band along the diagonal.
        band = _limits.TABLE_BYTES // (8 * n_units)
        if 2 * band >= n_units:
            band = n_units
        for top in range(0, n_units, _SIDE):
            for left in range(top, n_units, _SIDE):
                rows, cols = self._units[top : top + _SIDE], self._units[left : left + _SIDE]
                tile = ask(self._topology, rows[:, None], cols[None, :])
                self._least[top, left] = float(tile.min())
                self.diameter = max(self.diameter, float(tile.max()))
                apart = np.where(tile > 0, tile, np.inf)
                if top == left:
                    np.fill_diagonal(apart, np.inf)
                self._nearest[rows] = np.minimum(self._nearest[rows], apart.min(axis=1))
                self._nearest[cols] = np.minimum(self._nearest[cols], apart.min(axis=0))
                if cols[-1] - top < band:
                    self._kept[top, left] = frozen(np.array(tile, order="C"))

    def _tiles(self, reach: float = math.inf) -> Iterator[tuple[slice, slice, Floats]]:
        for (top, left), least in self._least.items():
            if least <= reach:
                rows, cols = slice(top, top + _SIDE), slice(left, left + _SIDE)
                tile = self._kept.get((top, left))
                if tile is None:
                    first, second = self._units[rows, None], self._units[None, cols]
                    tile = evaluate(self._topology, first, second)
                yield rows, cols, tile

    def edges(self, step: float) -> Units:
        # An outlying unit reaches further, so that none is left without a neighbour.
        reach = EDGE_REACH * np.maximum(self._nearest, step)
        pieces = []
        for rows, cols, tile in self._tiles(reach.max()):
            near = tile <= np.maximum(reach[rows, None], reach[cols])
            pairs = np.argwhere(near) + np.array([rows.start, cols.start])
            pieces.append(pairs[pairs[:, 0] < pairs[:, 1]])
        return sorted_edges(pieces)

    def runs(self, step: float, dtype: Any) -> Runs | None:
        n_units = len(self._units)
        if n_units**2 * np.dtype(dtype).itemsize > _limits.TABLE_BYTES:
            return None
        table = np.empty((n_units, n_units), dtype)
        for rows, cols, tile in self._tiles():
            table[cols, rows] = tile.T / step
            table[rows, cols] = tile / step
        return table.ravel(), self._units * n_units, n_units, n_units

    def smooth(
        self, values: Floats, weigh: Weigh, sigma: float | None, step: float, n_threads: int
    ) -> Floats:
        out = np.zeros_like(values)
        reach = math.inf if sigma is None else _GAUSSIAN_REACH * sigma * step
        for rows, cols, tile in self._tiles(reach):
            weights = kept_weights(weigh, tile.ravel(), step).reshape(tile.shape)
            matmul(weights, values[cols], out[rows], True, n_threads)
            if rows != cols:
                matmul(weights.T, values[rows], out[cols], True, n_threads)
        return out
