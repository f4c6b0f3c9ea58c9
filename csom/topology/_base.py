"""The base class of all topologies."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from csom.topology._bridges import connected_edges
from csom.topology._embedding import embed, unit_box
from csom.topology._offsets import OffsetTable
from csom.topology._pairs import ROUNDING, TopologyError, evaluate, frozen
from csom.topology._symmetries import Symmetries, find_symmetries
from csom.topology._tiles import TiledTable

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

    from csom._types import Floats, Units
    from csom.topology._pairs import Runs, Weigh

# Beyond this, asking for every pair once would take many minutes.
_MOST_SURVEYED_UNITS = 250_000


class Topology(ABC):
    """How far apart the units of a map are.

    A subclass sets `n_units` and defines `distance`. Everything else is derived from those two on
    first use, and may be overridden by an attribute or a property. A topology must not change
    once it is in use. `csom.topology.check` tests a subclass.

    Attributes
    ----------
    n_units : int
        The number of units, which are numbered from 0.

    Examples
    --------
    >>> class Line(Topology):
    ...     n_units = 5
    ...     def distance(self, i, j):
    ...         return abs(i - j)
    >>> Line().diameter
    4.0
    """

    n_units: int
    _caches: tuple[str, ...] = ("_table", "_symmetries", "_connected_edges")

    @abstractmethod
    def distance(self, i: Any, j: Any) -> NDArray[Any]:
        """Return the distance between units, in any unit of length.

        Parameters
        ----------
        i, j : int or ndarray of int
            Unit numbers, which broadcast against each other.

        Returns
        -------
        ndarray
            Finite, non-negative and symmetric, and zero from a unit to itself.
        """

    @classmethod
    def from_shape(cls, shape: tuple[int, int]) -> Topology:
        """Build the topology that ``SOM(shape, cls)`` uses; by default ``cls(rows, cols)``."""
        build: Any = cls
        try:
            return build(*shape)
        except TypeError as error:
            raise TopologyError(
                f"Could not build {cls.__name__}{shape}: {error}. Pass an instance, or give the "
                "class a constructor (rows, cols) or a class method from_shape(shape)."
            ) from error

    @classmethod
    def automatic_shape(cls, n_units: int, ratio: float) -> tuple[int, int]:
        """Choose a shape of about `n_units` units, `ratio` times as wide as it is high."""
        rows = min(max(1, round(math.sqrt(n_units / ratio))), n_units)
        return rows, max(1, round(n_units / rows))

    @cached_property
    def shape(self) -> tuple[int, int]:
        """``(rows, cols)``, where unit = row * cols + col; ``(1, n_units)`` without a grid."""
        return 1, self.n_units

    @cached_property
    def positions(self) -> Floats:
        """``(n_units, 2)`` places (x, y) for drawing; by default laid out from the distances."""
        return frozen(embed(self)[:, :2].copy())

    @cached_property
    def step(self) -> float:
        """The typical distance from a unit to its nearest neighbour. Sigma counts these."""
        return self._table.step

    @cached_property
    def diameter(self) -> float:
        """The largest distance between two units."""
        return self._table.diameter

    @cached_property
    def edges(self) -> Units:
        """``(m, 2)`` pairs of neighbours, each once: by default, units within 1.25 steps."""
        return frozen(self._table.edges(self.step))

    @cached_property
    def default_sigma(self) -> float:
        """The sigma, in steps, at which training starts: half the map's width, at least 1."""
        rows, cols = self.shape
        if rows == 1:
            return max((self.diameter / self.step + 1) / 2, 1.0)
        # Wrapping halves the distances, but a torus started at half the sigma twists more often.
        sides = np.concatenate([np.arange(cols), np.arange(rows) * cols])
        return max(rows, cols, float(evaluate(self, sides[:1], sides).max()) / self.step + 1) / 2

    @cached_property
    def start_pattern(self) -> Floats:
        """``(n_units, m)`` start of each unit along the data's top m <= 4 principal components.

        It is counted in standard deviations. By default it is `positions` scaled to [-1, 1],
        the longer side first.
        """
        return frozen(unit_box(np.asarray(self.positions, dtype=np.float64)))

    def apart(self, i: Any, j: Any, radius: float) -> NDArray[np.bool_]:
        """Return whether units `i` and `j` are more than `radius` steps apart."""
        return self.distance(i, j) > self._reach(radius)

    def reshape(self, values: ArrayLike) -> NDArray[Any]:
        """Arrange ``(n_units, ...)`` values as ``(rows, cols, ...)``."""
        array = np.asanyarray(values)
        if array.shape[:1] != (self.n_units,):
            raise ValueError(
                f"Expected one value for each of {self.n_units} units, got shape {array.shape}."
            )
        return array.reshape(*self.shape, *array.shape[1:])

    def smooth(
        self,
        values: Floats,
        weigh: Weigh,
        gaussian_sigma: float | None = None,
        n_threads: int = 0,
    ) -> Floats:
        """Return ``out[i] = sum_j weigh(distance(i, j) / step) * values[j]``.

        Parameters
        ----------
        values : ndarray of shape (n_units, m)
            May be overwritten.
        weigh : callable
            Maps an array of distances, in steps, to weights. Those under 1e-8 may be dropped.
        gaussian_sigma : float, optional
            A promise that `weigh` is the Gaussian of this sigma, which allows shortcuts.
        n_threads : int
            0 for the default. The result does not depend on it.
        """
        values = np.ascontiguousarray(values, dtype=np.float64)
        if not values.flags.writeable:
            values = values.copy()
        return self._table.smooth(values, weigh, gaussian_sigma, self.step, n_threads)

    def distance_runs(self, dtype: DTypeLike) -> Runs | None:
        """Return all distances in the form that the compiled online steps read.

        Returns
        -------
        (table, origin, run, stride) or None
            ``distance(u, w) / step == table[origin[w] + (u // run) * stride + u % run]``.
            None if the table would pass the memory cap.
        """
        return self._table.runs(self.step, dtype)

    def _reach(self, radius: float) -> float:
        """Turn steps into a distance. Hexagonal neighbours are 1 step apart only up to rounding."""
        return radius * self.step * (1 + ROUNDING)

    def _is_proven(self) -> bool:
        """Whether `distance` is a built-in formula, so that its values need no checking."""
        return getattr(self.distance, "is_proven", False)

    @cached_property
    def _connected_edges(self) -> Units:
        return connected_edges(self)

    @cached_property
    def _symmetries(self) -> Symmetries:
        return find_symmetries(self.shape, np.asarray(self.edges))

    @cached_property
    def _table(self) -> OffsetTable | TiledTable:
        return self._tabulate()

    def _tabulate(self) -> OffsetTable | TiledTable:
        """Check every pair of units once, and keep the distances in the cheapest form."""
        if self.n_units > _MOST_SURVEYED_UNITS:
            raise TopologyError(
                f"{self!r} has {self.n_units:,} units, too many to evaluate every pair. Use at "
                f"most {_MOST_SURVEYED_UNITS:,}, or a built-in lattice."
            )
        if not self._is_proven():
            for period in (1, 2)[: self.shape[0]]:
                table = OffsetTable(self, period)
                if table.describes(self):
                    return table
        return TiledTable(self)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the caches, which can be large, out of pickles and copies."""
        return {name: value for name, value in vars(self).items() if name not in self._caches}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {getattr(self, 'n_units', '?')} units>"


def proven(distance: Any) -> Any:
    """Mark a built-in `distance`. An override loses the mark, and the shortcuts with it."""
    distance.is_proven = True
    return distance
