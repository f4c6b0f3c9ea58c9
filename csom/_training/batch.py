"""Batch training: search, sum, smooth."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from csom._core.means import move_to_means
from csom._data.columns import Columns
from csom._data.space import Space
from csom._data.table import Rows
from csom._search import Search
from csom._training.job import Job, State

Chunks = Iterable[tuple[int, Rows]]

DEFAULT_EPOCHS = 20


class BatchUpdate:
    """The batch step on the job's grid, for rows in `space` that lie within `columns`."""

    def __init__(self, job: Job, space: Space, columns: Columns) -> None:
        self.job, self.factors, self.columns = job, space.factors, columns
        self.search: Search | None = None
        # Sums are taken about the point of the data's range nearest zero. That keeps their
        # precision far from zero, and keeps constant and non-negative columns exactly so.
        self.origin = np.minimum(np.maximum(columns.low, 0), columns.high)
        self.sums = np.empty((job.topology.n_units, space.n_features + 1))

    def apply(self, codebook: NDArray[np.float64], chunks: Chunks, sigma: float) -> float:
        """Move each prototype to its neighbourhood's mean; return the rows' total distance."""
        total_distance = self._sum_by_unit(codebook, chunks)
        smoothed = self._smoothed_sums(sigma)
        move_to_means(codebook, smoothed, self.origin, self.columns.low, self.columns.high)
        return total_distance

    def _sum_by_unit(self, codebook: NDArray[np.float64], chunks: Chunks) -> float:
        factors, n_threads = self.factors, self.job.n_threads
        search = Search(codebook, factors) if self.search is None else self.search.moved(codebook)
        self.search = search
        self.sums.fill(0)
        errors = np.zeros(len(codebook))
        for _, rows in chunks:
            units = search.nearest(rows, n_threads)
            search.accumulate(rows, units, self.origin, self.sums, errors, None, n_threads)
        return float(errors.sum())

    def _smoothed_sums(self, sigma: float) -> NDArray[np.float64]:
        neighborhood = self.job.settings.neighborhood
        return self.job.topology.smooth(
            self.sums,
            lambda distances: neighborhood(distances, sigma),
            sigma if neighborhood.is_gaussian and sigma > 0 else None,
            self.job.n_threads,
        )


class BatchDriver:
    """The textbook algorithm, in which every step reads every row."""

    search: Search | None = None

    def __init__(self, job: Job) -> None:
        self.job = job
        self.n_steps = job.settings.epochs or DEFAULT_EPOCHS
        self.n_rows = self.n_steps * job.table.n_rows
        last = self.n_steps - 1
        self.sigmas = job.sigma(np.arange(self.n_steps) / last if last else np.ones(1)).tolist()

    def steps(self, state: State) -> Iterator[None]:
        """Advance `state`, pausing after each step."""
        job = self.job
        update = BatchUpdate(job, job.space, job.columns)
        for sigma in self.sigmas[len(state.history) :]:
            total_distance = update.apply(state.codebook, job.table.chunks(), sigma)
            self.search = update.search
            state.record(sigma, math.nan, job.table.n_rows, total_distance)
            yield
