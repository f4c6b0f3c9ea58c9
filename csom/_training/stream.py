"""What `partial_fit` remembers between calls, and its form in the model file."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from csom import _checks, _storage
from csom._data.reservoir import Piece, Reservoir
from csom._map import Map
from csom._storage import Document
from csom._types import Floats

CSR_PARTS = ("data", "indices", "indptr")


@dataclass(frozen=True)
class Ordering:
    """What a stream needs only until it freezes."""

    reservoir: Reservoir
    seed: int
    ordered_at: int = 0  # the count of rows when the map was last trained anew
    refined_at: int = 0  # and when it was last trained on the reservoir at all


@dataclass(frozen=True, eq=False)
class Stream:
    """The rows behind a map, as far as later rows need to know of them. It is immutable."""

    rows_seen: int
    weight: float  # their total
    # The smoothed weight behind each prototype, (n_units, 1), or with masks behind each of its
    # values. None until rows are folded in: `weight` then counts as spread evenly over the units.
    masses: Floats | None = None
    precise: Floats | None = None  # a float32 codebook before rounding, which would stall it
    ordering: Ordering | None = None


def describe(stream: Stream | None) -> Document | None:
    """Return the document of a stream."""
    if stream is None:
        return None
    return vars(stream) | {"ordering": stream.ordering and _describe_ordering(stream.ordering)}


def restore(document: Document | None, fitted: Map) -> Stream | None:
    """Return the stream that `describe` described, after checking it against its map."""
    if document is None:
        return None
    n_units, n_features = fitted.codebook.shape
    masses, precise, ordering = (document[key] for key in ("masses", "precise", "ordering"))
    if masses is not None:
        width = n_features if fitted.space.masked else 1
        masses = _amounts(document, "masses", (n_units, width))
    if precise is not None:
        precise = _storage.array(document, "precise", np.float64, (n_units, n_features))
    return Stream(
        _checks.count("rows_seen", document["rows_seen"], 0),
        _checks.number("weight", document["weight"]),
        masses,
        precise,
        None if ordering is None else _restore_ordering(ordering, n_features),
    )


def _describe_ordering(ordering: Ordering) -> Document:
    reservoir = ordering.reservoir.compacted()
    rows, weights, priorities = reservoir.pieces[0]
    is_dense = isinstance(rows, np.ndarray)
    return {
        "seed": ordering.seed,
        "ordered_at": ordering.ordered_at,
        "refined_at": ordering.refined_at,
        "capacity": reservoir.capacity,
        "threshold": reservoir.threshold,
        "rows": rows if is_dense else {part: getattr(rows, part) for part in CSR_PARTS},
        "weights": weights,
        "priorities": priorities,
    }


def _restore_ordering(document: Document, n_features: int) -> Ordering:
    weights = _amounts(document, "weights", (None,))
    priorities = _amounts(document, "priorities", weights.shape)
    piece = Piece(_restore_rows(document, (len(weights), n_features)), weights, priorities)
    capacity = _checks.count("capacity", document["capacity"])
    reservoir = Reservoir(capacity, (piece,), _checks.number("threshold", document["threshold"]))
    counts = (_checks.count(key, document[key], 0) for key in ("seed", "ordered_at", "refined_at"))
    return Ordering(reservoir, *counts)


def _restore_rows(document: Document, shape: tuple[int, int]) -> Any:
    if not isinstance(parts := document["rows"], dict):
        return _storage.array(document, "rows", np.floating, shape, finite=False)
    from scipy import sparse

    arrays = (
        _storage.array(parts, part, kind, (None,), finite=False).copy()
        for part, kind in zip(CSR_PARTS, (np.floating, np.integer, np.integer), strict=True)
    )
    rows = sparse.csr_array(tuple(arrays), shape)
    rows.check_format(full_check=True)  # the compiled code trusts the indices
    return rows


def _amounts(document: Document, key: str, shape: tuple[int | None, ...]) -> Floats:
    values = _storage.array(document, key, np.float64, shape)
    if values.min(initial=math.inf) < 0:
        raise ValueError(f"{key} must not be negative.")
    return values
