"""The default algorithm: batch steps on samples while the map orders, then full passes.

A wide neighbourhood averages over many units, so few rows fix its mean. Many cheap steps then
give a better map than a few exact ones, and their noise shakes it out of poor local minima.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from csom._data.columns import summarize
from csom._data.sampling import spread_indices
from csom._data.space import Space
from csom._data.table import Table
from csom._search import Search
from csom._training.batch import BatchUpdate, Sample
from csom._training.job import Job, State
from csom._training.subspace import RANK, Subspace

# Where in the schedule the samples end, if one full pass follows or several. Going further with
# samples lowers QE, but tears the map.
HANDOVER_TO_ONE_PASS, HANDOVER_TO_SEVERAL = 0.88, 0.85
ROWS_PER_NEIGHBORHOOD = 100
# Samples grow to at least this size, so that a cluster of one row in 1000 is in the last few.
FIRST_LEAST_ROWS, LAST_LEAST_ROWS = 256, 8192

# Small problems get more steps, for as long as this many multiplications pay for them.
SPARE_WORK = 8e9
FEWEST_STEPS, MOST_STEPS = 20, 100
STEPS_PER_PASS, MOST_PASSES = 12, 4

STEPS_WITH_OUTPOSTS, WIDEST_SIGMA_WITH_OUTPOSTS = 3, 1.5

LEAST_FEATURES_TO_PROJECT = 6 * RANK
MOST_PROJECTED_ROWS = 1 << 16


class SampledDriver:
    """Batch training that reads only as many rows, and as many directions, as sigma needs."""

    search: Search | None = None

    def __init__(self, job: Job) -> None:
        self.job = job
        table = job.table
        # The constants stand for the costs of a unit and of a step that do not grow with the data.
        affordable = SPARE_WORK / (job.topology.n_units * (table.n_features + 8))
        affordable /= table.n_rows + 500
        self.n_sampled = int(min(max(affordable, FEWEST_STEPS), MOST_STEPS))
        passes = job.settings.epochs or int(min(max(affordable / STEPS_PER_PASS, 1), MOST_PASSES))

        handover = HANDOVER_TO_ONE_PASS if passes == 1 else HANDOVER_TO_SEVERAL
        ordering = np.linspace(0, handover, self.n_sampled)
        refining = np.linspace(handover, 1, passes + 1)[1:]
        self.sigmas: list[float] = job.sigma(np.concatenate([ordering, refining])).tolist()
        self.sizes = _sample_sizes(job, self.sigmas[: self.n_sampled]) + [table.n_rows] * passes

        self.is_small = affordable >= FEWEST_STEPS
        if not self.is_small:
            # Steps are close together because they are cheap, which those on most rows are not.
            costly = [s for s in range(self.n_sampled) if 2 * self.sizes[s] > table.n_rows]
            for step in costly[-2::-2]:
                del self.sigmas[step], self.sizes[step]
                self.n_sampled -= 1
        self.subspace = None if self.is_small else _subspace(job)
        # The last sampled step sees every feature, so that the full passes start well.
        self.n_projected = 0 if self.subspace is None else self.n_sampled - 1
        for step, size in enumerate(self.sizes):
            if step < self.n_projected:
                self.sizes[step] = min(size, MOST_PROJECTED_ROWS, job.pool.n_rows)
            elif not table.is_in_memory and step < self.n_sampled:
                self.sizes[step] = min(size, job.pool.n_rows)
            elif 2 * size > table.n_rows and not self.is_small:
                self.sizes[step] = table.n_rows  # as quick to read in place as half is to copy
        self.n_steps, self.n_rows = len(self.sizes), sum(self.sizes)

    def steps(self, state: State) -> Iterator[None]:
        """Advance `state`, pausing after each step."""
        job = self.job
        if self.subspace is not None and (state.subspace or not state.history):
            yield from self._steps_in(self.subspace, state)
        update = BatchUpdate(job, job.space, job.columns)
        for step in range(len(state.history), self.n_steps):
            error = self._step(update, job.pool if step < self.n_sampled else job.table, state)
            self.search = update.search
            state.record(self.sigmas[step], math.nan, self.sizes[step], error)
            yield

    def _steps_in(self, subspace: Subspace, state: State) -> Iterator[None]:
        job, n_threads = self.job, self.job.n_threads
        sizes, n_done = self.sizes[: self.n_projected], len(state.history)
        chosen = self._drawn(job.pool, max(sizes), state.lasting_rng(n_done > 0))
        projected = Table(subspace.project(job.pool, chosen, n_threads))
        update = BatchUpdate(job, Space(RANK), summarize(projected, n_threads))
        if state.subspace is None:
            units = np.arange(job.topology.n_units)
            state.codebook = subspace.project(Table(state.codebook), units, n_threads)
            state.subspace = subspace
        for step, size in enumerate(sizes[n_done:], n_done):
            error = subspace.error(self._step(update, projected, state))
            state.record(self.sigmas[step], math.nan, size, error)
            yield
        state.codebook, state.subspace = subspace.lift(state.codebook, n_threads), None
        if job.space.metric == "cosine":
            job.give_directions(state.codebook)

    def _step(self, update: BatchUpdate, table: Table, state: State) -> float:
        step = len(state.history)
        n_rows, size = table.n_rows, self.sizes[step]
        sample: Sample | None = None
        if size < n_rows:
            sample = self._drawn(table, size, state.rng), None
        elif self.is_small and step < self.n_sampled:
            sample = self._resampled(table, size, state.rng)
        sigma = self.sigmas[step]
        # No direction is far from the others, and a wide final sigma asks for a stiff map.
        holds_outposts = (
            step >= self.n_steps - STEPS_WITH_OUTPOSTS
            and sigma <= WIDEST_SIGMA_WITH_OUTPOSTS
            and self.job.space.metric != "cosine"
        )
        return update.apply(state.codebook, table, sigma, sample, holds_outposts)

    def _drawn(self, table: Table, size: int, rng: np.random.Generator) -> NDArray[np.intp]:
        if table.weights is None:
            return spread_indices(table.n_rows, size, rng)
        return self._by_weight((np.arange(size) + rng.random(size)) / size)

    def _resampled(self, table: Table, size: int, rng: np.random.Generator) -> Sample:
        """Draw with replacement, for the noise. A row that comes up again is searched only once."""
        if table.weights is None:
            counts = np.bincount(rng.integers(table.n_rows, size=size))
        else:
            counts = np.bincount(self._by_weight(rng.random(size)))
        indices = counts.nonzero()[0]
        return indices, counts[indices].astype(np.float64)

    def _by_weight(self, shares: NDArray[np.float64]) -> NDArray[np.intp]:
        """Return the rows of the pool that lie at these shares of its total weight."""
        running = self._running_weight
        return running[:-1].searchsorted(shares * running[-1], side="right")

    @cached_property
    def _running_weight(self) -> NDArray[np.float64]:
        assert self.job.pool.weights is not None
        return np.cumsum(self.job.pool.weights)


def _subspace(job: Job) -> Subspace | None:
    # A given codebook may hold detail that projecting it would lose.
    if job.table.n_features < LEAST_FEATURES_TO_PROJECT or not isinstance(job.settings.init, str):
        return None
    if job.pool.is_sparse or job.space.metric == "manhattan":
        return None
    return Subspace.find(job.pool, job.space, job.columns, job.n_threads)


def _sample_sizes(job: Job, sigmas: list[float]) -> list[int]:
    """Return, for each sigma, how many rows put enough of them in every neighbourhood."""
    topology, n_rows = job.topology, job.table.n_rows
    if n_rows <= FIRST_LEAST_ROWS:
        return [n_rows] * len(sigmas)
    rows, cols = topology.shape
    middle = np.array([rows // 2 * cols + cols // 2])
    distances = topology.distance(middle, np.arange(topology.n_units)) / topology.step
    weights = (np.abs(job.settings.neighborhood(distances, sigma)) for sigma in sigmas)
    units_reached = np.array([w.sum() / w.max() if w.any() else 1.0 for w in weights])
    sizes: NDArray[np.float64] = np.maximum(
        ROWS_PER_NEIGHBORHOOD * topology.n_units / units_reached,
        np.geomspace(FIRST_LEAST_ROWS, LAST_LEAST_ROWS, len(sigmas)),
    )
    return np.minimum(sizes, n_rows).astype(int).tolist()
