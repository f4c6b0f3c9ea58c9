"""The space in which rows and prototypes are compared."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csom._data.columns import Columns
from csom._data.files._base import listed
from csom._data.sources import as_table, checked_weights
from csom._data.table import Table, Weights
from csom._search import Search
from csom._types import Floats

METRICS = ("euclidean", "cosine", "manhattan")


def _interquartile_range(table: Table, columns: Columns) -> Floats:
    if table.weights is not None or columns.has_gaps:
        blocks = table.column_blocks()
        return np.array([_quartile_gap(c, table.weights) for block in blocks for c in block])
    lower, upper = np.hstack(
        [np.percentile(b, (25, 75), axis=1, overwrite_input=True) for b in table.column_blocks()]
    )
    return upper - lower


def _quartile_gap(values: Floats, weights: Weights) -> float:
    """Return what `numpy.percentile` would, were each value repeated as often as its weight."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    if not len(order):
        return 0.0
    counts = np.ones(len(order)) if weights is None else weights[order] / min(weights.min(), 1)
    ends = np.cumsum(counts)
    ranks = np.column_stack([ends - counts, ends - 1]).ravel()
    lower, upper = np.interp(np.array([0.25, 0.75]) * ranks[-1], ranks, values[order].repeat(2))
    return upper - lower


SPREADS: dict[str, Callable[[Table, Columns], Floats]] = {
    "standard": lambda table, columns: columns.deviation,
    "range": lambda table, columns: columns.high - columns.low,
    "robust": _interquartile_range,
}


def scale_factors(table: Table, columns: Columns, scale: str) -> Floats:
    """Return the factors that give each column a spread of 1, if it has any."""
    spread = SPREADS[scale](table, columns)
    return 1 / np.where(spread >= np.finfo(float).tiny, spread, 1)


def weight_factors(
    feature_weights: Any, names: tuple[str, ...] | None, n_features: int, metric: str
) -> Floats:
    """Return the factors that multiply each column's term in the distance by its weight."""
    if hasattr(feature_weights, "items"):
        given = dict(feature_weights.items())
        is_by_place = all(isinstance(key, int | np.integer) for key in given)
        keys = range(n_features) if names is None or is_by_place else names
        if unknown := [key for key in given if key not in keys]:
            known = f"It has {listed(names)}." if names else "Its columns have only numbers."
            raise ValueError(f"feature_weights names {unknown[0]!r}, no column of X. {known}")
        feature_weights = [given.get(key, 1) for key in keys]
    weights = checked_weights(feature_weights, "feature_weights")
    if len(weights) != n_features:
        raise ValueError(
            f"feature_weights has {len(weights)} values, but X has {n_features} features. "
            "Give one for each, or a dict by column name."
        )
    return weights.copy() if metric == "manhattan" else np.sqrt(weights)


@dataclass(frozen=True, eq=False)
class Space:
    """Distance is the length of ``(x - w) * factors``, or the angle between the two so scaled.

    Rows and prototypes stay in the user's units. A length does not depend on the centre, so
    scaling and feature weights are only a factor on each difference, and no scaled copy is made.
    """

    n_features: int
    factors: Floats | None = None
    metric: str = "euclidean"
    masked: bool = False
    names: tuple[str, ...] | None = None

    def table(self, X: Any, n_threads: int = 0) -> Table:
        """Check that `X` has this space's columns."""
        table = as_table(X, self.names, self.masked, n_threads)
        if table.n_features != self.n_features:
            raise ValueError(
                f"X has {table.n_features} features, but SOM is expecting {self.n_features} "
                "features as input. Pass the columns that it was fitted on, in the same order."
            )
        return table

    def search(self, codebook: NDArray[Any], prune: bool = True) -> Search:
        """Return the search for the nearest of these prototypes."""
        return Search(codebook, self.factors, prune, self.metric, self.masked)

    def scaled(self, differences: Floats) -> Floats:
        """Turn differences in the user's units into differences in this space."""
        return differences if self.factors is None else differences * self.factors

    def unscaled(self, differences: Floats) -> Floats:
        """Turn differences in this space into the user's units; 0 for a column without weight."""
        if self.factors is None:
            return differences
        return differences / np.where(self.factors > 0, self.factors, np.inf)

    def directions(self, rows: NDArray[Any]) -> Floats:
        """Return rows of length 1 in this space, as training takes them; zero rows become gaps."""
        rows = np.asarray(rows, np.float64)
        sizes = np.abs(self.scaled(rows))
        with np.errstate(invalid="ignore", divide="ignore"):
            largest = np.fmax.reduce(sizes, axis=-1, keepdims=True)
            sizes /= largest  # so that the squares neither overflow nor vanish
            observed = np.mean(sizes >= 0, axis=-1, keepdims=True)
            return rows / (largest * np.sqrt(np.nansum(sizes**2, -1, keepdims=True) / observed))

    def has_no_direction(self, codebook: NDArray[Any]) -> NDArray[np.bool_]:
        """Return which prototypes are zero in this space."""
        return np.logical_not(self.scaled(codebook).any(axis=1))

    def distance(self, a: NDArray[Any], b: NDArray[Any]) -> Floats:
        """Return the distances between corresponding complete rows of `a` and `b`."""
        if self.metric == "cosine":
            a, b = self.directions(a), self.directions(b)
        differences = self.scaled(np.subtract(a, b, dtype=np.float64))
        if self.metric == "manhattan":
            return np.abs(differences).sum(axis=-1)
        squares = (differences**2).sum(axis=-1)
        return squares / 2 if self.metric == "cosine" else np.sqrt(squares)
