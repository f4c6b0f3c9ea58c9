"""Distances that depend only on the offset between two cells, in memory linear in the units."""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from csom._core.linalg import matmul
from csom.topology._pairs import (
    EDGE_REACH,
    SMALLEST_WEIGHT,
    evaluate,
    evaluate_checked,
    frozen,
    kept_weights,
    sorted_edges,
)
from csom.topology._toeplitz import convolve, toeplitz

if TYPE_CHECKING:
    from csom._types import Floats, Units
    from csom.topology._base import Topology
    from csom.topology._pairs import Runs, Weigh

_SAME = 1e-12
_PAIRS_PER_CALL = 1 << 16
# Up to here one small dense product costs less than the calls of a stencil.
_TINY_UNITS = 100
_SMALLEST_EXPONENT = math.log(SMALLEST_WEIGHT)


class OffsetTable:
    """The distance from cell (r, c) to (r + dr, c + dc), for every offset.

    It is ``table[r % period, rows - 1 + dr, cols - 1 + dc]``. The period is 1 on a square lattice
    and 2 on a hexagonal one, whose odd rows are shifted. Wrapping needs no case of its own: the
    table just holds a short distance at a long offset.
    """

    def __init__(self, topology: Topology, period: int) -> None:
        rows, cols = topology.shape
        # A single column numbers its units as a single row does, and is smoothed faster as one.
        self.rows, self.cols = rows, cols = (1, rows) if cols == period == 1 else (rows, cols)
        self.period = period = min(period, rows)
        parity = np.arange(period)[:, None, None]
        down, right = np.arange(1 - rows, rows)[:, None], np.arange(1 - cols, cols)
        row = np.where(down >= 0, parity, rows - 1 - (rows - 1 - parity) % period)
        col = np.where(right >= 0, 0, cols - 1)
        # The longest vertical offsets occur for one parity only; the other holds a filler.
        self._occurs = ((row + down >= 0) & (row + down < rows))[..., 0]
        first = row * cols + col
        second = np.clip(row + down, 0, rows - 1) * cols + col + right
        ask = evaluate if topology._is_proven() else evaluate_checked
        self.table = frozen(np.array(ask(topology, first, second), order="C"))
        self.diameter = float(self.table.max())

    def describes(self, topology: Topology) -> bool:
        """Whether the table gives the distance of every pair of units; all are tried."""
        units = np.arange(self.rows * self.cols)
        count = max(1, _PAIRS_PER_CALL // len(units))
        for row in range(self.rows):
            expected = self._from_row(self.table, row)
            line = units[row * self.cols : (row + 1) * self.cols, None]
            for start in range(0, self.cols, count):
                block = expected[start : start + count]
                actual = evaluate(topology, line[start : start + count], units[None, :])
                actual = actual.reshape(block.shape)
                if not (np.array_equal(actual, block) or np.allclose(actual, block, _SAME, 0.0)):
                    return False
        return True

    def _from_row(self, table: Floats, row: int) -> Floats:
        """View a table as (cols, rows, cols): from each cell of `row` to every cell."""
        plane = table[row % self.period, self.rows - 1 - row : 2 * self.rows - 1 - row]
        windows = np.lib.stride_tricks.sliding_window_view(plane, self.cols, axis=1)
        return windows[:, ::-1].transpose(1, 0, 2)

    @cached_property
    def step(self) -> float:
        apart = self.table > 0
        apart[:, self.rows - 1, self.cols - 1] = False
        nearest = self.table[apart & self._occurs[..., None]]
        return float(nearest.min()) if nearest.size else 1.0

    def edges(self, step: float) -> Units:
        near = (self.table <= EDGE_REACH * step) & self._occurs[..., None]
        pieces = []
        for parity, down, right in np.argwhere(near) - (0, self.rows - 1, self.cols - 1):
            if (down, right) > (0, 0):
                rows = np.arange(parity, self.rows - down, self.period)
                cols = np.arange(max(0, -right), self.cols - max(0, right))
                units = (rows[:, None] * self.cols + cols).ravel()
                pieces.append(np.column_stack([units, units + down * self.cols + right]))
        return sorted_edges(pieces)

    @cached_property
    def _origins(self) -> Units:
        """Where, in the flat table, each unit finds its distance to unit 0."""
        row, col = np.divmod(np.arange(self.rows * self.cols), self.cols)
        index = (row % self.period, self.rows - 1 - row, self.cols - 1 - col)
        return np.ravel_multi_index(index, self.table.shape)

    def runs(self, step: float, dtype: Any) -> Runs:
        table = (self.table / step).astype(dtype, copy=False).ravel()
        return table, self._origins.copy(), self.cols, 2 * self.cols - 1

    def smooth(
        self, values: Floats, weigh: Weigh, sigma: float | None, step: float, n_threads: int
    ) -> Floats:
        tiny = len(values) <= _TINY_UNITS
        grid = values.reshape(self.rows, self.cols, -1)
        if sigma is not None and not (tiny and self.period > 1) and self._squares is not None:
            return self._smooth_by_axis(grid, self._squares, sigma * step, n_threads)
        weights = kept_weights(weigh, self.table.ravel(), step)
        if tiny:
            return matmul(weights.take(self._tiny_index), values, None, False, n_threads)
        return self._smooth_by_stencil(grid, weights.reshape(self.table.shape), n_threads)

    @cached_property
    def _tiny_index(self) -> Units:
        row, col = np.divmod(np.arange(self.rows * self.cols), self.cols)
        return self._origins[:, None] + row * (2 * self.cols - 1) + col

    @cached_property
    def _squares(self) -> Floats | None:
        """Split squared distances into a vertical and a horizontal term, or return None.

        Where they split, a Gaussian is a product of two one-dimensional ones. The result is the
        vertical term by row offset, then a horizontal term by column offset for each pair
        (parity of the target row, parity of the source row).
        """
        squares, period, centre = self.table**2, self.period, self.rows - 1
        vertical = np.where(self._occurs, squares.min(axis=2), np.inf).min(axis=0)
        rest = squares - vertical[:, None]
        horizontal = []
        for target in range(period):
            for source in range(period):
                term = rest[target, centre + source - target]
                alike = (np.arange(-centre, centre + 1) + target) % period == source
                alike &= self._occurs[target]
                if (np.abs(rest[target, alike] - term) > _SAME * squares[target, alike]).any():
                    return None
                horizontal.append(term)
        return np.concatenate([vertical, *horizontal])

    def _smooth_by_axis(
        self, grid: Floats, squares: Floats, sigma: float, n_threads: int
    ) -> Floats:
        rows, cols, period = self.rows, self.cols, self.period
        exponents = squares * (-0.5 / max(sigma * sigma, 1e-100))
        kernels = np.exp(exponents)
        kernels[exponents < _SMALLEST_EXPONENT] = 0.0
        vertical, horizontal = kernels[: 2 * rows - 1], kernels[2 * rows - 1 :]
        lines, scratch = grid.reshape(rows, -1), np.empty((period, *grid.shape))
        if period == 1:
            convolve(vertical, lines[None], scratch.reshape(1, rows, -1), False, n_threads)
            convolve(horizontal, scratch[0], grid, False, n_threads)
            return grid.reshape(rows * cols, -1)
        # Even and odd rows are shifted against each other, so they are summed apart.
        for source, sums in enumerate(scratch.reshape(2, rows, -1)):
            matmul(toeplitz(vertical)[:, source::2], lines[source::2], sums, False, n_threads)
        for target, by_source in enumerate(horizontal.reshape(2, 2, -1)):
            for source, kernel in enumerate(by_source):
                convolve(kernel, scratch[source, target::2], grid[target::2], source > 0, n_threads)
        return grid.reshape(rows * cols, -1)

    def _smooth_by_stencil(self, grid: Floats, weights: Floats, n_threads: int) -> Floats:
        rows, period = self.rows, self.period
        out = np.zeros_like(grid)
        for parity, index in np.argwhere(weights.any(axis=2) & self._occurs).tolist():
            down = index - (rows - 1)
            start = parity if down >= 0 else -down + (parity + down) % period
            stop = rows - max(down, 0)
            sources = grid[start + down : stop + down : period]
            convolve(weights[parity, index], sources, out[start:stop:period], True, n_threads)
        return out.reshape(rows * self.cols, -1)
