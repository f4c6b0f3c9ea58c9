"""An even sample of rows that are seen once. `reservoir` has the weighted, saved kind."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


class UniformSample:
    """A uniform sample, in order, of at most `size` of the rows that it is shown."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._rng = np.random.default_rng(0)
        self._parts: list[list[NDArray[Any]]] = []
        self._cutoff = 1.0

    def add(self, *columns: NDArray[Any]) -> None:
        """Offer rows, given as arrays of equal length."""
        # Each row draws a key, and the rows with the least keys are the sample.
        keys = self._rng.random(len(columns[0]))
        kept = keys <= self._cutoff
        self._parts.append([column[kept] for column in (keys, *columns)])
        if sum(len(part[0]) for part in self._parts) > 1.25 * self._size:
            self.columns()

    def columns(self) -> list[NDArray[Any]]:
        """Return the sample."""
        whole = [np.concatenate(pieces) for pieces in zip(*self._parts, strict=True)]
        self._parts = [whole]
        if len(keys := whole[0]) > self._size:
            self._cutoff = np.partition(keys, self._size - 1)[self._size - 1]
            whole[:] = [column[keys <= self._cutoff] for column in whole]
        return whole[1:]
