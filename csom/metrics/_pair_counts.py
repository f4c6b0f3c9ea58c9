"""How often each pair of numbers occurs, in memory that grows only with the pairs that do."""

from __future__ import annotations

import numpy as np

from csom._types import Units


class PairCounts:
    """Counts pairs whose second number is below `width`, except those with a negative number."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._parts: list[tuple[Units, Units]] = []  # codes and their counts
        self._n_held = 0

    def add(self, first: Units, second: Units) -> None:
        """Count each ``(first[i], second[i])``."""
        codes = (first * self._width + second)[(first | second) >= 0]
        self._parts.append(np.unique(codes, return_counts=True))
        self._n_held += len(self._parts[-1][0])
        if self._n_held > 2 * len(self._parts[0][0]):
            self._merge()

    def table(self) -> tuple[Units, Units, Units]:
        """Return the first and second numbers of the distinct pairs, sorted, and their counts."""
        if len(self._parts) > 1:
            self._merge()
        codes, counts = self._parts[0]
        return *np.divmod(codes, self._width), counts

    def _merge(self) -> None:
        codes, counts = map(np.concatenate, zip(*self._parts, strict=True))
        codes, places = np.unique(codes, return_inverse=True)
        self._parts = [(codes, np.bincount(places, counts).astype(np.intp))]
        self._n_held = len(codes)
