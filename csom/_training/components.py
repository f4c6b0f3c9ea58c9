"""The data's principal components, for the automatic shape and the PCA start."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from csom._core.linalg import matmul, principal_axes
from csom._data.sampling import fixed_sample
from csom._data.space import Space
from csom._data.table import Table

N_COMPONENTS = 4  # the most that a topology's start pattern uses
MOST_DIRECT_FEATURES = 16  # LAPACK stays on one thread, and so reproducible, up to this size
SUBSPACE_SIZE = 10
SUBSPACE_ITERATIONS = 4
SAMPLE_VALUES = 1 << 18
FEWEST_ROWS, MOST_ROWS = 256, 4096


@dataclass
class Components:
    """The largest components first; those past the data's rank have deviation 0."""

    mean: NDArray[np.float64]  # (n_features,), in the user's units
    axes: NDArray[np.float64]  # (n, n_features), orthonormal in the scaled space
    deviations: NDArray[np.float64]  # (n,)


def principal_components(table: Table, space: Space, n_threads: int) -> Components:
    """Estimate the main components, from a fixed sample if the table is large."""
    size = min(max(SAMPLE_VALUES // table.n_features, FEWEST_ROWS), MOST_ROWS)
    centred, mean, magnitude = centred_sample(table, space, size)
    if table.n_features <= MOST_DIRECT_FEATURES:
        squares, axes = _eigenvectors(centred, n_threads)
    else:
        basis = principal_axes(centred, SUBSPACE_SIZE, SUBSPACE_ITERATIONS, n_threads=n_threads)
        scores = matmul(centred, np.ascontiguousarray(basis.T), n_threads=n_threads)
        squares, rotation = _eigenvectors(scores, n_threads)
        axes = matmul(rotation, basis, n_threads=n_threads)

    largest = axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)]
    axes = axes * np.sign(largest)[:, None]
    deviations = np.sqrt(np.maximum(squares, 0) / len(centred)) * magnitude
    return Components(mean, axes, deviations)


def centred_sample(
    table: Table, space: Space, size: int
) -> tuple[NDArray[np.float64], NDArray[np.float64], float]:
    """Return a fixed sample as ``scaled(rows - mean) / magnitude``, then `mean` and `magnitude`."""
    rows = fixed_sample(table, size)
    # Centring on a row first keeps a constant column exactly constant.
    centred = np.subtract(rows, rows[0], dtype=np.float64)
    offset = centred.sum(axis=0) / len(rows)
    centred -= offset
    centred = space.scaled(centred)
    magnitude = max(centred.max(), -centred.min()) or 1.0
    centred /= magnitude  # so that powers of the covariance neither overflow nor vanish
    return centred, rows[0] + offset, magnitude


def _eigenvectors(
    centred: NDArray[np.float64], n_threads: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    values, vectors = np.linalg.eigh(matmul(centred.T, centred, n_threads=n_threads))
    return values[::-1][:N_COMPONENTS], vectors.T[::-1][:N_COMPONENTS].copy()
