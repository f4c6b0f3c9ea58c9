"""The codebook that training starts from."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from csom._core.linalg import matmul
from csom._data.columns import summarize
from csom._data.table import Rows, Table
from csom.topology import Topology

if TYPE_CHECKING:
    from csom._training.job import Job, State

Codebook = NDArray[np.float64]


def pca_start(job: Job, state: State) -> Codebook:
    """Lay the topology's pattern out along the largest principal components."""
    components, pattern = job.components, job.topology.start_pattern
    n = min(pattern.shape[1], len(components.axes))
    directions = job.space.unscaled(components.axes[:n] * components.deviations[:n, None])
    codebook = matmul(pattern[:, :n], directions, n_threads=job.n_threads)
    codebook += components.mean
    return codebook


def random_start(job: Job, state: State) -> Codebook:
    """Draw each value uniformly from its column's range."""
    shape = (job.topology.n_units, job.table.n_features)
    return state.rng.uniform(job.columns.low, job.columns.high, shape)


def sample_start(job: Job, state: State) -> Codebook:
    """Copy random rows, each at most once if there are enough."""
    n_rows, n_units = job.table.n_rows, job.topology.n_units
    chosen = state.rng.choice(n_rows, n_units, replace=n_units > n_rows)
    return job.table.take(chosen).astype(np.float64, copy=False)


STARTS: dict[str, Callable[[Job, State], Codebook]] = {
    "pca": pca_start,
    "random": random_start,
    "sample": sample_start,
}


def start(job: Job, state: State) -> Codebook:
    """Return a new float64 codebook, as the ``init`` parameter asks."""
    init = job.settings.init
    if isinstance(init, str):
        return STARTS[init](job, state)
    codebook = checked_codebook(init, job.topology, "init")
    if codebook.shape[1] != job.table.n_features:
        raise ValueError(
            f"init has {codebook.shape[1]} features, but X has {job.table.n_features}. "
            "Give prototypes with the columns of X."
        )
    return codebook.astype(np.float64, copy=False)


def checked_codebook(prototypes: Any, topology: Topology, name: str) -> Rows:
    """Return a flat copy of ``(n_units, n_features)`` or ``(rows, cols, n_features)`` values."""
    if isinstance(prototypes, list | tuple) and np.ndim(prototypes[:1]) == 3:
        prototypes = np.asarray(prototypes)
    if getattr(prototypes, "ndim", 2) == 3:
        if prototypes.shape[:2] != topology.shape:
            raise ValueError(
                f"{name} is laid out as a grid of {prototypes.shape[:2]}, but the map's shape is "
                f"{topology.shape}. Pass shape={prototypes.shape[:2]}."
            )
        prototypes = prototypes.reshape(topology.n_units, prototypes.shape[2])
    table = Table(prototypes, name)
    if table.n_rows != topology.n_units:
        raise ValueError(
            f"{name} has {table.n_rows} prototypes, but a map of shape {topology.shape} has "
            f"{topology.n_units} units. Give one prototype for each unit."
        )
    summarize(table, n_threads=1)  # rejects values that are not finite
    return table.take(np.arange(table.n_rows))
