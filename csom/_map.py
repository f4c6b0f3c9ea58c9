"""A trained map, and the questions it can answer."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from csom._core.search import UnmatchedRow
from csom._data.space import Space
from csom._data.table import CONVERTED_VALUES, Rows, Table
from csom._search import Search
from csom._types import Floats, Units
from csom.topology import Topology

Answer = TypeVar("Answer")

NEIGHBOR_RADIUS = 1.5  # takes in a square lattice's diagonals, but not a hexagonal second ring


class Map:
    """An immutable codebook on a topology, in a space; any number of threads may query it.

    The map takes `codebook` over and makes it read-only. `earlier` is a search of a similar
    codebook, whose preparation is then reused.
    """

    __slots__ = ("codebook", "search", "space", "topology")
    codebook: Rows
    topology: Topology
    space: Space
    search: Search

    def __init__(
        self, codebook: Rows, topology: Topology, space: Space, earlier: Search | None = None
    ) -> None:
        codebook.flags.writeable = False
        search = space.search(codebook) if earlier is None else earlier.moved(codebook)
        for name, value in zip(self.__slots__, (codebook, search, space, topology), strict=True):
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A map is immutable: make a new one to change its {name}.")

    def __reduce__(self) -> tuple[Any, ...]:
        # The prepared search suits one CPU only, and is cheap to make again.
        return _unpickled, (self.codebook, self.topology, self.space)

    def table(self, X: Any, n_threads: int = 0) -> Table:
        """Check `X` for use in the queries below."""
        return self.space.table(X, n_threads)

    def nearest(self, table: Table, n_threads: int = 0) -> Units:
        """Return each row's unit; -1 if nothing in it is observed."""
        if table.is_clean:
            return _at_once(table, self.search.nearest, n_threads)
        answers = _answers(table, lambda rows: (self.search.nearest(rows, n_threads),))
        return _joined(table, answers)[0]

    def positions(self, table: Table, n_threads: int = 0) -> Floats:
        """Return the position of each row's unit."""
        return of_units(self.topology.positions, self.nearest(table, n_threads))

    def prototypes(self, table: Table, n_threads: int = 0) -> Rows:
        """Return each row's prototype."""
        return of_units(self.codebook, self.nearest(table, n_threads))

    def matches(self, table: Table, k: int, n_threads: int = 0) -> Iterator[tuple[Units, Floats]]:
        """Yield the `k` nearest units and their distances, a chunk of rows at a time."""
        return (answer for _, answer in self._matches(table, k, n_threads))

    def match(self, table: Table, k: int, n_threads: int = 0) -> tuple[Units, Floats]:
        """Return the `k` nearest units and their distances, each ``(n_rows, k)``."""
        if table.is_clean:
            return _at_once(table, self.search.match, k, n_threads)
        parts = table.reduce(partial(self._match_part, k), operator.add, n_threads)
        units, distances = parts[0] if len(parts) == 1 else map(np.vstack, zip(*parts, strict=True))
        return units, distances

    def distances(self, table: Table, n_threads: int = 0) -> Floats:
        """Return the distance from every row to every unit."""
        if table.is_clean:
            return _at_once(table, self.search.distances, n_threads)
        answers = _answers(
            table, lambda rows: (self.search.distances(rows, n_threads),), len(self.codebook)
        )
        return _joined(table, answers)[0]

    def quantization_error(self, table: Table, n_threads: int = 0) -> float:
        """Return the mean distance from a row to its unit."""
        return _mean(*table.reduce(partial(self._totals, None), operator.add, n_threads))

    def topographic_error(
        self, table: Table, radius: float = NEIGHBOR_RADIUS, n_threads: int = 0
    ) -> float:
        """Return the share of rows whose two best units are over `radius` steps apart."""
        return _mean(*table.reduce(partial(self._totals, radius), operator.add, n_threads))

    def hits(self, table: Table, n_threads: int = 0) -> Units:
        """Return how many rows each unit wins."""
        return table.reduce(self._hits, operator.add, n_threads)

    def unit_distances(self, i: Units, j: Units) -> Floats:
        """Return the distances between the prototypes of units ``i[n]`` and ``j[n]``."""
        return self.search.unit_distances(i, j)

    def u_matrix(self) -> Floats:
        """Return each unit's mean distance to its edge neighbours; 0 if it has none."""
        edges, n_units = self.topology.edges, len(self.codebook)
        lengths = self.unit_distances(edges[:, 0], edges[:, 1])
        totals = np.bincount(edges.ravel(), np.repeat(lengths, 2), n_units)
        return totals / np.maximum(np.bincount(edges.ravel(), minlength=n_units), 1)

    def _totals(self, radius: float | None, table: Table, n_threads: int) -> Floats:
        """Sum the placed rows' distances, or with `radius` their tears; and their weights."""
        k, totals = 1 if radius is None else min(2, len(self.codebook)), np.zeros(2)
        for part, (units, distances) in self._matches(table, k, n_threads):
            placed: Any = slice(None) if units.min() >= 0 else units[:, 0] >= 0
            values: NDArray[Any] = distances[placed, 0]
            if radius is not None:
                values = self.topology.apart(units[placed, 0], units[placed, -1], radius)
            if table.weights is None:
                totals += values.sum(), len(values)
            else:
                weights = table.weights[part][placed]
                totals += (values * weights).sum(), weights.sum()
        return totals

    def _match_part(self, k: int, table: Table, n_threads: int) -> list[list[NDArray[Any]]]:
        return [_joined(table, self._matches(table, k, n_threads))]

    def _hits(self, table: Table, n_threads: int) -> Units:
        hits = np.zeros(len(self.codebook) + 1, dtype=np.intp)
        for _, units in _answers(table, lambda rows: self.search.nearest(rows, n_threads)):
            hits += np.bincount(units + 1, minlength=len(hits))
        return hits[1:]

    def _matches(
        self, table: Table, k: int, n_threads: int
    ) -> Iterator[tuple[slice, tuple[Units, Floats]]]:
        return _answers(table, lambda rows: self.search.match(rows, k, n_threads), 2 * k)


