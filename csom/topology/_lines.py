"""One-dimensional maps."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from csom import _checks
from csom.topology._embedding import circle
from csom.topology._lattices import Lattice
from csom.topology._pairs import frozen

if TYPE_CHECKING:
    from csom._types import Floats
    from csom.topology._base import Topology


class _Line(Lattice):
    def __init__(self, n_units: int) -> None:
        super().__init__(1, _checks.count("n_units", n_units))

    @classmethod
    def from_shape(cls, shape: tuple[int, int]) -> Topology:
        """Line up ``rows * cols`` units, so that one shape serves every topology."""
        return cls(shape[0] * shape[1])

    @classmethod
    def automatic_shape(cls, n_units: int, ratio: float) -> tuple[int, int]:
        """Return ``(1, n_units)``."""
        return 1, n_units

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.n_units})"


class Chain(_Line):
    """`n_units` units in an open line."""


class Ring(_Line):
    """`n_units` units in a closed loop, drawn and started as a circle."""

    wraps = (False, True)

    @cached_property
    def positions(self) -> Floats:
        """``(n_units, 2)`` places on a circle whose circumference is `n_units`."""
        return frozen(self.start_pattern * (self.n_units / (2 * np.pi)))

    @cached_property
    def start_pattern(self) -> Floats:
        """A circle in the plane of the two largest components."""
        return frozen(circle(np.arange(self.n_units) / self.n_units))
