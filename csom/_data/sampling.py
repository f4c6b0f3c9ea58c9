"""Samples that the order of the rows cannot mislead."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from csom._data.table import Rows, Table


def spread_indices(n_rows: int, size: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Draw one row from each of `size` equal stretches of the table, in ascending order.

    Every row is equally likely, each class of a sorted file gets its share, and unlike a fixed
    stride this cannot fall in step with periodic data.
    """
    places = (np.arange(size) + rng.random(size)) * (n_rows / size)
    return np.minimum(places.astype(np.intp), n_rows - 1)


def fixed_sample(table: Table, size: int) -> Rows:
    """Return up to `size` rows, the same ones whatever the user's seed."""
    if table.n_rows <= size:
        return table.array if table.is_clean else table.take(np.arange(table.n_rows))
    return table.take(spread_indices(table.n_rows, size, np.random.default_rng(0)))
