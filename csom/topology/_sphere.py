"""Units spread evenly over a sphere."""

from __future__ import annotations

import math
from functools import cached_property
from itertools import combinations, product
from typing import TYPE_CHECKING, Any

import numpy as np

from csom import _checks
from csom.topology._base import Topology, proven
from csom.topology._limits import checked_shape
from csom.topology._pairs import frozen

if TYPE_CHECKING:
    from csom._types import Floats, Units

_GOLDEN = (1 + math.sqrt(5)) / 2


class Spherical(Topology):
    """A closed surface with no border and no seam; distances run along great circles.

    Parameters
    ----------
    n_units : int
        At least 4. The counts ``10 * f**2 + 2`` (12, 42, 92, 162, 252, 362, 492, 642, ...) give
        a geodesic sphere, an icosahedron with each edge cut in `f`. Any other count is laid on
        a golden-angle spiral, so that a sphere can match another map's size exactly.

    Attributes
    ----------
    points : ndarray of shape (n_units, 3)
        The units as vectors of length 1, from pole to pole.
    """

    def __init__(self, n_units: int) -> None:
        _, self.n_units = checked_shape((1, _checks.count("A sphere's n_units", n_units, 4)))
        frequency = _frequency(self.n_units)
        is_geodesic = 10 * frequency**2 + 2 == self.n_units
        self.points = frozen(_geodesic(frequency) if is_geodesic else _spiral(self.n_units))

    @classmethod
    def from_shape(cls, shape: tuple[int, int]) -> Topology:
        """Spread ``rows * cols`` units, so that one shape serves every topology."""
        return cls(shape[0] * shape[1])

    @classmethod
    def automatic_shape(cls, n_units: int, ratio: float) -> tuple[int, int]:
        """Choose the geodesic sphere nearest to `n_units`, at most 10% above it if possible."""
        frequency = _frequency(n_units)
        if frequency > 1 and 10 * frequency**2 + 2 > min(1.1 * n_units, max(n_units, 10_000)):
            frequency -= 1
        return 1, 10 * frequency**2 + 2

    @proven
    def distance(self, i: Any, j: Any) -> Floats:
        """Return the angle between units `i` and `j`, in radians."""
        # The chord, unlike the dot product, is exactly 0 for a unit and itself.
        chord = np.sqrt(sum((axis[i] - axis[j]) ** 2 for axis in self.points.T))
        return 2 * np.arcsin(np.minimum(chord / 2, 1.0))

    @cached_property
    def edges(self) -> Units:
        """``(3 * n_units - 6, 2)`` sides of the triangles that tile the sphere."""
        from scipy.spatial import ConvexHull

        corners = np.sort(ConvexHull(self.points).simplices, axis=1).astype(np.intp)
        return frozen(np.unique(corners[:, [0, 1, 0, 2, 1, 2]].reshape(-1, 2), axis=0))

    @cached_property
    def step(self) -> float:
        """The median angle of an edge."""
        return float(np.median(self.distance(*self.edges.T)))

    @cached_property
    def positions(self) -> Floats:
        """``(n_units, 2)`` places on Hammer's equal-area world map, in steps."""
        return frozen(self.project(self.points))

    def project(self, points: Floats) -> Floats:
        """Return where ``(..., 3)`` points of the sphere fall among the `positions`."""
        x, y, z = np.moveaxis(points, -1, 0)
        half_longitude, cos_latitude = np.arctan2(y, x) / 2, np.hypot(x, y)
        scale = np.sqrt(2 / (1 + cos_latitude * np.cos(half_longitude))) / self.step
        east = 2 * cos_latitude * np.sin(half_longitude)
        return np.stack([east * scale, z * scale], axis=-1)

    @cached_property
    def start_pattern(self) -> Floats:
        """A sphere in the space of the three largest components."""
        return self.points

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.n_units})"


def _frequency(n_units: int) -> int:
    return max(1, round(math.sqrt(max(n_units - 2, 0) / 10)))


def _geodesic(frequency: int) -> Floats:
    rectangle = np.array([(0.0, a, b * _GOLDEN) for a, b in product((-1, 1), repeat=2)])
    corners = np.concatenate([np.roll(rectangle, shift, axis=1) for shift in range(3)])
    touches = ((corners[:, None] - corners) ** 2).sum(axis=-1) < 5
    i, j = np.triu_indices(frequency + 1)
    shares = np.column_stack([i, j - i, frequency - j])
    # Whole-number shares of the 12 corners name a point exactly, on whichever face it is met.
    mixes = []
    for a, b, c in combinations(range(12), 3):
        if touches[a, b] and touches[b, c] and touches[a, c]:
            mixes.append(np.zeros((len(shares), 12), np.intp))
            mixes[-1][:, [a, b, c]] = shares
    points = (np.unique(np.concatenate(mixes), axis=0)[:, :, None] * corners).sum(axis=1)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points[np.argsort(points[:, 2].round(9), kind="stable")]


def _spiral(n_units: int) -> Floats:
    index = np.arange(n_units)
    height = (2 * index + 1) / n_units - 1
    radius, longitude = np.sqrt(1 - height**2), index * (2 * np.pi / _GOLDEN)
    return np.column_stack([radius * np.cos(longitude), radius * np.sin(longitude), height])
