"""What the analyses share: their hold on a map, its geometry, and tables as frames."""

from __future__ import annotations

import copy
import importlib.util
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csom import _checks
from csom._data.space import Space
from csom._map import Map
from csom._som import SOM
from csom._training.fit import Fit
from csom._types import Floats, Units
from csom.metrics._common import opened

FRAME_LIBRARIES = ("pandas", "polars", "pyarrow")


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
    """Return a copy of `som` with other prototypes, on the same grid and in the same space."""
    old = som._fitted_map()
    prototypes = np.array(codebook, old.codebook.dtype, order="C")
    return with_map(som, Map(prototypes, old.topology, old.space))


def points(space: Space, rows: NDArray[Any]) -> Floats:
    """Return coordinates in which Euclidean geometry follows the space's own."""
    scaled = space.scaled(np.array(rows, np.float64, order="C"))
    if space.metric == "cosine":
        lengths = np.linalg.norm(scaled, axis=1, keepdims=True)
        scaled /= np.where(lengths > 0, lengths, 1)
    return scaled


def distinct_pairs(*pairs: Units) -> Units:
    """Return each pair of different units once, the lower first."""
    ends = np.sort(np.vstack(pairs), axis=1)
    return np.unique(ends[ends[:, 0] != ends[:, 1]], axis=0)


def share(name: str, value: Any) -> float:
    """Return `value` as a float strictly between 0 and 1."""
    if isinstance(value, float | np.floating) and 0 < value < 1:
        return float(value)
    raise ValueError(f"{name} must be a number above 0 and below 1, not {value!r}.")


def feature_names(space: Space) -> list[str]:
    """Return the map's column names, or x0, x1, ... if it has none."""
    return list(space.names or (f"x{i}" for i in range(space.n_features)))


def frame(columns: Iterable[tuple[str, Any]], library: str | None, like: Any = None) -> Any:
    """Return a data frame of `library`; by default that of `like`, or the first one installed.

    A name that is already taken gets an underscore added.
    """
    import narwhals

    if library is None:
        preferred = type(like).__module__.partition(".")[0]
        candidates = sorted(FRAME_LIBRARIES, key=lambda name: name != preferred)
    else:
        candidates = [_checks.choice("library", library, FRAME_LIBRARIES)]
    named: dict[str, Any] = {}
    for name, values in columns:
        while name in named:
            name += "_"
        named[name] = values.tolist() if values.dtype == object else values
    for candidate in candidates:
        if sys.modules.get(candidate) or importlib.util.find_spec(candidate):
            backend = importlib.import_module(candidate)
            return narwhals.from_dict(named, backend=backend).to_native()
    raise ImportError(f"This table needs a data frame library: pip install {candidates[0]}")
