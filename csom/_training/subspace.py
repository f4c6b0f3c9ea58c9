"""A few directions that hold most of a wide table's variance, in which a map orders cheaply."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from csom._core.linalg import matmul, principal_axes
from csom._data.columns import Columns
from csom._data.space import Space
from csom._data.table import Table
from csom._training.components import centred_sample
from csom._types import Floats

RANK = 32
SAMPLE_ROWS = 512
ITERATIONS = 2
LEAST_VARIANCE_KEPT = 0.7
BLOCK_VALUES = 1 << 17  # rows are widened to float64 in blocks that stay in the cache


@dataclass(frozen=True, eq=False)
class Subspace:
    """Coordinates along `RANK` orthonormal axes of the scaled space."""

    mean: Floats
    inward: Floats  # (n_features, RANK), from differences in the user's units to coordinates
    outward: Floats  # (RANK, n_features), and back
    columns: Columns
    space: Space
    residual: float  # how far a typical row lies from the subspace

    @classmethod
    def find(cls, table: Table, space: Space, columns: Columns, n_threads: int) -> Subspace | None:
        """Return the table's main subspace, or None if too much would be lost in it."""
        centred, mean, magnitude = centred_sample(table, space, SAMPLE_ROWS)
        axes = principal_axes(centred, RANK, ITERATIONS, n_threads=n_threads)
        total = np.square(centred).sum()
        kept = np.square(matmul(centred, axes.T.copy(), n_threads=n_threads)).sum()
        if kept <= LEAST_VARIANCE_KEPT * total:
            return None
        residual = magnitude * math.sqrt(max(total - kept, 0) / len(centred))
        return cls(
            mean, space.scaled(axes).T.copy(), space.unscaled(axes), columns, space, residual
        )

    def project(self, table: Table, indices: NDArray[np.intp], n_threads: int) -> Floats:
        """Return the coordinates of the given rows."""
        coordinates, is_cosine = np.empty((len(indices), RANK)), self.space.metric == "cosine"
        for first, rows in table.chunks_of(indices, max(16, BLOCK_VALUES // table.n_features)):
            centred = rows.astype(np.float64, copy=False)
            if is_cosine:
                centred = self.space.directions(centred)
            centred -= self.mean
            if is_cosine or self.columns.has_gaps:
                centred[np.isnan(centred)] = 0
            out = coordinates[first : first + len(rows)]
            matmul(centred, self.inward, out, n_threads=n_threads)
        return coordinates

    def error(self, within: float) -> float:
        """Estimate the rows' mean distance to their units from that within the subspace."""
        length = math.hypot(within, self.residual)
        return length**2 / 2 if self.space.metric == "cosine" else length

    def lift(self, coordinates: Floats, n_threads: int) -> Floats:
        """Return the prototypes at these coordinates, kept within the data's range."""
        codebook = matmul(coordinates, self.outward, n_threads=n_threads)
        codebook += self.mean
        if self.space.metric == "cosine":  # directions have a range of their own
            return codebook
        return codebook.clip(self.columns.low, self.columns.high, out=codebook)
