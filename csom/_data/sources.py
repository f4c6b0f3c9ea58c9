"""From whatever the user passes as `X` to the `Table` that serves it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csom._data.files import TableFile, open_table
from csom._data.frames import FrameTable, as_frame, whole_pandas_table
from csom._data.partitions import DaskTable, is_dask
from csom._data.sparse import SparseTable
from csom._data.streams import FileTable, FunctionTable, Names
from csom._data.table import Table

LARGEST_WEIGHT = 1e150


def as_table(
    X: Any, names: Names = None, masked: bool = False, n_threads: int = 0, name: str = "X"
) -> Table:
    """Check `X`. If it has named columns, `names` picks them, in that order."""
    if type(X) is np.ndarray:
        table = Table(X, name, n_threads)
    elif isinstance(X, Table):
        return X
    else:
        table = _open(X, names, masked, n_threads, name)
    table.masked = masked
    return table


def _open(X: Any, names: Names, masked: bool, n_threads: int, name: str) -> Table:
    if (whole := whole_pandas_table(X, names, name, n_threads)) is not None:
        return whole
    if isinstance(X, str | os.PathLike):
        X = open_table(X)
    if isinstance(X, TableFile):
        return FileTable(X, names)
    if is_dask(X):
        return DaskTable(X, names, masked, name, as_table)
    if hasattr(X, "nnz") and hasattr(X, "tocsr"):
        return SparseTable(X, name)
    if isinstance(X, Iterator):
        raise TypeError(
            f"{name} is a {type(X).__name__}, which cannot be read more than once. Pass a function "
            "that returns a fresh iterator of chunks, or give each chunk to partial_fit."
        )
    if callable(X):
        return FunctionTable(X, names, partial(_chunk_table, masked, n_threads))
    if (frame := as_frame(X, name)) is not None:
        return FrameTable(frame, names, name, n_threads)
    if masked and isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.result_type(X.dtype, np.float32), copy=False), np.nan)
    return Table(X, name, n_threads)


def _chunk_table(masked: bool, n_threads: int, chunk: Any, names: Names, name: str) -> Table:
    return as_table(chunk, names, masked, n_threads, name)


def checked_weights(values: Any, name: str) -> NDArray[np.float64]:
    """Return weights as a float64 vector; none may be negative, and one must be positive."""
    try:
        weights = np.ascontiguousarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a sequence of numbers: {error}") from None
    if weights.ndim != 1 or not weights.size:
        raise ValueError(f"{name} must be 1-D and not empty, but its shape is {weights.shape}.")
    if not (weights.min() >= 0 and (largest := weights.max()) < np.inf):
        place = int(np.argmin((weights >= 0) & np.isfinite(weights)))
        raise ValueError(f"{name}[{place}] is {weights[place]}. Use finite weights, zero or more.")
    if largest > LARGEST_WEIGHT:
        raise ValueError(f"{name} holds {largest:.3g}, which overflows sums. Divide it by that.")
    if not largest:
        raise ValueError(f"{name} is zero throughout. At least one weight must be above zero.")
    return weights
