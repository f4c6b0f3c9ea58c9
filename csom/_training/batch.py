"""Batch training: search, sum, smooth."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csom._core.means import move_to_means
from csom._core.search import UnmatchedRow
from csom._data.columns import Columns
from csom._data.space import Space
from csom._data.table import Table
from csom._search import Search
from csom._training.job import Job, State
from csom._training.neighborhoods import Neighborhood
from csom._training.outposts import Outposts
from csom._types import Floats
from csom.topology import Topology

Totals = tuple[Floats, float]
Sample = tuple[NDArray[np.intp], Floats | None]  # rows, and how often each counts if not once

DEFAULT_EPOCHS = 20


@dataclass
class SumByUnit:
    """The one additive pass, from rows to each unit's sums and the rows' total distance.

    It can be pickled, to meet the rows where they are.
    """

    codebook: Floats
    space: Space
    origin: Floats
    search: Search

    def __reduce__(self) -> tuple[Any, ...]:
        return SumByUnit.of, (self.codebook, self.space, self.origin)

    @classmethod
    def of(cls, codebook: Floats, space: Space, origin: Floats) -> SumByUnit:
        """Return the pass with a search of its own."""
        return cls(codebook, space, origin, space.search(codebook))

    def __call__(self, table: Table, n_threads: int, sample: Sample | None = None) -> Totals:
        """Sum the table's rows by their weights, or those of a sample by their counts."""
        table = table.compact()
        indices, weights = sample or (None, table.weights)
        sums = self.search.sums(self.origin, table.n_rows if indices is None else len(indices))
        for first, rows in table.chunks() if indices is None else table.chunks_of(indices):
            shares = None if weights is None else weights[first : first + rows.shape[0]]
            try:
                self.search.add(sums, rows, shares, n_threads)
            except UnmatchedRow:
                table.reject()
        totals, errors = sums.finish()
        return totals, float(errors.sum())


def added(a: Totals, b: Totals) -> Totals:
    """Return the totals of two sets of rows."""
    return a[0] + b[0], a[1] + b[1]


def smoothed(
    sums: Floats, topology: Topology, neighborhood: Neighborhood, sigma: float, n_threads: int
) -> Floats:
    """Return each neighbourhood's sums; `sums` may be overwritten."""
    return topology.smooth(
        sums,
        lambda distances: neighborhood(distances, sigma),
        sigma if neighborhood.is_gaussian and sigma > 0 else None,
        n_threads,
    )


class BatchUpdate:
    """The batch step on the job's grid, for rows in `space` that lie within `columns`."""

    def __init__(self, job: Job, space: Space, columns: Columns) -> None:
        # Rows without gaps need no weight for each component.
        self.space = replace(space, masked=False) if space.masked > columns.has_gaps else space
        self.job, self.low, self.high = job, columns.low, columns.high
        self.search: Search | None = None
        if space.metric == "cosine":  # directions keep only the signs of the rows
            self.low = np.where(self.low < 0, -np.inf, 0)
            self.high = np.where(self.high > 0, np.inf, 0)
        # Sums are taken about the point of the data's range nearest zero. That keeps their
        # precision far from zero, and keeps constant and non-negative columns exactly so.
        self.origin = np.minimum(np.maximum(self.low, 0), self.high)
        if job.table.is_sparse:
            self.origin.fill(0)

    def apply(
        self,
        codebook: Floats,
        table: Table,
        sigma: float,
        sample: Sample | None = None,
        holds_outposts: bool = False,
    ) -> float:
        """Move each prototype to its neighbourhood's mean; return the rows' mean distance."""
        job, space = self.job, self.space
        self.search = self.search.moved(codebook) if self.search else space.search(codebook)
        sum_by_unit = SumByUnit(codebook, space, self.origin, self.search)
        if sample is None:
            sums, distance = table.reduce(sum_by_unit, added, job.n_threads)
        else:
            sums, distance = sum_by_unit(table, job.n_threads, sample)
        weight = float(sums[:, space.n_features].sum())
        error = distance / weight if weight else math.nan
        outposts = (
            Outposts(codebook, self.search, sums, error) if holds_outposts and weight else None
        )
        sums = smoothed(sums, job.topology, job.settings.neighborhood, sigma, job.n_threads)
        move_to_means(codebook, sums, self.origin, self.low, self.high, job.n_threads)
        if outposts:
            outposts.hold(codebook, space, self.origin, self.low, self.high)
        if space.metric == "cosine":
            job.give_directions(codebook)
        return error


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
            error = update.apply(state.codebook, job.table, sigma)
            self.search = update.search
            state.record(sigma, math.nan, job.table.n_rows, error)
            yield
