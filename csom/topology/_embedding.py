"""Coordinates for units that come with nothing but distances."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from csom._core.linalg import matmul, principal_axes
from csom.topology._pairs import evaluate

if TYPE_CHECKING:
    from csom._types import Floats
    from csom.topology._base import Topology

_PIVOTS = 64
_AXES = 8
_ITERATIONS = 30


def embed(topology: Topology) -> Floats:
    """Return (n_units, 3) coordinates, widest axis first, whose distances mimic the topology's.

    This is classical scaling on the distances to a few well-spread pivot units.
    """
    units = np.arange(topology.n_units)
    squares = np.empty((len(units), min(_PIVOTS, len(units))))
    to_pivots = np.full(len(units), np.inf)
    for column in squares.T:
        pivot = units[[to_pivots.argmax()]]
        column[:] = evaluate(topology, pivot, units) ** 2
        np.minimum(to_pivots, column, out=to_pivots)
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)

    axes = principal_axes(squares, min(_AXES, squares.shape[1]), _ITERATIONS)
    scores = matmul(squares, np.ascontiguousarray(axes.T))
    _, rotation = np.linalg.eigh(matmul(scores.T, scores))
    scores = matmul(scores, np.ascontiguousarray(rotation[:, ::-1][:, :3]))
    # Scores grow with the square of an axis's extent, and coordinates with the extent itself.
    spread = scores.std(axis=0)
    real = np.flatnonzero(spread > 1e-9 * spread.max())
    coordinates = np.zeros((len(units), 3))
    coordinates[:, real] = scores[:, real] / np.sqrt(spread[real])
    if real.size:
        span = np.linalg.norm(coordinates - coordinates[0], axis=1).max()
        coordinates *= evaluate(topology, units[:1], units).max() / span
    return coordinates


def unit_box(coordinates: Floats) -> Floats:
    """Scale each axis to [-1, 1], the longest first, and drop the flat ones."""
    low, extent = coordinates.min(axis=0), np.ptp(coordinates, axis=0)
    order = [axis for axis in np.argsort(-extent, kind="stable") if extent[axis] > 0]
    if not order:
        return np.zeros((len(coordinates), 1))
    return np.ascontiguousarray((coordinates - low)[:, order] * (2 / extent[order]) - 1)


def circle(turns: Floats) -> Floats:
    """Return the points of the unit circle at the given fractions of a turn."""
    return np.column_stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)])
