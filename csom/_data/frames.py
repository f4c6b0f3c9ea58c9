"""pandas, polars and Arrow frames, whose columns are laid side by side a chunk at a time."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csom._core.columns import ColumnViews
from csom._data.files._base import listed
from csom._data.table import (
    CONVERTED_VALUES,
    FLOAT32,
    FLOAT64,
    Rows,
    Table,
    is_viewable,
    reject_shape,
)

SMALL_VALUES = 1 << 16  # frames up to this size are converted at once
SHORT_ROWS = 4096


def as_frame(X: Any, name: str) -> Any:
    """Return `X` as a narwhals frame, or None if it is not a frame."""
    if not hasattr(type(X), "columns") and not hasattr(X, "columns"):
        return None
    import narwhals as nw

    if (arrow := sys.modules.get("pyarrow")) and isinstance(X, arrow.RecordBatch):
        X = arrow.Table.from_batches([X])
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(
            f"{name} is a lazy frame. Collect it, write it to Parquet and pass the path, or pass "
            "a function that yields its batches."
        )
    return frame if isinstance(frame, nw.DataFrame) else None


def chosen_columns(
    present: Sequence[Any], wanted: tuple[str, ...] | None, name: str
) -> tuple[list[Any], tuple[str, ...] | None]:
    """Return the labels of the columns to read, and their names if all labels are text."""
    if wanted == tuple(present):
        return list(present), wanted
    if wanted is None or not any(isinstance(label, str) for label in present):
        is_named = all(isinstance(label, str) for label in present)
        return list(present), tuple(map(str, present)) if is_named else None
    known = set(present)
    if absent := [repr(label) for label in wanted if label not in known]:
        raise ValueError(
            f"{name} has no column {listed(absent)}, which the map needs. "
            f"It has {listed(map(str, present))}."
        )
    return list(wanted), wanted


def whole_pandas_table(
    X: Any, names: tuple[str, ...] | None, name: str, n_threads: int
) -> Table | None:
    """Take a pandas frame of plain numbers as one array, where that beats visiting its columns."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(X, pandas.DataFrame):
        return None
    columns, n_rows = X.columns, len(X)
    present = columns.to_numpy().tolist()
    if not (n_rows and present and columns.is_unique):
        return None
    labels, names = chosen_columns(present, names, name)
    kinds = set(X.dtypes.values.tolist())
    if labels != present or not all(isinstance(k, np.dtype) and k.kind in "biuf" for k in kinds):
        return None
    if n_rows <= SHORT_ROWS and n_rows * len(present) <= CONVERTED_VALUES:
        array = X.to_numpy(None if len(kinds) == 1 else FLOAT64)
    elif np.may_share_memory(X.iloc[:1].to_numpy(), X.iloc[:, 0].to_numpy()):
        array = X.to_numpy()  # a view, as pandas holds these columns in one block
    else:
        return None
    table = Table(array, name, n_threads)
    table.names = names
    return table


class FrameTable(Table):
    """A frame's numeric columns, with NaN for nulls."""

    def __init__(
        self, frame: Any, names: tuple[str, ...] | None, name: str, n_threads: int
    ) -> None:
        labels, self.names = chosen_columns(frame.columns, names, name)
        self.name, self.n_threads = name, n_threads
        self.n_rows, self.n_features = len(frame), len(labels)
        if not self.n_rows or not labels:
            reject_shape((self.n_rows, self.n_features), name)
        self._sources = _sources(frame, labels, name)
        self.dtype = FLOAT32 if all(map(_is_float32, self._sources)) else FLOAT64
        self._views = ColumnViews(self._sources) if all(map(is_viewable, self._sources)) else None
        if self.n_rows * self.n_features <= SMALL_VALUES:
            self.array, self.is_clean = self._read(slice(None)), True
        self._is_by_column = not self.is_clean

    def _read(self, which: slice | NDArray[np.intp]) -> Rows:
        if self.is_clean:
            return super()._read(which)
        if self._views is not None:
            return self._views.rows(which, self.dtype, self.n_threads)
        parts = [_floats(source[which]) for source in self._sources]
        if not len(parts[0]):
            return np.empty((0, self.n_features), self.dtype)
        return ColumnViews(parts).rows(slice(None), self.dtype, self.n_threads)

    def _columns(self, which: slice) -> NDArray[Any]:
        return np.array([_floats(source) for source in self._sources[which]])


def _sources(frame: Any, labels: list[Any], name: str) -> list[Any]:
    """Return each column as an array where that takes no copy, and otherwise as a series."""
    if not frame.implementation.is_pandas():
        return [_source(frame.get_column(label), name) for label in labels]
    native, sources = frame.to_native(), []
    for label in labels:  # Going round narwhals is several times as quick, which wide frames feel.
        values = native[label].values
        is_plain = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
        sources.append(values if is_plain else _source(frame.get_column(label), name))
    return sources


def _source(series: Any, name: str) -> Any:
    import narwhals as nw

    kind, native = series.dtype, series.to_native()
    if not (kind.is_numeric() or kind == nw.Boolean):
        if series.null_count() == len(series):  # such a column gets whatever type is the default
            return np.broadcast_to(np.nan, len(series))
        if kind == nw.Object:
            try:
                return np.where(series.is_null().to_numpy(), np.nan, series.to_numpy()).astype(
                    float
                )
            except (TypeError, ValueError):
                pass
        raise ValueError(
            f"Column {series.name!r} of {name} holds {kind}, not numbers. "
            "Encode it as numbers, or leave it out."
        )
    n_chunks = (
        native.n_chunks() if hasattr(native, "n_chunks") else getattr(native, "num_chunks", 0)
    )
    if n_chunks == 1 and kind in (nw.Float32, nw.Float64) and not series.null_count():
        return series.to_numpy()
    return series


def _is_float32(source: Any) -> bool:
    import narwhals as nw

    return source.dtype == (FLOAT32 if isinstance(source, np.ndarray) else nw.Float32)


def _floats(source: Any) -> NDArray[Any]:
    if is_viewable(source):
        return source
    if isinstance(source, np.ndarray):
        return source.astype(FLOAT64)
    if source.implementation.is_pyarrow():  # whose safe cast refuses integers past 2**53
        return source.to_native().cast("float64", safe=False).to_numpy()
    import narwhals as nw

    return np.asarray(source.cast(nw.Float64).to_numpy(), FLOAT64)
