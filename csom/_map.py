"""A trained map, and the questions it can answer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from csom._core.search import UnmatchedRow
from csom._data.space import Space
from csom._data.table import CONVERTED_VALUES, Rows, Table
from csom._search import Search
from csom.topology import Topology

Units = NDArray[np.intp]
Floats = NDArray[np.float64]
Answer = TypeVar("Answer")

RADIUS_TOLERANCE = 1e-6  # hexagonal neighbours are 1 step apart only up to rounding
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
        search = Search(codebook, space.factors) if earlier is None else earlier.moved(codebook)
        for name, value in zip(self.__slots__, (codebook, search, space, topology), strict=True):
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A map is immutable: make a new one to change its {name}.")

    def __reduce__(self) -> tuple[Any, ...]:
        # The prepared search suits one CPU only, and is cheap to make again.
        return Map, (self.codebook, self.topology, self.space)

    def table(self, X: Any) -> Table:
        """Check `X` for use in the queries below."""
        return self.space.table(X)

    def nearest(self, table: Table, n_threads: int = 0) -> Units:
        """Return each row's unit."""
        if table.is_clean:  # one call, so that the answer is not copied
            try:
                return self.search.nearest(table.array, n_threads)
            except UnmatchedRow as error:
                table.reject(error.row)
        units = np.empty(table.n_rows, dtype=np.intp)
        for part, found in _answers(table, lambda rows: self.search.nearest(rows, n_threads)):
            units[part] = found
        return units

    def matches(self, table: Table, k: int, n_threads: int = 0) -> Iterator[tuple[Units, Floats]]:
        """Yield the `k` nearest units and their distances, a chunk of rows at a time."""
        return (answer for _, answer in self._matches(table, k, n_threads))

    def match(self, table: Table, k: int, n_threads: int = 0) -> tuple[Units, Floats]:
        """Return the `k` nearest units and their distances, each ``(n_rows, k)``."""
        units = np.empty((table.n_rows, k), dtype=np.intp)
        distances = np.empty((table.n_rows, k))
        for part, answer in self._matches(table, k, n_threads):
            units[part], distances[part] = answer
        return units, distances

    def distances(self, table: Table, n_threads: int = 0) -> Floats:
        """Return the distance from every row to every unit."""
        distances = np.empty((table.n_rows, len(self.codebook)))
        answers = _answers(
            table, lambda rows: self.search.distances(rows, n_threads), len(self.codebook)
        )
        for part, found in answers:
            distances[part] = found
        return distances

    def quantization_error(self, table: Table, n_threads: int = 0) -> float:
        """Return the mean distance from a row to its unit."""
        total = sum(float(d.sum()) for _, d in self.matches(table, 1, n_threads))
        return total / table.n_rows

    def topographic_error(
        self, table: Table, radius: float = NEIGHBOR_RADIUS, n_threads: int = 0
    ) -> float:
        """Return the share of rows whose two best units are over `radius` steps apart."""
        apart = 0
        for units, _ in self.matches(table, min(2, len(self.codebook)), n_threads):
            apart += int(self.topology.apart(units[:, 0], units[:, -1], radius).sum())
        return apart / table.n_rows

    def hits(self, table: Table, n_threads: int = 0) -> Units:
        """Return how many rows each unit wins."""
        hits = np.zeros(len(self.codebook), dtype=np.intp)
        for _, units in _answers(table, lambda rows: self.search.nearest(rows, n_threads)):
            hits += np.bincount(units, minlength=len(hits))
        return hits

    def unit_distances(self, i: Units, j: Units) -> Floats:
        """Return the distances between the prototypes of units ``i[n]`` and ``j[n]``."""
        distances = np.empty(len(i))
        size = max(1, CONVERTED_VALUES // self.space.n_features)
        for first in range(0, len(i), size):
            part = slice(first, first + size)
            distances[part] = self.space.distance(self.codebook[i[part]], self.codebook[j[part]])
        return distances

    def u_matrix(self) -> Floats:
        """Return each unit's mean distance to its edge neighbours; 0 if it has none."""
        edges, n_units = self.topology.edges, len(self.codebook)
        lengths = self.unit_distances(edges[:, 0], edges[:, 1])
        totals = np.bincount(edges.ravel(), np.repeat(lengths, 2), n_units)
        return totals / np.maximum(np.bincount(edges.ravel(), minlength=n_units), 1)

    def _matches(
        self, table: Table, k: int, n_threads: int
    ) -> Iterator[tuple[slice, tuple[Units, Floats]]]:
        return _answers(table, lambda rows: self.search.match(rows, k, n_threads), 2 * k)


def _answers(
    table: Table, ask: Callable[[Rows], Answer], values_per_row: int = 1
) -> Iterator[tuple[slice, Answer]]:
    """Put a question to each chunk, small enough for its answer to fit the copy budget."""
    for first, rows in table.chunks(max(1, CONVERTED_VALUES // values_per_row)):
        try:
            yield slice(first, first + len(rows)), ask(rows)
        except UnmatchedRow as error:
            table.reject(first + error.row)
