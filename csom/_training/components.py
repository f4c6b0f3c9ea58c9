"""The data's principal components, for the automatic shape and the PCA start."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from csom._core.linalg import matmul, principal_axes
from csom._data.sampling import thinned_indices, thinning_for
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
    """Return a fixed sample as ``scaled(rows - mean) / magnitude``, then `mean` and `magnitude`.

    It has roughly `size` rows, the same ones from any source. Gaps count as the mean, and each
    row is stretched by the root of its weight.
    """
    chosen = np.arange(table.n_rows) if table.n_rows <= size else _about(size, table)
    rows = table.take(chosen)
    if space.metric == "cosine":
        rows = space.directions(rows)
    gaps = np.isnan(rows) if space.masked or space.metric == "cosine" else None
    # Centring on a row first keeps a constant column exactly constant.
    shift = rows[0] if gaps is None else np.nan_to_num(np.fmax.reduce(rows))
    centred = np.subtract(rows, shift, dtype=np.float64)
    if gaps is None and table.weights is None:
        offset = centred.sum(axis=0) / len(rows)
        centred -= offset
    else:
        weights = np.ones(len(rows)) if table.weights is None else table.weights[chosen]
        shares = (weights / weights.mean())[:, None]
        if gaps is not None:
            centred[gaps], shares = 0, shares * ~gaps
        offset = (centred * shares).sum(axis=0) / np.maximum(shares.sum(axis=0), 1e-300)
        centred -= offset
        centred *= np.sqrt(shares)
    centred = space.scaled(centred)
    magnitude = max(centred.max(), -centred.min()) or 1.0
    centred /= magnitude  # so that powers of the covariance neither overflow nor vanish
    return centred, shift + offset, magnitude


def _about(size: int, table: Table) -> NDArray[np.intp]:
    thinning = table.thinning + thinning_for(table.n_rows, size * 3 // 2)
    return thinned_indices(0, table.n_rows, thinning, table.thinning)


def _eigenvectors(
    centred: NDArray[np.float64], n_threads: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    values, vectors = np.linalg.eigh(matmul(centred.T, centred, n_threads=n_threads))
    return values[::-1][:N_COMPONENTS], vectors.T[::-1][:N_COMPONENTS].copy()
