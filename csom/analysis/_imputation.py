"""Fill gaps from each row's prototype, moved along the map to agree with what is observed."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csom._core.fill import fill_gaps
from csom._core.linalg import matmul
from csom._data.frames import as_frame, chosen_columns
from csom._data.space import Space
from csom._data.table import CONVERTED_VALUES, Rows
from csom._map import Map
from csom._som import SOM
from csom._types import Floats
from csom.analysis._common import ratio, with_map
from csom.analysis._passes import batches
from csom.metrics._common import opened

NOISE = 0.3  # the variance of a feature's own noise, relative to the mean along the map
MOST_ADJUSTED_FEATURES = 2048  # the slopes take features**2 memory and features**3 time


def impute(som: SOM, X: Any, *, adjust: bool = True) -> Any:
    """Return a copy of `X` with its gaps filled, and its observed values as they were.

    Each row is matched on what it has, and takes the rest from its prototype. A row with nothing
    observed gets the mean prototype. A row's values depend on the map, and on no other row.

    Parameters
    ----------
    som : SOM
        A fitted map, trained on complete rows or with ``missing="mask"``.
    X : rows
        With NaN or null for gaps.
    adjust : bool, default True
        Where a row's observed values differ from its prototype, let the filled ones differ too, as
        those features vary together between neighbouring prototypes. A feature that is negative in
        no prototype is never filled below 0. False, or over 2,048 features, copies the prototype.

    Returns
    -------
    A data frame like `X` if that is one, or else an array: float32 for float32, otherwise float64.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((500, 1)) * [1, 2, 3]
    >>> impute(SOM().fit(X), [[0.5, np.nan, 1.5]]).round(1)
    array([[0.5, 1. , 1.5]])
    """
    fitted, n_threads = opened(som)
    codebook = np.vstack([fitted.codebook, fitted.codebook.mean(axis=0, dtype=np.float64)])
    floors = np.where(codebook.min(axis=0) >= 0, 0, -np.inf)
    slopes = _slopes(fitted, n_threads) if adjust else None
    som, frame = _accepting_gaps(som), as_frame(X, "X")
    table = som._fitted_map().table(X, n_threads)
    filled = np.empty((table.n_rows, table.n_features), table.dtype)
    had_gaps = np.zeros(table.n_features, bool)
    for batch in batches(som, table, copied=True):
        rows, units = batch.dense().astype(filled.dtype, copy=False), batch.units[:, 0]
        units = np.where(batch.is_placed, units, len(codebook) - 1)
        is_cosine = fitted.space.metric == "cosine"
        gains = _gains(fitted, rows, codebook[units]) if is_cosine else None
        fill_gaps(rows, units, gains, codebook, slopes, floors, filled[batch.place], n_threads)
        if frame is not None and not had_gaps.all():
            had_gaps |= np.isnan(rows).any(axis=0)
    return filled if frame is None else _refilled(frame, fitted.space, filled, had_gaps)


def _accepting_gaps(som: SOM) -> SOM:
    fitted = som._fitted_map()
    if fitted.space.masked:
        return som
    return with_map(som, Map(fitted.codebook, fitted.topology, replace(fitted.space, masked=True)))


def _gains(fitted: Map, rows: Rows, prototypes: Floats) -> Floats:
    """Return the factor that brings each prototype, a mere direction, to its row's length."""
    gaps = np.isnan(rows)
    own, theirs = (
        np.linalg.norm(fitted.space.scaled(np.where(gaps, 0.0, values)), axis=1)
        for values in (rows, prototypes)
    )
    return np.nan_to_num(ratio(own, theirs), nan=1)


def _refilled(frame: Any, space: Space, filled: Rows, had_gaps: NDArray[np.bool_]) -> Any:
    """Return the user's frame with the columns that had gaps replaced."""
    import narwhals

    labels, _ = chosen_columns(frame.columns, space.names, "X")
    columns = [
        narwhals.new_series(labels[i], filled[:, i], backend=frame.implementation)
        for i in np.flatnonzero(had_gaps)
    ]
    return (frame.with_columns(columns) if columns else frame.clone()).to_native()


def _slopes(fitted: Map, n_threads: int) -> Floats | None:
    """Return the regression of each feature's deviation from the prototype on all the others'.

    Deviations are taken to be Gaussian, spread like the directions of the map's edges plus noise.
    Directions count equally, so that the long edges between clusters do not drown the rest.
    """
    n_features, edges = fitted.space.n_features, fitted.topology.edges
    if n_features > MOST_ADJUSTED_FEATURES:
        return None
    factors = fitted.space.scaled(np.ones(n_features))
    spread = np.eye(n_features) * NOISE * max(len(edges), 1) / n_features
    size = CONVERTED_VALUES // n_features
    for first in range(0, len(edges), size):
        starts, ends = fitted.codebook[edges[first : first + size].T]
        steps = np.subtract(ends, starts, dtype=np.float64) * factors
        directions = np.nan_to_num(ratio(steps, np.linalg.norm(steps, axis=1, keepdims=True)))
        matmul(directions.T, directions, spread, add=True, n_threads=n_threads)
    precision = np.linalg.inv(spread)
    slopes = np.eye(n_features) - precision / precision.diagonal()[:, None]
    return np.nan_to_num(ratio(slopes * factors, factors[:, None]))
