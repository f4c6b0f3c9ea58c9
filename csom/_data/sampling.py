"""Samples that the order of the rows cannot mislead."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from csom._data.sparse import stacked
from csom._data.table import HELD_VALUES, Rows, Table

LEAST_HELD_ROWS = 1024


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


def thinned_indices(first: int, stop: int, thinning: int, base: int = 0) -> NDArray[np.intp]:
    """Return the rows in ``range(first, stop)`` that stand for their run of ``2**thinning`` rows.

    A run's row is that of one of its halves, picked by a hash. So thinner samples lie within
    thicker ones, and a stream of unknown length can end with the sample that an array would get.
    With `base`, rows are counted in the sample of that thinning.
    """
    levels = thinning - base
    runs = np.arange(first >> levels, ((stop - 1) >> levels) + 1, dtype=np.uint64)
    for level in range(thinning, base, -1):
        mixed = (runs * np.uint64(64) + np.uint64(level)) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
        runs += runs + (mixed >> np.uint64(63))
    rows = runs.astype(np.intp)
    return rows[(first <= rows) & (rows < stop)]


def thinning_for(n_rows: int, size: int) -> int:
    """Return the least thinning that leaves about `size` rows or fewer."""
    return (max(n_rows - 1, 0) // size).bit_length()


def held_rows(n_features: int) -> int:
    """Return how many rows a fit may hold of a source that is not in memory."""
    return max(HELD_VALUES // n_features, LEAST_HELD_ROWS)


class Thinner:
    """Gathers the thinned sample of a table from its chunks, in bounded memory."""

    def __init__(self, table: Table) -> None:
        self._table, self._size = table, held_rows(table.n_features)
        self._thinning = thinning_for(table.known_rows or 0, self._size)
        self._parts: list[tuple[NDArray[np.intp], Rows]] = []

    def add(self, first: int, rows: Rows) -> None:
        """Take in the next chunk."""
        stop = first + rows.shape[0]
        if (thinning := thinning_for(stop, self._size)) > self._thinning:
            self._thinning, kept = thinning, thinned_indices(0, first, thinning)
            for place, (indices, sample) in enumerate(self._parts):
                stays = np.isin(indices, kept[slice(*kept.searchsorted(indices[[0, -1]] + (0, 1)))])
                self._parts[place] = indices[stays], sample[stays]
            self._parts = [part for part in self._parts if len(part[0])]
        if len(indices := thinned_indices(first, stop, self._thinning)):
            self._parts.append((indices, rows[indices - first]))

    def sample(self) -> Table:
        """Return the sample, which is the whole table if that is small."""
        indices, rows = zip(*self._parts, strict=True)
        weights = self._table.weights
        if weights is not None:
            weights = weights[np.concatenate(indices)]
        return self._table.holding(stacked(rows), weights, self._thinning)
