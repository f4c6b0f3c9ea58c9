"""One pass over the rows in bounded memory, and what can be gathered on the way."""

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

FEW_COLUMNS = 4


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


def batches(som: SOM, X: Any, k: int = 1) -> Iterator[Batch]:
    """Match `X` in batches small enough to be copied; `k` is capped at the number of units."""
    fitted, n_threads = opened(som)
    table, k = fitted.table(X, n_threads), min(k, len(fitted.codebook))
    size = max(1, CONVERTED_VALUES // max(fitted.space.n_features, 2 * k))
    for first, rows in table.chunks(size):
        try:
            units, distances = fitted.search.match(rows, k, n_threads)
        except UnmatchedRow as error:
            table.reject(first + error.row)
        yield Batch(slice(first, first + len(units)), rows, units, distances)


def paired(som: SOM, X: Any, values: NDArray[Any], name: str, k: int = 1) -> Iterator[Batch]:
    """Like `batches`, but check that there is one of `values` for each row."""
    n_rows = 0
    for batch in batches(som, X, k):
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


def add_rows(totals: Floats, groups: Units, values: NDArray[Any]) -> None:
    """Add ``values[i]`` to ``totals[groups[i]]``; `totals` is 2-D and contiguous."""
    width = totals.shape[1]
    if width <= FEW_COLUMNS:
        for column in range(width):
            np.add.at(totals[:, column], groups, values[:, column].astype(np.float64, copy=False))
        return
    cells = groups[:, None] * width + np.arange(width)
    # Only flat float64 operands take NumPy's fast path.
    np.add.at(totals.reshape(-1), cells.ravel(), values.astype(np.float64, copy=False).ravel())


def ratio(totals: Any, counts: Any) -> Floats:
    """Return ``totals / counts``, and NaN where the count is zero."""
    return totals / np.where(counts > 0, counts, np.nan)


class Tally:
    """The count, mean error and column means of the rows in each of several groups."""

    def __init__(self, n_groups: int, n_features: int) -> None:
        self.hits = np.zeros(n_groups, np.intp)
        self._errors = np.zeros(n_groups)
        self._sums, self._gaps = np.zeros((2, n_groups, n_features))

    def add(self, batch: Batch, groups: Units) -> None:
        """Count each row in its group, unless that is -1 or the row has no unit."""
        counted = batch.is_placed & (groups >= 0)
        chosen = slice(None) if counted.all() else counted
        rows, groups = batch.dense(chosen), groups[chosen]
        self.hits += np.bincount(groups, minlength=len(self.hits))
        self._errors += np.bincount(groups, batch.distances[chosen, 0], len(self.hits))
        if (gaps := np.isnan(rows)).any():
            add_rows(self._gaps, groups, gaps)
            rows = np.where(gaps, 0, rows)
        add_rows(self._sums, groups, rows)

    @property
    def errors(self) -> Floats:
        """Each group's mean distance from row to prototype."""
        return ratio(self._errors, self.hits)

    @property
    def means(self) -> Floats:
        """``(n_groups, n_features)`` means of the observed values."""
        return ratio(self._sums, self.hits[:, None] - self._gaps)


class Links:
    """The distinct pairs of units that are some row's best and second best."""

    def __init__(self, n_units: int) -> None:
        self._n_units = n_units
        self._codes = np.empty(0, np.int64)

    def add(self, batch: Batch) -> None:
        """Note the pairs of these rows."""
        units = batch.units.astype(np.int64, copy=False)
        codes = np.sort(np.append(self._codes, units[:, :1] * self._n_units + units[:, 1:2]))
        # Quicker than `unique`, which hashes. Rows without a unit have negative codes.
        codes = codes[codes.searchsorted(0) :]
        self._codes = np.append(codes[:1], codes[1:][codes[1:] != codes[:-1]])

    @property
    def pairs(self) -> Units:
        """``(m, 2)`` units, the best first."""
        return np.column_stack(np.divmod(self._codes, self._n_units)).astype(np.intp)
