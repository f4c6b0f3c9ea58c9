"""Square and hexagonal lattices: flat, rolled into a cylinder, or closed into a torus."""

from __future__ import annotations

import math
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from csom.topology._base import Topology, proven
from csom.topology._embedding import circle, unit_box
from csom.topology._grid import Grid
from csom.topology._offsets import OffsetTable
from csom.topology._pairs import frozen

if TYPE_CHECKING:
    from csom._types import Floats
    from csom.topology._tiles import TiledTable

_MOST_SHARED_UNITS = 2500


class Lattice(Grid):
    """Euclidean distance on a regular lattice, the shortest way round where it wraps.

    Attributes
    ----------
    lattice : {"rectangular", "hexagonal"}
    wraps : (bool, bool)
        Whether the last row meets the first, and whether the last column does.
    """

    lattice = "rectangular"
    wraps = (False, False)
    _caches = (*Grid._caches, "_rows_and_xs")

    @classmethod
    def from_shape(cls, shape: tuple[int, int]) -> Topology:
        """Build the lattice. Small built-in ones are shared: their tables outcost a tiny fit."""
        if cls.__module__ == __name__ and shape[0] * shape[1] <= _MOST_SHARED_UNITS:
            return _shared(cls, *shape)
        return super().from_shape(shape)

    @proven
    def distance(self, i: Any, j: Any) -> Floats:
        """Return the distance between units `i` and `j`, which broadcast."""
        (rows, cols), (row, x) = self.shape, self._rows_and_xs
        down, across = row.take(i) - row.take(j), x.take(i) - x.take(j)
        if self.wraps[0]:
            down = np.minimum(abs(down), rows - abs(down))
        if self.wraps[1]:
            across = np.minimum(abs(across), cols - abs(across))
        return np.sqrt(across * across + self._squared_row_height * down * down)

    @property
    def _squared_row_height(self) -> float:
        return 0.75 if self.lattice == "hexagonal" else 1.0

    @cached_property
    def _rows_and_xs(self) -> tuple[Floats, Floats]:
        row, col = np.divmod(np.arange(self.n_units, dtype=np.float64), self.shape[1])
        return row, (col + 0.5 * (row % 2) if self.lattice == "hexagonal" else col)

    @cached_property
    def positions(self) -> Floats:
        """``(n_units, 2)`` places (x, y) for drawing."""
        row, x = self._rows_and_xs
        return frozen(np.column_stack([x, row * math.sqrt(self._squared_row_height)]))

    def _tabulate(self) -> OffsetTable | TiledTable:
        if self._is_proven():
            return OffsetTable(self, period=2 if self.lattice == "hexagonal" else 1)
        return super()._tabulate()

    def __eq__(self, other: object) -> bool:
        if not (isinstance(other, Lattice) and self._is_proven() and other._is_proven()):
            return self is other
        return (self.shape, self.lattice, self.wraps) == (other.shape, other.lattice, other.wraps)

    def __hash__(self) -> int:
        return hash((self.shape, self.lattice, self.wraps))


@lru_cache(maxsize=32)
def _shared(family: Any, rows: int, cols: int) -> Topology:
    return family(rows, cols)


class Rectangular(Lattice):
    """A flat square lattice of `rows` by `cols` units, each with up to 4 edge neighbours."""


class Hexagonal(Lattice):
    """A flat lattice whose odd rows are shifted right, so that a unit has up to 6 neighbours."""

    lattice = "hexagonal"


class _Wrapped(Lattice):
    def __init__(self, rows: int, cols: int, lattice: str | None = None) -> None:
        super().__init__(rows, cols)
        if lattice is not None:
            if lattice not in ("rectangular", "hexagonal"):
                raise ValueError(f"lattice must be 'rectangular' or 'hexagonal'; got {lattice!r}.")
            self.lattice = lattice
        if self.lattice == "hexagonal" and self.wraps[0] and rows % 2:
            raise ValueError(
                f"A hexagonal torus needs an even number of rows, got {rows}: rows are shifted in "
                f"turn, so the last would not fit against the first. Use {rows + 1} rows."
            )

    def __repr__(self) -> str:
        lattice = "" if self.lattice == type(self).lattice else f", lattice={self.lattice!r}"
        return f"{type(self).__name__}({self.shape[0]}, {self.shape[1]}{lattice})"


class Toroidal(_Wrapped):
    """A lattice with no border: the last row meets the first, and so does the last column.

    Parameters
    ----------
    rows, cols : int
        A hexagonal torus needs an even number of rows.
    lattice : {"rectangular", "hexagonal"}, default "rectangular"
    """

    wraps = (True, True)


class ToroidalHexagonal(Toroidal):
    """The same as ``Toroidal(rows, cols, lattice="hexagonal")``."""

    lattice = "hexagonal"

    @classmethod
    def automatic_shape(cls, n_units: int, ratio: float) -> tuple[int, int]:
        """Choose a shape of about `n_units` units with an even number of rows."""
        rows = 2 * max(1, round(math.sqrt(n_units / ratio) / 2))
        return rows, max(1, round(n_units / rows))


class Cylindrical(_Wrapped):
    """A tube: the last column meets the first, and the top and bottom rows stay open.

    Parameters
    ----------
    rows, cols : int
    lattice : {"rectangular", "hexagonal"}, default "rectangular"
    """

    wraps = (False, True)

    @cached_property
    def start_pattern(self) -> Floats:
        """A tube whose axis is the first component if it is long, and the third if it is squat."""
        rows, cols = self.shape
        around, along = circle(self.positions[:, 0] / cols), unit_box(self.positions[:, 1:])
        return frozen(np.hstack([around, along] if cols >= 1.5 * rows else [along, around]))
