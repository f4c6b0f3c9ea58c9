"""Topologies whose units sit in rows and columns."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from csom.topology._base import Topology
from csom.topology._limits import checked_shape
from csom.topology._pairs import TopologyError, frozen

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from csom._types import Floats

DistanceFunction = Callable[[Any, Any, tuple[int, int]], Any]


class Grid(Topology):
    """Base class for units in rows and columns: a subclass only defines `distance`.

    Parameters
    ----------
    rows, cols : int
        Unit ``row * cols + col`` is drawn at ``x = col``, ``y = row``.
    """

    def __init__(self, rows: int, cols: int) -> None:
        self.shape = checked_shape((rows, cols))
        self.n_units = self.shape[0] * self.shape[1]

    def cells(self, units: Any) -> NDArray[np.intp]:
        """Return the ``(..., 2)`` row and column of `units`."""
        # With rows and columns in separate planes, NumPy sums over the last axis far faster.
        planes = np.array(np.divmod(np.asarray(units, dtype=np.intp), self.shape[1]))
        return np.moveaxis(planes, 0, -1)

    @cached_property
    def positions(self) -> Floats:
        """``(n_units, 2)`` places (x, y) for drawing."""
        cells = self.cells(np.arange(self.n_units))
        return frozen(np.array(cells[:, ::-1], dtype=np.float64, order="C"))

    def __repr__(self) -> str:
        return f"{type(self).__name__}{self.shape}"


class FunctionGrid(Grid):
    """A grid whose distances come from a function; ``SOM(shape, function)`` builds one.

    Parameters
    ----------
    rows, cols : int
    function : callable
        ``function(a, b, shape)``, where `a` and `b` are integer (row, col) arrays of shape
        ``(..., 2)`` that broadcast, returns their distances.
    """

    def __init__(self, rows: int, cols: int, function: DistanceFunction) -> None:
        super().__init__(rows, cols)
        self.function = function

    def distance(self, i: Any, j: Any) -> NDArray[Any]:
        """Return the function's value at the cells of units `i` and `j`."""
        a, b = self.cells(i), self.cells(j)
        try:
            return self.function(a, b, self.shape)
        except (TypeError, ValueError, IndexError) as error:
            raise TopologyError(
                f"{self!r} failed with {type(error).__name__}: {error}. The function is called "
                f"as f(a, b, shape) on whole arrays of cells, here of shapes {a.shape} and "
                f"{b.shape}: rows are a[..., 0] and columns a[..., 1]."
            ) from error

    def __repr__(self) -> str:
        name = getattr(self.function, "__name__", None) or repr(self.function)
        return f"FunctionGrid({self.shape[0]}, {self.shape[1]}, {name})"
