"""How an online step learns the weight of each unit around its winner."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from csom._training.neighborhoods import BuiltIn, Neighborhood
from csom._types import Floats, Reals

if TYPE_CHECKING:
    from csom.topology import Topology


class Weighing:
    """Chooses the quickest way for a step to get its weights.

    The core evaluates a built-in neighbourhood on the topology's table. A user's function is
    asked for a chunk of steps at once, on the table's distinct distances. Where those are too
    many, or there is no table, Python is asked at every step.
    """

    def __init__(
        self, topology: Topology, neighborhood: Neighborhood, dtype: type[np.floating[Any]]
    ) -> None:
        self._topology, self._neighborhood = topology, neighborhood
        self._units = np.arange(topology.n_units)
        self.built_in: str | None = None
        self.distinct = np.empty(0)

        is_built_in = isinstance(neighborhood, BuiltIn)
        self._distances = runs = topology.distance_runs(dtype if is_built_in else np.float64)
        if runs is not None and isinstance(neighborhood, BuiltIn):
            self.runs, self.built_in = runs, neighborhood.name
        elif runs is not None and (distinct := self._few_distinct(runs[0])) is not None:
            self.distinct = distinct
            self.runs = (np.searchsorted(distinct, runs[0]).astype(dtype), *runs[1:])
        else:
            self.runs = (self._units.astype(dtype), np.zeros_like(self._units), len(self._units), 0)

    def _few_distinct(self, table: Reals) -> Floats | None:
        limit = max(2 * len(self._units), 1024)
        if len(np.unique(table[: 8 * limit])) > limit:  # spares sorting a large irregular table
            return None
        distinct = np.unique(table).astype(np.float64)
        return distinct if len(distinct) <= limit else None

    def for_steps(self, sigmas: Floats) -> dict[str, Any]:
        """Return the arguments that give ``Stepper.learn`` its weights."""
        if self.built_in:
            return {}
        if self.distinct.size and not isinstance(self._neighborhood, BuiltIn):
            return {"weights": self._neighborhood.for_sigmas(self.distinct, sigmas)}
        return {"weights_around": self._around}

    def _around(self, winner: int, sigma: float) -> Floats:
        if self._distances is None:
            distances = self._topology.distance(self._units, winner) / self._topology.step
        else:
            table, origin, run, stride = self._distances
            distances = table[origin[winner] + self._units + self._units // run * (stride - run)]
        return self._neighborhood(np.reshape(distances, len(self._units)), sigma)
