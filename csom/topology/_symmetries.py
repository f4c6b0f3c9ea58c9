"""The rearrangements of a grid that keep every edge, found with no word about lattices."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from csom._types import Units


class Symmetries(NamedTuple):
    """Any of the turns, followed by any shift that is a multiple of the periods."""

    turns: list[Units]  # the unit numbers, (rows, cols); the unchanged ones come first
    periods: tuple[int, int]  # along an axis that does not wrap, its full length


def find_symmetries(shape: tuple[int, int], edges: Units) -> Symmetries:
    """Try reflections, quarter turns and shifts."""
    rows, cols = shape
    units = np.arange(rows * cols).reshape(shape)

    def renumbered_edges(arrangement: Units) -> Units:
        first, second = arrangement.take(edges.T)
        return np.sort(np.minimum(first, second) * units.size + np.maximum(first, second))

    def is_symmetry(arrangement: Units) -> bool:
        return np.array_equal(renumbered_edges(arrangement), unchanged)

    def period(axis: int) -> int:
        shifts = (1, 2) if shape[axis] > 2 else ()  # shifting two lines only reflects them
        return next((s for s in shifts if is_symmetry(np.roll(units, s, axis))), shape[axis])

    unchanged = renumbered_edges(units)
    down, across = period(0), period(1)
    # A wrapped hexagonal lattice may map onto itself only if it also drops by a row, and every
    # other row slides by one.
    drops, slides = range(down if down < rows else 1), (0, 1, -1) if across < cols else (0,)
    starts = [units, units.T] if rows == cols else [units]
    turns = {}
    for start, flip, mirror, drop, slide in product(starts, (1, -1), (1, -1), drops, slides):
        turned = np.roll(start[::flip, ::mirror], drop, axis=0)
        turned[1::2] = np.roll(turned[1::2], slide, axis=1)
        turns[turned.tobytes()] = turned
    return Symmetries(list(filter(is_symmetry, turns.values())), (down, across))
