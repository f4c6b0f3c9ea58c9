"""Checks of what callers pass to the plots."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np

from csom._data.files._base import listed
from csom._map import Map
from csom._som import SOM
from csom._types import Units
from csom.analysis._targets import is_gap, label_column, numeric_targets
from csom.metrics._common import opened
from csom.plot._cells import Cells, cells_of
from csom.topology import Topology


def map_and_cells(som: SOM, tiled: bool = False) -> tuple[Map, Cells]:
    fitted, _ = opened(som)
    return fitted, cells_of(fitted.topology, tiled)


def per_unit(topology: Topology, values: Any, name: str) -> np.ndarray:
    """Return ``(n_units,)`` values from a flat array or one of the grid's shape."""
    if (shape := np.shape(values)) not in ((topology.n_units,), topology.shape):
        raise ValueError(
            f"{name} must hold one value per unit, in shape ({topology.n_units},) or "
            f"{topology.shape}, but its shape is {shape}."
        )
    return _column(values, name)


def units_and_labels(som: SOM, X: Any, labels: Any, name: str) -> tuple[Units, np.ndarray]:
    """Return the unit and the label of each row, leaving out rows that match no unit."""
    units = np.asarray(som.predict(X))
    if labels is None:
        labels = np.zeros(len(units), dtype=np.intp)
    if (shape := np.shape(labels)) not in (units.shape, (len(units), 1)):
        raise ValueError(
            f"{name} must hold one value for each of the {len(units)} rows of X, but its shape "
            f"is {shape}."
        )
    return units[units >= 0], _column(labels, name)[units >= 0]


def _column(values: Any, name: str) -> np.ndarray:
    """Return flat labels, or numbers with NaN for whatever is masked or None."""
    column = label_column(values if np.ndim(values) == 1 else np.ravel(values), name)
    is_quantity = column.dtype == object and all(
        is_gap(value) or (isinstance(value, Real) and not isinstance(value, bool))
        for value in column
    )
    return numeric_targets(column) if is_quantity else column


def feature_names(fitted: Map, names: Any = None) -> list[str]:
    """Return the given names, or those the map was fitted with, or numbered ones."""
    n_features = fitted.space.n_features
    names = fitted.space.names if names is None else names
    if names is None:
        return [f"feature {index}" for index in range(n_features)]
    if isinstance(names, str) or len(names) != n_features:
        raise ValueError(f"names must be a list of {n_features} names, one for each feature.")
    return [str(name) for name in names]


def feature_indices(features: Any, names: list[str]) -> list[int]:
    """Return the columns that a name, a number or a list of them stands for."""
    indices = []
    for feature in [features] if isinstance(features, str | int | np.integer) else features:
        if isinstance(feature, str) and feature in names:
            indices.append(names.index(feature))
        elif isinstance(feature, int | np.integer) and -len(names) <= feature < len(names):
            indices.append(int(feature) % len(names))
        else:
            raise ValueError(
                f"There is no feature {feature!r}. Use a number from 0 to {len(names) - 1}, "
                f"or one of {listed(map(repr, names))}."
            )
    if not indices:
        raise ValueError("features is empty. Name at least one, or leave it out.")
    return indices
