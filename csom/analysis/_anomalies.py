"""Raise an alarm for rows that are unusually far from their unit."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csom import _checks, _storage
from csom._data.sources import as_table
from csom._data.space import Space
from csom._data.table import Rows
from csom._data.uniform import UniformSample
from csom._som import SOM
from csom._types import Floats, Units
from csom.analysis._common import points, ratio, share
from csom.analysis._frames import feature_names, frame
from csom.analysis._model import MapModel, SOMSpec
from csom.analysis._passes import batches
from csom.metrics._common import opened

SHRINKAGE_ROWS = 10
# A rate estimated from m exceedances is off by about 1/sqrt(m) of itself.
FEWEST_EXCEEDANCES = 10
AMPLE_EXCEEDANCES = 1000
KEPT_ROWS = 1 << 20


class AnomalyDetector(MapModel):
    """Flag rows that are farther from their unit than all but a chosen share of normal rows.

    A row's distance is divided by its unit's scale: the mean distance of normal rows there, shrunk
    towards the mean of all. One threshold on that ratio then serves every unit.

    Parameters
    ----------
    som : SOM or (rows, cols), optional
        If unfitted, `fit` trains a copy on some rows and calibrates on the rest. If fitted, it is
        used as it is, and `fit` needs fresh rows, since a map is too close to its training rows.
    false_alarm_rate : float, default 0.01
        The share of normal rows that should raise an alarm.

    Attributes
    ----------
    som_ : SOM
    scales_ : ndarray of shape (n_units,)
    threshold_ : float
        A row raises an alarm if its distance over its unit's scale is above this.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(5000, 3))
    >>> AnomalyDetector().fit(X).predict([[0, 0, 0], [0, 9, 0]])
    array([ 1, -1])
    """

    def __init__(self, som: SOMSpec = None, false_alarm_rate: float = 0.01) -> None:
        self.som = som
        self.false_alarm_rate = false_alarm_rate

    def fit(self, X: Any, y: object = None) -> Self:
        """Learn what is normal from `X`; `y` is ignored."""
        som, rate = self._own_som(), share("false_alarm_rate", self.false_alarm_rate)
        is_held_out = None if som.__sklearn_is_fitted__() else _train_on_part(som, X, rate)
        sample = UniformSample(max(KEPT_ROWS, math.ceil(AMPLE_EXCEEDANCES / rate)))
        hits = np.zeros(len(som.codebook_), np.intp)
        for batch in batches(som, X):
            used = batch.is_placed & (True if is_held_out is None else is_held_out[batch.place])
            sample.add(batch.units[used, 0], batch.distances[used, 0])
            hits += np.bincount(batch.units[used, 0], minlength=len(hits))
        units, distances = sample.columns()
        if not len(units):
            raise ValueError("X leaves no row to calibrate on: 1 sample is not enough. Pass more.")
        if is_held_out is None and _are_training_hits(som, hits):
            warnings.warn(
                "These look like the rows that the map was trained on, so it will raise too many "
                "false alarms. Pass fresh rows, or an unfitted SOM.",
                stacklevel=2,
            )
        if len(units) * rate < FEWEST_EXCEEDANCES:
            warnings.warn(
                f"Only {len(units):,} rows calibrate false_alarm_rate={rate:g}, so the real rate "
                f"may be far from it. That takes {math.ceil(FEWEST_EXCEEDANCES / rate):,}, and as "
                "many again if the map is to be trained. Pass more rows, or allow more alarms.",
                stacklevel=2,
            )
        self.scales_, self.threshold_ = _calibrate(units, distances, len(hits), rate)
        self.som_ = som
        return self

    def fit_predict(self, X: Any, y: object = None) -> Units:
        """Fit, then `predict` the same rows."""
        return self.fit(X).predict(X)

    def predict(self, X: Any) -> Units:
        """Return -1 for each alarm and 1 otherwise. A row with nothing observed is an alarm."""
        return self._per_row(
            X, lambda scores: 2 * (scores <= self.threshold_).view(np.int8) - 1, np.intp
        )

    def anomaly_score(self, X: Any) -> Floats:
        """Return each row's distance over its unit's scale: about 1 is normal, more is stranger."""
        return self._per_row(X, lambda scores: scores)

    def score_samples(self, X: Any) -> Floats:
        """Return minus `anomaly_score`, since in scikit-learn lower is stranger."""
        return self._per_row(X, np.negative)

    def decision_function(self, X: Any) -> Floats:
        """Return ``threshold_ - anomaly_score(X)``, which is negative for an alarm."""
        return self._per_row(X, lambda scores: self.threshold_ - scores)

    @property
    def offset_(self) -> float:
        """``score_samples(X) - decision_function(X)``, as in scikit-learn."""
        return -self.threshold_

    def explain(self, X: Any, top: int = 3, *, library: str | None = None) -> Any:
        """Return a data frame of the `top` features behind each alarm, the weightiest first.

        Its columns are ``row`` (counted from 0), ``unit``, ``score``, ``feature``, ``value``,
        ``expected`` (the prototype's value) and ``share`` (of the row's distance, squared unless
        the metric is Manhattan). `library` is as for `csom.unit_summary`.
        """
        fitted, _ = opened(self._fitted_som())
        top = min(_checks.count("top", top), fitted.space.n_features)
        parts = []
        for batch in batches(self.som_, X, copied=True):
            scores = self._scores(batch.units, batch.distances)
            alarms = np.flatnonzero(scores > self.threshold_)
            units, rows = batch.units[alarms, 0], batch.dense(alarms)
            prototypes = fitted.codebook[units]
            shares = feature_shares(fitted.space, rows, prototypes)
            alarm, _ = cell = _weightiest(shares, top)
            where = batch.place.start + alarms[alarm], units[alarm], scores[alarms[alarm]]
            parts.append((*where, cell[1], rows[cell], prototypes[cell], shares[cell]))
        columns = [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]
        columns[3] = np.array(feature_names(fitted.space))[columns[3]]
        names = ("row", "unit", "score", "feature", "value", "expected", "share")
        return frame(dict(zip(names, columns, strict=True)), library, X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "outlier_detector"
        return tags

    def _scores(self, units: Units, distances: Floats) -> Floats:
        scores = self.scales_.take(units[:, 0])
        with np.errstate(over="ignore"):
            return np.divide(distances[:, 0], scores, out=scores)

    def _per_row(
        self, X: Any, answer: Callable[[Floats], NDArray[Any]], dtype: Any = np.float64
    ) -> NDArray[Any]:
        fitted, n_threads = opened(self._fitted_som())
        matches = fitted.matches(fitted.table(X, n_threads), 1, n_threads)
        return np.concatenate([answer(self._scores(*match)) for match in matches], dtype=dtype)

    def _state(self) -> _storage.Document:
        return {"scales": self.scales_, "threshold": self.threshold_}

    def _restore(self, state: _storage.Document) -> None:
        self.scales_ = _storage.array(state, "scales", np.float64, (len(self.som_.codebook_),))
        self.threshold_ = _checks.number("threshold", state["threshold"])
        if self.scales_.min() <= 0:
            raise ValueError("scales must be above 0.")


def _train_on_part(som: SOM, X: Any, rate: float) -> NDArray[np.bool_]:
    """Fit `som` on a random half of the rows or more, and return which rows were held out."""
    table = as_table(X, masked=som.missing == "mask")
    n_held_out = min(table.n_rows // 2, math.ceil(AMPLE_EXCEEDANCES / rate))
    is_held_out = np.zeros(table.n_rows, bool)
    is_held_out[np.random.default_rng(0).choice(table.n_rows, n_held_out, replace=False)] = True
    som.fit(table, sample_weight=~is_held_out)
    return is_held_out


def _are_training_hits(som: SOM, hits: Units) -> bool:
    labels = som._fitted().labels
    return labels is not None and np.array_equal(
        hits, np.bincount(labels[labels >= 0], minlength=len(hits))
    )


def _calibrate(units: Units, distances: Floats, n_units: int, rate: float) -> tuple[Floats, float]:
    """Return the scales, and the score that a fresh normal row exceeds with probability `rate`."""
    pooled = float(distances.mean()) or 1.0
    totals = np.bincount(units, distances, n_units) + SHRINKAGE_ROWS * pooled
    counts = np.bincount(units, minlength=n_units) + SHRINKAGE_ROWS
    # A fresh row has no say in its unit's scale, so each of these is scored without its own.
    scores = distances * (counts[units] - 1) / (totals[units] - distances)
    return totals / counts, float(np.quantile(scores, 1 - rate, method="weibull"))


def _weightiest(shares: Floats, top: int) -> tuple[Units, Units]:
    """Return the lines and columns of each line's `top` shares above 0, the largest first."""
    lines, columns = np.nonzero((shares >= np.partition(shares, -top)[:, [-top]]) & (shares > 0))
    columns = columns[np.lexsort((-shares[lines, columns], lines))]
    kept = np.arange(len(lines)) - lines.searchsorted(lines) < top  # ties can make too many
    return lines[kept], columns[kept]


def feature_shares(space: Space, rows: Rows, prototypes: Rows) -> Floats:
    """Return each feature's share of each row's distance; a gap has none."""
    gaps = np.isnan(rows)
    parts = np.abs(points(space, np.where(gaps, 0, rows)) - points(space, prototypes * ~gaps))
    if space.metric != "manhattan":
        parts **= 2
    return ratio(parts, parts.sum(axis=1, keepdims=True))
