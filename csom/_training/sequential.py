"""Online training: which rows the learner sees, in what order, at what rate and sigma."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from csom._search import Search
from csom._training.job import Job, State
from csom._training.online import OnlineLearner

UPDATES_PER_UNIT = 500  # Kohonen's rule of thumb
MOST_DEFAULT_EPOCHS = 500
ROWS_PER_STEP = 1 << 14


class OnlineDriver:
    """One update per row. A step, for callbacks and history, is an epoch or a part of one."""

    search: Search | None = None

    def __init__(self, job: Job) -> None:
        self.job = job
        self.rate = job.settings.rate_schedule()
        n_rows = job.table.n_rows
        enough = math.ceil(UPDATES_PER_UNIT * job.topology.n_units / n_rows)
        self.epochs = job.settings.epochs or min(enough, MOST_DEFAULT_EPOCHS)
        self.firsts = range(0, n_rows, ROWS_PER_STEP)
        self.n_steps, self.n_rows = self.epochs * len(self.firsts), self.epochs * n_rows

    def steps(self, state: State) -> Iterator[None]:
        """Advance `state`, pausing after each step."""
        job, table, settings = self.job, self.job.table, self.job.settings
        learner = OnlineLearner(
            state.codebook,
            job.space.factors,
            job.topology,
            settings.neighborhood,
            job.dtype == np.float32,
            job.n_threads,
        )
        for epoch in range(self.epochs):
            order = np.arange(table.n_rows)
            if settings.shuffle:
                state.rng.shuffle(order)
            for first in self.firsts:
                chosen = order[first : first + ROWS_PER_STEP]
                done = epoch * table.n_rows + first + np.arange(len(chosen))
                progress = done / (self.n_rows - 1) if self.n_rows > 1 else np.ones(1)
                rates, sigmas = self.rate(progress), job.sigma(progress)
                total_distance = 0.0
                for at, rows in table.chunks_of(chosen):
                    part, in_order = slice(at, at + len(rows)), np.arange(len(rows))
                    total_distance += learner.learn(rows, in_order, rates[part], sigmas[part])
                state.codebook = learner.codebook()
                state.record(float(sigmas[-1]), float(rates[-1]), len(chosen), total_distance)
                yield