def _unpickled(codebook: Rows, topology: Topology, space: Space) -> Map:
    # Dask leaves arrays where they lie in its messages, and the core needs them aligned.
    factors = None if space.factors is None else np.require(space.factors, requirements="A")
    return Map(np.require(codebook, requirements="A"), topology, replace(space, factors=factors))


def of_units(values: NDArray[Any], units: Units) -> NDArray[Any]:
    """Return ``values[units]``, with NaN for unit -1."""
    found = values.take(units, axis=0)
    if units.min() < 0:
        found[units < 0] = np.nan
    return found


def _mean(total: float, weight: float) -> float:
    return float(total / weight) if weight else np.nan


def _at_once(table: Table, ask: Callable[..., Answer], *more: int) -> Answer:
    """Put a question to a clean table in one call, so that the answer is not copied."""
    try:
        return ask(table.array, *more)
    except UnmatchedRow as error:
        table.reject(error.row)


def _joined(
    table: Table, answers: Iterator[tuple[slice, tuple[NDArray[Any], ...]]]
) -> list[NDArray[Any]]:
    """Join the chunks' arrays, in place if the number of rows is known."""
    if (n_rows := table.known_rows) is None:
        return [np.concatenate(parts) for parts in zip(*(a for _, a in answers), strict=True)]
    joined: list[NDArray[Any]] = []
    for part, arrays in answers:
        if len(arrays[0]) == n_rows:
            return list(arrays)
        joined = joined or [np.empty((n_rows, *a.shape[1:]), a.dtype) for a in arrays]
        for whole, array in zip(joined, arrays, strict=True):
            whole[part] = array
    return joined


def _answers(
    table: Table, ask: Callable[[Rows], Answer], values_per_row: int = 1
) -> Iterator[tuple[slice, Answer]]:
    """Put a question to each chunk, small enough for its answer to fit the copy budget."""
    for first, rows in table.compact().chunks(max(1, CONVERTED_VALUES // values_per_row)):
        try:
            yield slice(first, first + rows.shape[0]), ask(rows)
        except UnmatchedRow as error:
            table.reject(first + error.row)
