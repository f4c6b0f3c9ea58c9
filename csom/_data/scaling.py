"""The spread of each column, which scaling divides by."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from csom._core.prototypes import LEAST_SPREAD
from csom._core.quantiles import quartiles
from csom._data.columns import Columns
from csom._data.table import Table
from csom._types import Floats, Reals

QUARTILES = np.array([0.25, 0.75])
# Of a column's largest magnitude: a smaller range is rounding, as between 0.3 and 0.1 + 0.2.
ROUNDING = 4 * np.finfo(float).eps


def _standard_deviation(table: Table, columns: Columns, n_threads: int) -> Floats:
    extent = columns.high - columns.low
    if (is_too_small := (extent > 0) & (extent < LEAST_SPREAD)).any():
        column = int(is_too_small.argmax())
        raise ValueError(
            f"The values in {table.column_label(column)} of {table.name} lie within "
            f"{extent[column]:.3g} of each other, too close to square. Use scale='range'."
        )
    return columns.deviation


def _interquartile_range(table: Table, columns: Columns, n_threads: int) -> Floats:
    weights, blocks = table.weights, table.column_blocks()
    if weights is None:
        lower, upper = np.vstack([quartiles(block, n_threads) for block in blocks]).T
    else:
        lower, upper = np.array([_weighted_quartiles(c, weights) for b in blocks for c in b]).T
    return upper - lower


def _weighted_quartiles(values: Reals, weights: Floats) -> Floats:
    """Return what `quartiles` would, were each value repeated as often as its weight."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    if not len(order):
        return np.zeros(2)
    counts = weights[order] / min(weights.min(), 1)
    ends = np.cumsum(counts)
    ranks = np.column_stack([ends - counts, ends - 1]).ravel()
    return np.interp(QUARTILES * ranks[-1], ranks, values[order].repeat(2))


SPREADS: dict[str, Callable[[Table, Columns, int], Floats]] = {
    "standard": _standard_deviation,
    "range": lambda table, columns, n_threads: columns.high - columns.low,
    "robust": _interquartile_range,
}


def scale_factors(table: Table, columns: Columns, scale: str, n_threads: int) -> Floats:
    """Return the factors that give each column a spread of 1, if it has any."""
    spread = SPREADS[scale](table, columns, n_threads)
    varies = columns.high - columns.low > ROUNDING * np.maximum(columns.high, -columns.low)
    return 1 / np.where(varies & (spread >= np.finfo(float).tiny), spread, 1)
