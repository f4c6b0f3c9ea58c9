"""The space in which rows and prototypes are compared."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csom._core.prototypes import LEAST_SPREAD
from csom._data.files._base import listed
from csom._data.sources import as_table, checked_weights
from csom._data.table import Table
from csom._search import Search
from csom._types import Floats

METRICS = ("euclidean", "cosine", "manhattan")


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

    def check_spread(self, spread: float, name: str) -> None:
        """Raise if rows of this scaled spread differ, but by too little for a distance to show."""
        if 0 < spread < LEAST_SPREAD and self.metric != "cosine":
            raise ValueError(
                f"The rows of {name} lie up to {spread:.3g} apart, but squared distances need a "
                f"spread over {LEAST_SPREAD:g}. Rescale the data."
            )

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
        squares = np.einsum("...j,...j->...", differences, differences)
        return squares / 2 if self.metric == "cosine" else np.sqrt(squares)
