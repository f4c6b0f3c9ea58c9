"""Folding rows into a trained map: each prototype stays its neighbourhood's running mean."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from csom._map import Map
from csom._training.batch import smoothed
from csom._training.settings import Settings
from csom._training.stream import Stream
from csom._types import Floats


class RunningMeans:
    """A working copy of a map's prototypes, and of the weight behind each."""

    def __init__(self, fitted: Map, stream: Stream, settings: Settings) -> None:
        self._map, self._settings = fitted, settings
        self.space, self._search, self._is_moved = fitted.space, fitted.search, False
        self.sigma = settings.sigma_schedule(fitted.topology)(1.0)
        start = fitted.codebook if stream.precise is None else stream.precise
        self.codebook = start.astype(np.float64)
        if self.space.metric == "cosine" and not stream.rows_seen:
            # Given prototypes may have any length, but the rows that join them have length 1.
            self.codebook = self.space.directions(start)
        n_units, n_features = self.codebook.shape
        if stream.masses is None:
            even = self._smoothed(np.full((n_units, 1), stream.weight / n_units))
            self.masses = np.repeat(even.clip(0), n_features if fitted.space.masked else 1, axis=1)
        else:
            self.masses = stream.masses
        self._total_distance = self._matched_weight = 0.0

    @property
    def error(self) -> float:
        """The mean distance from the rows to their units, before they moved them."""
        return self._total_distance / self._matched_weight if self._matched_weight else math.nan

    @property
    def precise(self) -> Floats | None:
        """The prototypes, if publishing them rounds."""
        return self.codebook if self._map.codebook.dtype == np.float32 else None

    def weigh(self, rows: Any, weights: Floats) -> None:
        """Count these rows, on which the map was trained, as all that is behind it."""
        self.masses = self._sums(rows, weights)[2]

    def fold(self, rows: Any, weights: Floats | None, fading: float) -> None:
        """Multiply the weight of earlier rows by `fading`, and add these."""
        origin, sums, added = self._sums(rows, weights)
        codebook, faded, is_reached = self.codebook, fading * self.masses, added > 0
        self.masses = faded + added
        offsets = (faded * (codebook - origin) + sums) / np.where(is_reached, self.masses, 1)
        means = np.where(is_reached, origin + offsets, codebook)
        if self.space.metric == "cosine":  # opposite rows cancel, and leave no direction
            means = np.where(self.space.has_no_direction(means)[:, None], codebook, means)
        self.codebook, self._is_moved = means, True

    def published(self) -> Map:
        """Return the map as it now stands."""
        codebook = self.codebook.astype(self._map.codebook.dtype)
        return Map(codebook, self._map.topology, self._map.space, self._search)

    def _sums(self, rows: Any, weights: Floats | None) -> tuple[Floats, Floats, Floats]:
        """Return an origin, each neighbourhood's sum about it, and the weight in that sum."""
        space, n_threads = self.space, self._settings.n_threads
        n_features = space.n_features
        if self._is_moved:
            self._search = self._search.moved(self.codebook)
        may_shift = space.metric != "cosine" and isinstance(rows, np.ndarray)
        origin = _origin(self.codebook) if may_shift else np.zeros(n_features)
        totals = self._search.sums(origin, rows.shape[0])
        self._search.add(totals, rows, weights, n_threads)
        sums, errors = totals.finish()
        self._total_distance += float(errors.sum())
        self._matched_weight += float(sums[:, n_features].sum())
        sums = self._smoothed(sums)
        return origin, sums[:, :n_features], sums[:, -self.masses.shape[1] :].clip(0)

    def _smoothed(self, values: Floats) -> Floats:
        neighborhood, n_threads = self._settings.neighborhood, self._settings.n_threads
        return smoothed(values, self._map.topology, neighborhood, self.sigma, n_threads)


def _origin(codebook: Floats) -> Floats:
    """Return the point that sums are taken about.

    Only columns far from zero are shifted. That keeps their precision and keeps constant ones
    exact, while non-negative rows in the others cannot round to a negative mean.
    """
    low, high = codebook.min(axis=0), codebook.max(axis=0)
    nearest_zero = np.clip(0, low, high)
    return np.where(np.abs(nearest_zero) > high - low, nearest_zero, 0)
