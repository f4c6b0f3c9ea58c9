"""One pass over the rows in bounded memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csom._core.search import UnmatchedRow
from csom._data.table import CONVERTED_VALUES, Rows, dense
from csom._som import SOM
from csom._types import Floats, Units
from csom.metrics._common import opened


class Batch(NamedTuple):
    """Consecutive rows, with the ``(n, k)`` nearest units and distances of each."""

    place: slice
    rows: Any
    units: Units
    distances: Floats

    @property
    def is_placed(self) -> NDArray[np.bool_]:
        """Which rows have a unit; those with nothing observed have none."""
        return self.units[:, 0] >= 0

    def dense(self, chosen: Any = slice(None)) -> Rows:
        """Return the chosen rows as an array."""
        return dense(self.rows[chosen])


def batches(som: SOM, X: Any, k: int = 1, *, copied: bool = False) -> Iterator[Batch]:
    """Match `X` in batches, which if they will be `copied` are small enough to be made dense.

    `k` is capped at the number of units.
    """
    fitted, n_threads = opened(som)
    table, k = fitted.table(X, n_threads), min(k, len(fitted.codebook))
    size = max(1, CONVERTED_VALUES // max(table.n_features if copied else 1, 8 * k))
    for first, rows in table.chunks(size):
        try:
            units, distances = fitted.search.match(rows, k, n_threads)
        except UnmatchedRow as error:
            table.reject(first + error.row)
        yield Batch(slice(first, first + len(units)), rows, units, distances)


def paired(source: Iterator[Batch], values: NDArray[Any], name: str) -> Iterator[Batch]:
    """Pass batches on, and check that there is one of `values` for each row."""
    n_rows = 0
    for batch in source:
        n_rows = batch.place.stop
        if n_rows <= len(values):
            yield batch
    check_length(values, name, n_rows)


def check_length(values: NDArray[Any], name: str, n_rows: int) -> None:
    """Raise unless there is one of `values` for each of `n_rows` rows."""
    if len(values) != n_rows:
        raise ValueError(
            f"X has {n_rows:,} rows, but {name} has {len(values):,} values. Give one for each row."
        )
