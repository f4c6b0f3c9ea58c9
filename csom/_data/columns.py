"""What one pass over a table tells about its columns."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from csom._core.accumulate import column_stats
from csom._data.table import Table


@dataclass
class Columns:
    """Each column's range and standard deviation, as float64 ``(n_features,)`` arrays."""

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    deviation: NDArray[np.float64]


def summarize(table: Table, n_threads: int) -> Columns:
    """Read the table once, and reject it if a value is not finite."""
    # Sums about a real row keep their precision when the data lie far from zero. The chunk size
    # is fixed so that they round alike for every memory layout.
    chunks = table.chunks(table.rows_per_copy)
    _, rows = next(chunks)
    shift = rows[0].astype(np.float64)
    low, high, total, squares = column_stats(rows, shift, n_threads)
    with np.errstate(over="ignore", invalid="ignore"):
        for _, rows in chunks:
            more = column_stats(rows, shift, n_threads)
            low, high = np.minimum(low, more[0]), np.maximum(high, more[1])
            total, squares = total + more[2], squares + more[3]
        if not math.isfinite(4 * squares.sum()):  # rows are at most twice as far from each other
            table.reject()
    variance = squares / table.n_rows - (total / table.n_rows) ** 2
    return Columns(low, high, np.sqrt(np.maximum(variance, 0)))
