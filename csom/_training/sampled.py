"""The default algorithm: batch steps on samples while sigma is wide, then full passes."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from csom._data.sampling import spread_indices
from csom._data.table import Rows
from csom._training.batch import BatchDriver, progress_of
from csom._training.job import State


class SampledDriver(BatchDriver):
    """Batch training that reads only as many rows as each sigma needs."""

    def plan(self) -> list[int]:
        job = self.job
        n_rows, epochs = job.table.n_rows, job.settings.epochs or 1
        sigmas = job.sigma(progress_of(22 + epochs))[:22]
        sizes = np.clip(8 * job.topology.n_units / np.maximum(sigmas, 0.5) ** 2, 256, None)
        return [*np.minimum(sizes, n_rows).astype(int).tolist(), *[n_rows] * epochs]

    def chunks(self, state: State) -> Iterable[tuple[int, Rows]]:
        table, size = self.job.table, self.sizes[len(state.history)]
        if size == table.n_rows:
            return table.chunks()
        return table.chunks_of(spread_indices(table.n_rows, size, state.rng))
