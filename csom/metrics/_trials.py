"""Trial maps that show what the same data allows, as evidence for `diagnose`."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from csom._data.sampling import fixed_sample
from csom._data.table import Rows, Table
from csom._som import SOM
from csom._training.settings import FINAL_SIGMA
from csom.metrics._common import final_sigma
from csom.metrics._paths import kaski_lagus_error
from csom.metrics._quantization import explained_variance

_MOST_ROWS = 5000
_PAIRS = 20_000
_STARTS = ("pca", "sample", "sample")
_FEWEST_ORDERED_UNITS = 9


class Quality(NamedTuple):
    order: float  # correlation of grid and prototype distances, over the units of random rows
    detour: float  # the Kaski-Lagus path alone, as a multiple of the straight way
    topographic_error: float


class Gain(NamedTuple):
    own: float
    larger: float
    n_units: int


class Trials:
    """A map beside others trained with default settings on a sample of the same rows."""

    def __init__(self, som: SOM, table: Table) -> None:
        self._som = som
        rows = fixed_sample(table, _MOST_ROWS)
        self._rows = rows[som.predict(rows) >= 0]
        self._space = som._fitted_map().space
        # Trials train on scaled rows, since they would learn a slightly different scale.
        self._scaled = self._space.scaled(self._rows.astype(np.float64))

    @cached_property
    def own(self) -> Quality:
        return _quality(self._som, self._rows)

    @cached_property
    def best(self) -> Quality:
        """That of the best-ordered trial with the same topology and final sigma."""
        topology, end = self._som.topology_, final_sigma(self._som) or FINAL_SIGMA
        trials = (
            self._train(self._scaled, topology=topology, sigma=(None, end), init=s, random_state=i)
            for i, s in enumerate(_STARTS)
        )
        return max(_quality(trial, self._scaled) for trial in trials)

    @property
    def is_twisted(self) -> bool:
        """Whether the layout as a whole is worse than it need be."""
        if self._som.topology_.n_units < _FEWEST_ORDERED_UNITS:
            return False
        # A map that follows a curved sheet has a low correlation too, but makes no detours.
        own, best = self.own, self.best
        return 1 - own.order > 1.2 * (1 - best.order) + 0.04 and own.detour > best.detour

    @property
    def is_disordered(self) -> bool:
        """Whether it is twisted, or more crumpled locally than it need be."""
        own, best = self.own.topographic_error, self.best.topographic_error
        return self.is_twisted or own > 2 * best + 0.03

    def gain_from_more_units(self) -> Gain | None:
        """Compare explained variance with a map of the usual size, if that is much larger."""
        if self._space.metric != "euclidean":
            return None
        order = np.random.default_rng(0).permutation(len(self._rows))
        held_out, training = np.split(order, [len(order) // 4])
        if 4 * self._som.topology_.n_units > 5 * math.sqrt(len(training)) or len(held_out) < 10:
            return None
        larger = self._train(self._scaled[training])
        return Gain(
            explained_variance(self._som, self._rows[held_out]),
            explained_variance(larger, self._scaled[held_out]),
            larger.topology_.n_units,
        )

    def _train(self, rows: Rows, **params: Any) -> SOM:
        params |= {
            "metric": self._space.metric,
            "missing": "mask" if self._space.masked else "error",
        }
        return SOM(n_threads=self._som.n_threads, progress=False, **params).fit(rows)


def _quality(som: SOM, rows: Rows) -> Quality:
    fitted = som._fitted_map()
    units, distances = som.match(rows, min(2, len(fitted.codebook)))
    first, second = np.random.default_rng(0).choice(units[:, 0], (2, _PAIRS))
    on_grid, in_data = fitted.topology.distance(first, second), fitted.unit_distances(first, second)
    spread = on_grid.std() * in_data.std()
    order = ((on_grid - on_grid.mean()) * in_data).mean() / spread if spread else 1.0
    straight = fitted.unit_distances(units[:, 0], units[:, -1]).mean()
    path = kaski_lagus_error(som, rows) - distances[:, 0].mean()
    detour = path / straight if straight else 1.0
    return Quality(float(order), float(detour), som.topographic_error(rows))
