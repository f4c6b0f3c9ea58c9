"""Labels and numeric targets, checked and with their gaps marked."""

from __future__ import annotations

import sys
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csom import _storage
from csom._types import Floats, Units


def label_column(y: Any, name: str = "y") -> NDArray[Any]:
    """Return one label per row, without changing any label's type."""
    if isinstance(y, str):
        raise TypeError(f"{name} must hold a label for each row. Pass the column, as in X[{y!r}].")
    labels = _as_array(y, name)
    # NumPy would turn the NaN or 1 in a list of strings into text.
    if labels.dtype.kind in "SU" and isinstance(y, list | tuple) and len(set(map(type, y))) > 1:
        labels = np.array(y, object)
    if labels.ndim == 2 and labels.shape[1] == 1:
        category = getattr(sys.modules.get("sklearn.exceptions"), "DataConversionWarning", None)
        message = f"A column-vector {name} was passed when a 1d array was expected."
        warnings.warn(message, category, stacklevel=3)
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"{name} should be a 1d array, one label per row, not {labels.shape}.")
    return labels


def encode(labels: NDArray[Any], unlabeled: Any = None) -> tuple[NDArray[Any], Units]:
    """Return the distinct labels, sorted if they can be, and each row's place among them.

    None, NaN, NaT, pandas' NA and the value `unlabeled` get the place -1.
    """
    if labels.dtype == object:
        places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
        distinct = np.fromiter(places, object, len(places))
        codes = np.fromiter(map(places.__getitem__, labels), np.intp, len(labels))
    else:
        distinct = np.unique(labels)
        codes = distinct.searchsorted(labels)  # quicker than return_inverse, which sorts indices
    kept = [i for i, label in enumerate(distinct) if not (is_gap(label) or label == unlabeled)]
    with suppress(TypeError):  # labels of mixed types stay in order of appearance
        kept = sorted(kept, key=distinct.__getitem__)
    renumbered = np.full(len(distinct), -1, np.intp)
    renumbered[kept] = np.arange(len(kept))
    return _narrowed(distinct[kept]), renumbered[codes]


def numeric_targets(y: Any) -> Floats:
    """Return `y` as 1-D or 2-D floats, with NaN for what is unknown."""
    values = _as_array(y, "y")
    if values.dtype == object:
        values = np.where(np.vectorize(is_gap, otypes=[bool])(values), np.nan, values)
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported: give each part of y a column of its own.")
    if values.ndim not in (1, 2) or not values.size:
        raise ValueError(f"y must be (n_rows,) or (n_rows, n_targets), not {values.shape}.")
    try:
        targets = values.astype(
            np.float64, "C", "unsafe" if values.dtype == object else "same_kind"
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"y must hold numbers ({error}). For labels, use SOMClassifier.") from None
    if np.isinf(targets).any():
        row = np.argwhere(np.isinf(targets))[0, 0]
        raise ValueError(f"y contains infinity at row {row}. Mark an unknown target with NaN.")
    return targets


def describe_labels(labels: NDArray[Any]) -> _storage.Document:
    """Return labels of any plain type in a form that a model file holds."""
    values = labels.astype(np.int64) if labels.dtype.kind in "mM" else labels
    values = np.char.decode(labels, "latin-1") if labels.dtype.kind == "S" else values
    # Text is as wide as its longest label, so that a file cannot ask for more.
    dtype = labels.dtype.kind if labels.dtype.kind in "SU" else labels.dtype.str
    return {"dtype": dtype, "values": values.tolist()}


def restore_labels(document: _storage.Document) -> NDArray[Any]:
    """Return the labels that `describe_labels` described."""
    dtype, values = np.dtype(document["dtype"]), document["values"]
    if dtype.kind in "SU":
        text = np.array([str(value) for value in values])
        return np.char.encode(text, "latin-1") if dtype.kind == "S" else text
    if dtype.kind not in "biufmMO":
        raise ValueError(f"labels cannot be of type {dtype}.")
    return np.fromiter(values, dtype, len(values))


def _as_array(y: Any, name: str) -> NDArray[Any]:
    if y is None:
        raise ValueError(f"This requires {name} to be passed, but the target {name} is None.")
    if isinstance(y, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(y), np.array(None), y.data.astype(object))
    return np.asarray(y)


def is_gap(label: Any) -> bool:
    """Whether a label is None, NaN, NaT or NA."""
    # NaN and NaT differ from themselves; pandas' NA will not say.
    return label is None or type(label).__name__ == "NAType" or bool(label != label)


def _narrowed(labels: NDArray[Any]) -> NDArray[Any]:
    """Give numbers that were objects, as in a list with None, a type that scorers accept."""
    types = set(map(type, labels)) if labels.dtype == object else set()
    if len(types) == 1 and issubclass(types.pop(), int | float | np.number | np.bool_):
        return np.array(labels.tolist())
    return labels
