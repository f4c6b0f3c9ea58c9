"""Batch training: search, sum, smooth."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from csom._core.accumulate import accumulate
from csom._core.means import move_to_means
from csom._data.table import Rows
from csom._search import Search
from csom._training.job import Job, State

DEFAULT_EPOCHS = 20


def progress_of(n_steps: int) -> NDArray[np.float64]:
    """Return each step's progress: 0 at the first, 1 at the last or only one."""
    return np.arange(n_steps) / (n_steps - 1) if n_steps > 1 else np.ones(1)


class BatchDriver:
    """The textbook algorithm, in which every step reads every row."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.sizes = self.plan()
        self.n_steps, self.n_rows = len(self.sizes), sum(self.sizes)
        self.sigmas: list[float] = self.plan_sigmas()
        self.search: Search | None = None
        # Sums are taken about the point of the data's range nearest zero. That keeps their
        # precision far from zero, and keeps constant and non-negative columns exactly so.
        self.origin = np.minimum(np.maximum(job.columns.low, 0), job.columns.high)
        self.sums = np.empty((job.topology.n_units, job.table.n_features + 1))

    def plan(self) -> list[int]:
        """Return how many rows each step reads."""
        return [self.job.table.n_rows] * (self.job.settings.epochs or DEFAULT_EPOCHS)

    def plan_sigmas(self) -> list[float]:
        return self.job.sigma(progress_of(self.n_steps)).tolist()

    def chunks(self, state: State) -> Iterable[tuple[int, Rows]]:
        """Return the rows of the next step."""
        return self.job.table.chunks()

    def steps(self, state: State) -> Iterator[None]:
        """Advance `state`, pausing after each step."""
        for step in range(len(state.history), self.n_steps):
            sigma = self.sigmas[step]
            total_distance = self._sum_by_unit(self.chunks(state), state.codebook)
            self._move(state.codebook, sigma)
            state.record(sigma, math.nan, self.sizes[step], total_distance)
            yield

    def _sum_by_unit(
        self, chunks: Iterable[tuple[int, Rows]], codebook: NDArray[np.float64]
    ) -> float:
        """Fill `sums` with each unit's rows and their count; return the rows' total distance."""
        factors, n_threads = self.job.space.factors, self.job.n_threads
        search = Search(codebook, factors) if self.search is None else self.search.moved(codebook)
        self.search = search
        self.sums.fill(0)
        errors = np.zeros(len(codebook))
        for _, rows in chunks:
            units = search.nearest(rows, n_threads)
            accumulate(
                rows, units, codebook, factors, self.origin, self.sums, errors, None, n_threads
            )
        return float(errors.sum())

    def _move(self, codebook: NDArray[np.float64], sigma: float) -> None:
        """Move each prototype to the mean of the rows in its neighbourhood."""
        job, neighborhood = self.job, self.job.settings.neighborhood
        smoothed = job.topology.smooth(
            self.sums,
            lambda distances: neighborhood(distances, sigma),
            sigma if neighborhood.is_gaussian and sigma > 0 else None,
            job.n_threads,
        )
        move_to_means(codebook, smoothed, self.origin, job.columns.low, job.columns.high)
