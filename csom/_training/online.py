"""Online training: which rows the learner sees, in what order, at what rate and sigma."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csom._data.table import Rows, Weights, dense
from csom._search import Search
from csom._training.job import Job, State
from csom._training.learner import OnlineLearner

UPDATES_PER_UNIT = 500  # Kohonen's rule of thumb
MOST_DEFAULT_EPOCHS = 500
ROWS_PER_STEP = 1 << 14

Pieces = Iterator[tuple[Rows, NDArray[np.intp]]]  # rows, and the order to learn them in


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
        weights = job.table.weights
        self.mean_weight = 1.0 if weights is None else float(weights.mean())
        if job.settings.shuffle and not job.table.is_in_memory:
            raise ValueError(
                f"algorithm='online' cannot shuffle {job.table.name}, which is too large to hold "
                "and can only be read in order. Use algorithm='auto', or shuffle=False if the rows "
                "are in random order already."
            )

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
            job.space.metric,
            job.columns.has_gaps,
        )
        learner.restore(state.kept.get("learner"))
        learner.expect(job.columns.low, job.columns.high)
        for epoch in range(len(state.history) // len(self.firsts), self.epochs):
            firsts = self.firsts[len(state.history) % len(self.firsts) :]
            steps = self._shuffled(firsts, state) if settings.shuffle else self._in_order(firsts)
            for first, (weights, pieces) in zip(firsts, steps, strict=True):
                size = min(ROWS_PER_STEP, table.n_rows - first)
                done = epoch * table.n_rows + first + np.arange(size)
                progress = done / (self.n_rows - 1) if self.n_rows > 1 else np.ones(1)
                rates, sigmas = self.rate(progress), job.sigma(progress)
                last_rate = float(rates[-1])
                if weights is not None:  # the winner moves as it would in that many steps
                    rates = 1 - (1 - rates) ** (weights / self.mean_weight)
                distance, weight_before, at = 0.0, learner.weight_seen, 0
                for rows, order in pieces:
                    part, at = slice(at, at + len(order)), at + len(order)
                    shares = None if weights is None else weights[part]
                    distance += learner.learn(rows, order, rates[part], sigmas[part], shares)
                weight = learner.weight_seen - weight_before
                state.codebook, state.kept["learner"] = learner.codebook(), learner.snapshot()
                error = distance / weight if weight else math.nan
                state.record(float(sigmas[-1]), last_rate, size, error)
                yield

    def _shuffled(self, firsts: range, state: State) -> Iterator[tuple[Weights, Pieces]]:
        """Yield the weights and the rows of an epoch's steps, which begin at `firsts`."""
        table = self.job.table
        order = np.arange(table.n_rows)
        state.lasting_rng(firsts[0] > 0).shuffle(order)
        for first in firsts:
            chosen = order[first : first + ROWS_PER_STEP]
            runs = np.split(chosen, range(table.rows_per_copy, len(chosen), table.rows_per_copy))
            pieces = ((table.array, r) if table.is_clean else _piece(table.take(r)) for r in runs)
            yield None if table.weights is None else table.weights[chosen], pieces

    def _in_order(self, firsts: range) -> Iterator[tuple[Weights, Pieces]]:
        table = self.job.table
        chunks = (
            rows[firsts[0] - first :] if first < firsts[0] else rows
            for first, rows in table.chunks(table.rows_per_copy)
        )
        left: Any = np.empty((0, 0))

        def next_rows(count: int) -> Rows:
            # Rounding depends on where the rows are cut, which the source must not decide.
            nonlocal left
            parts = []
            while count:
                left = left if left.shape[0] else next(chunks)
                parts.append(dense(left[:count]).astype(table.dtype))
                left, count = left[count:], count - len(parts[-1])
            return np.concatenate(parts) if len(parts) > 1 else parts[0]

        for first in firsts:
            stop, most = min(first + ROWS_PER_STEP, table.n_rows), table.rows_per_copy
            pieces = (_piece(next_rows(min(most, stop - at))) for at in range(first, stop, most))
            yield None if table.weights is None else table.weights[first:stop], pieces


def _piece(rows: Any) -> tuple[Rows, NDArray[np.intp]]:
    return dense(rows), np.arange(rows.shape[0])
