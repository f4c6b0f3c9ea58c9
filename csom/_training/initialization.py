"""The codebook that training starts from."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from csom._core.linalg import matmul
from csom._data.columns import summarize
from csom._data.sources import as_table
from csom._data.table import Rows
from csom.topology import Topology

if TYPE_CHECKING:
    from csom._training.job import Job, State

Codebook = NDArray[np.float64]

PLAINLY_FINITE = 1e100  # even when squared and summed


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
    pool, n_units = job.pool, job.topology.n_units
    odds = None if pool.weights is None else pool.weights / pool.weights.sum()
    chosen = state.rng.choice(pool.n_rows, n_units, replace=n_units > pool.n_rows, p=odds)
    rows = pool.take(chosen).astype(np.float64, copy=False)
    return np.where(np.isnan(rows), job.columns.mean, rows) if job.columns.has_gaps else rows


STARTS: dict[str, Callable[[Job, State], Codebook]] = {
    "pca": pca_start,
    "random": random_start,
    "sample": sample_start,
}


def start(job: Job, state: State) -> Codebook:
    """Return a new float64 codebook, as the ``init`` parameter asks."""
    init = job.settings.init
    codebook = STARTS[init](job, state) if isinstance(init, str) else _given_start(job)
    if job.space.metric != "cosine":
        return codebook
    job.give_directions(codebook)
    return job.space.directions(codebook)


def _given_start(job: Job) -> Codebook:
    codebook = checked_codebook(job.settings.init, job.topology, "init", job.space.names)
    if codebook.shape[1] != job.table.n_features:
        raise ValueError(
            f"init has {codebook.shape[1]} features, but X has {job.table.n_features}. "
            "Give prototypes with the columns of X."
        )
    return codebook.astype(np.float64, copy=False)


def checked_codebook(
    prototypes: Any, topology: Topology, name: str, names: tuple[str, ...] | None = None
) -> Rows:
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
    table = as_table(prototypes, names, name=name)
    if table.n_rows != topology.n_units:
        raise ValueError(
            f"{name} has {table.n_rows} prototypes, but a map of shape {topology.shape} has "
            f"{topology.n_units} units. Give one prototype for each unit."
        )
    codebook = table.take(np.arange(table.n_rows))
    if not -PLAINLY_FINITE < float(codebook.min()) <= float(codebook.max()) < PLAINLY_FINITE:
        summarize(table, n_threads=1)  # rejects values that are not finite, or overflow
    return codebook
