"""The estimator's parameters, checked before any data is read."""

from __future__ import annotations

from typing import Any

import numpy as np

from csom import _checks
from csom._data.scaling import SPREADS
from csom._data.space import METRICS, Space, weight_factors
from csom._training import neighborhoods
from csom._training.initialization import STARTS
from csom._training.schedules import Schedule, resolve_decay
from csom.topology import Topology

ALGORITHMS = ("auto", "batch", "online")
FINAL_SIGMA = 0.6
LEARNING_RATE = (0.5, 0.01)


class Settings:
    """The checked form of the parameters that `som` holds as attributes."""

    def __init__(self, som: Any) -> None:
        self.shape = som.shape
        self.topology = som.topology
        self.algorithm = _checks.choice("algorithm", som.algorithm, ALGORITHMS)
        self.epochs = None if som.epochs is None else _checks.count("epochs", som.epochs)
        self.sigma = _checks.span("sigma", som.sigma)
        self.learning_rate = _checks.span("learning_rate", som.learning_rate)
        self.decay = resolve_decay(som.decay)
        self.neighborhood = neighborhoods.resolve(som.neighborhood)
        self.init = som.init
        self.metric = _checks.choice("metric", som.metric, METRICS)
        self.scale = som.scale
        self.feature_weights = som.feature_weights
        self.masked = _checks.choice("missing", som.missing, ("error", "mask")) == "mask"
        self.shuffle = som.shuffle
        self.n_init = _checks.count("n_init", som.n_init)
        self.random_state = som.random_state
        self.n_threads = _checks.threads(som.n_threads)
        self.progress = som.progress

        if isinstance(self.init, str) or self.init is None or callable(self.init):
            _checks.choice("init", self.init, STARTS, "a codebook")
        if self.scale is not None:
            _checks.choice("scale", self.scale, SPREADS, "None")
            if self.metric == "cosine":
                raise ValueError(
                    f"scale={self.scale!r} cannot be combined with metric='cosine': it moves the "
                    "origin, which angles are measured from. Use feature_weights, or scale X first."
                )
        if not isinstance(self.shuffle, bool | np.bool_):
            raise ValueError(f"shuffle must be True or False, not {self.shuffle!r}.")
        if not isinstance(self.progress, bool | np.bool_):
            _checks.choice("progress", self.progress, ("auto",), "True or False")
        if self.random_state is not None and not hasattr(self.random_state, "bytes"):
            _checks.count("random_state (unless None or a generator)", self.random_state, 0)
        if any(rate is not None and rate > 1 for rate in self.learning_rate):
            raise ValueError(
                f"learning_rate={som.learning_rate!r} would carry prototypes past the rows. "
                "Use values from 0 to 1."
            )
        self._reject_ignored()

    @property
    def is_random(self) -> bool:
        """Whether the seed affects the map."""
        random_start = isinstance(self.init, str) and self.init != "pca"
        random_steps = self.algorithm == "auto" or (self.algorithm == "online" and self.shuffle)
        return random_start or bool(random_steps)

    def space(self, n_features: int, names: tuple[str, ...] | None) -> Space:
        """Return the space of such columns, before any scaling is learnt."""
        weights = self.feature_weights
        factors = (
            None if weights is None else weight_factors(weights, names, n_features, self.metric)
        )
        return Space(n_features, factors, self.metric, self.masked, names)

    def seed(self) -> int:
        """Return the seed of this fit, drawing it if ``random_state`` is None or a generator."""
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        source = np.random.default_rng() if self.random_state is None else self.random_state
        return int.from_bytes(source.bytes(16), "little")

    def sigma_schedule(self, topology: Topology) -> Schedule:
        """Return sigma, in grid steps, as a function of progress."""
        return self._schedule(self.sigma, (topology.default_sigma, FINAL_SIGMA))

    def rate_schedule(self) -> Schedule:
        """Return the online learning rate as a function of progress."""
        return self._schedule(self.learning_rate, LEARNING_RATE)

    def _schedule(
        self, given: tuple[float | None, float | None], default: tuple[float, float]
    ) -> Schedule:
        # A default end point gives way to the other one, so that it never makes a schedule rise.
        start, end = given
        if end is None:
            end = default[1] if start is None else min(default[1], start)
        if start is None:
            start = max(default[0], end)
        return Schedule(start, end, self.decay)

    def _reject_ignored(self) -> None:
        online_only = {
            "learning_rate": self.learning_rate != (None, None),
            "shuffle=False": not self.shuffle,
        }
        for name, is_set in online_only.items():
            if is_set and self.algorithm != "online":
                raise ValueError(
                    f"{name} has no effect with algorithm={self.algorithm!r}. "
                    "Leave it out, or use algorithm='online'."
                )
        if self.n_init > 1 and not self.is_random:
            raise ValueError(
                f"n_init={self.n_init} would train the same map each time, as nothing in these "
                "settings is random. Use algorithm='auto', or init='random' or 'sample'."
            )
