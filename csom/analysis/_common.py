"""What the analyses share: their hold on a map, and its geometry."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csom._data.space import Space
from csom._map import Map
from csom._som import SOM
from csom._training.fit import Fit
from csom._types import Floats, Units
from csom.metrics._common import opened
from csom.metrics._pair_counts import PairCounts


def snapshot(som: SOM) -> SOM:
    """Return an estimator that keeps the present map, even if `som` is fitted again."""
    opened(som)
    return copy.copy(som)


def with_map(som: SOM, fitted: Map) -> SOM:
    """Return a copy of `som` that holds another map, and so no labels of its training rows."""
    changed = snapshot(som)
    changed._fit = Fit(fitted, None, som.history_)
    return changed


def with_codebook(som: SOM, codebook: NDArray[Any]) -> SOM:
    """Return a copy of `som` that takes over other prototypes, on the same grid and space."""
    old = som._fitted_map()
    prototypes = np.ascontiguousarray(codebook, old.codebook.dtype)
    return with_map(som, Map(prototypes, old.topology, old.space))


def points(space: Space, rows: NDArray[Any]) -> Floats:
    """Return coordinates in which Euclidean geometry follows the space's own; maybe `rows`."""
    scaled = space.scaled(np.ascontiguousarray(rows, np.float64))
    if space.metric == "cosine":
        lengths = np.linalg.norm(scaled, axis=1, keepdims=True)
        return scaled / np.where(lengths > 0, lengths, 1)
    return scaled


def distinct_pairs(*pairs: Units) -> Units:
    """Return each pair of different units once, the lower first."""
    first, second = np.vstack(pairs).T
    low, high = np.minimum(first, second), np.maximum(first, second)
    distinct = PairCounts(int(high.max(initial=0)) + 1)
    distinct.add(low[low != high], high[low != high])
    return np.column_stack(distinct.table()[:2])


def ratio(totals: Any, counts: Any) -> Floats:
    """Return ``totals / counts``, and NaN where the count is zero."""
    return totals / np.where(counts > 0, counts, np.nan)


def share(name: str, value: Any) -> float:
    """Return `value` as a float strictly between 0 and 1."""
    if isinstance(value, float | np.floating) and 0 < value < 1:
        return float(value)
    raise ValueError(f"{name} must be a number above 0 and below 1, not {value!r}.")
