"""Where each unit is drawn. No other plotting code knows one topology from another."""

from __future__ import annotations

import math
from functools import cached_property
from itertools import product

import numpy as np

from csom._types import Floats, Units
from csom.plot import _polygons
from csom.topology import Hexagonal, Rectangular, Ring, Spherical, Topology

_LONGEST_STRIP = 16  # a chain's cells grow taller to keep its length within this many heights
_ARC_POINTS = 33
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
_KNOWN_STEPS = 3.0  # a map loaded without its plug-in knows no longer distances


class Cells:
    """The polygons that stand for a topology's units; by default, Voronoi cells of its positions.

    Attributes
    ----------
    polygons : (n_pieces, corners, 2)
    units : (n_pieces,)
        Whose piece each polygon is. A unit has two only where a sphere is cut open.
    shifts : (n_copies, 2)
        Where the whole map is repeated: one zero row unless it is tiled.
    has_gaps : bool
        Whether neighbours may be drawn apart.
    """

    has_gaps = False
    shifts = np.zeros((1, 2))
    periods = np.zeros(2)

    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        self.units = np.arange(topology.n_units)
        self.positions = np.asarray(topology.positions, dtype=np.float64)
        self.polygons = self._cut()

    def _cut(self) -> Floats:
        self.positions, self.has_gaps = _polygons.separated(self.positions), True
        return _polygons.voronoi(self.positions)

    @cached_property
    def middles(self) -> Floats:
        """``(n_pieces, 2)`` centre of each polygon."""
        return _polygons.areas_and_centroids(self.polygons)[1]

    @cached_property
    def centres(self) -> Floats:
        """``(n_units, 2)`` place for each unit's marks: the middle of its largest piece."""
        return self.middles[self._largest]

    @cached_property
    def radii(self) -> Floats:
        """``(n_units,)`` radius of the largest disc round each centre that stays in the cell."""
        return _polygons.clearances(self.polygons[self._largest], self.centres)

    @cached_property
    def boxes(self) -> Floats:
        """``(n_units,)`` side of squares round the centres that do not touch each other."""
        return 1.4 * self.radii

    @cached_property
    def bounds(self) -> Floats:
        """The low and the high corner of the picture."""
        corners = self.polygons.reshape(-1, 2).T.copy()
        return np.array([corners.min(axis=1), corners.max(axis=1) + self.shifts.max(axis=0)])

    @property
    def ratio(self) -> float:
        """The picture's height over its width."""
        width, height = self.bounds[1] - self.bounds[0]
        return float(height / width)

    def repeated(self, places: Floats) -> Floats:
        """Return ``(n, ..., 2)`` places once for each copy of the map."""
        return np.concatenate([places + shift for shift in self.shifts])

    def for_copies(self, values: np.ndarray) -> np.ndarray:
        """Return the values that go with `repeated` places."""
        return np.ma.concatenate([values] * len(self.shifts)) if len(self.shifts) > 1 else values

    def sides(self) -> tuple[Floats, Units, Units]:
        """Return the polygons' sides ``(m, 2, 2)``, the piece of each, and the unit beyond it.

        Where no unit lies beyond, the side's own unit is given.
        """
        from scipy.spatial import KDTree

        segments = np.stack([self.polygons, np.roll(self.polygons, -1, axis=1)], axis=2)
        lengths = np.linalg.norm(segments[:, :, 1] - segments[:, :, 0], axis=2)
        is_real = lengths > 1e-7 * lengths.max()
        pieces = np.nonzero(is_real)[0]
        sites, outlines = self._surface()
        halfway = ((outlines + np.roll(outlines, -1, axis=1)) / 2)[is_real]
        # The middle of a shared side is equally far from the two units that share it.
        distances, nearest = KDTree(sites).query(halfway, k=2)
        first, second = (nearest % self.topology.n_units).T
        own = self.units[pieces]
        is_shared = distances[:, 1] <= distances[:, 0] * (1 + 1e-6)
        return segments[is_real], pieces, np.where(is_shared, first + second - own, own)

    def route(self, start: int, end: int) -> list[Floats]:
        """Return the lines that lead from one unit to another without crossing the picture."""
        return [self.centres[[start, end]]]

    def _surface(self) -> tuple[Floats, Floats]:
        """Return the units (whole copies of them) and the polygons where no seam parts them."""
        return self.positions, self.polygons

    @cached_property
    def _largest(self) -> Units:
        order = np.lexsort((-_polygons.areas_and_centroids(self.polygons)[0], self.units))
        return order[np.unique(self.units[order], return_index=True)[1]]


class LatticeCells(Cells):
    """Squares or hexagons, which repeat along the axes that wrap."""

    template: Floats  # the outline round each position

    def __init__(self, topology: Topology, is_hexagonal: bool) -> None:
        self._is_hexagonal = is_hexagonal
        super().__init__(topology)
        n_units, (rows, cols) = topology.n_units, topology.shape
        self.middles = self.centres = self.positions
        self.radii = np.full(n_units, 0.5)
        self.boxes = np.full(n_units, 0.8 if is_hexagonal else 0.9)
        self.periods = np.array([cols, rows * self._row_height]) * _wraps(topology)[::-1]

    def _cut(self) -> Floats:
        rows, cols = self.topology.shape
        if self._is_hexagonal:
            self._row_height = math.sqrt(0.75)
            self.template = _polygons.regular(6, 1 / math.sqrt(3), np.pi / 6)
        else:
            self._row_height = max(1, cols / _LONGEST_STRIP) if rows == 1 else 1
            self.template = _SQUARE * (1, self._row_height)
        return self.positions[:, None] + self.template

    def locate(self, points: Floats) -> Units:
        """Return the unit drawn at each point, or -1."""
        (rows, cols), (x, y) = self.topology.shape, points.T
        row_pair = np.floor(y / self._row_height).astype(np.intp) + np.arange(2)[:, None]
        indent = 0.5 * self._is_hexagonal * (row_pair & 1)
        col_pair = np.round(x - indent).astype(np.intp)
        squares = (x - indent - col_pair) ** 2 + (y - row_pair * self._row_height) ** 2
        row, col = (np.where(squares[0] <= squares[1], *pair) for pair in (row_pair, col_pair))
        across, down = 1 + (self.shifts.max(axis=0) > 0)
        is_inside = (row >= 0) & (row < down * rows) & (col >= 0) & (col < across * cols)
        return np.where(is_inside, row % rows * cols + col % cols, -1)

    def route(self, start: int, end: int) -> list[Floats]:
        here, there = self.centres[[start, end]]
        turns = np.round((there - here) / np.where(self.periods, self.periods, np.inf))
        jump = turns * self.periods
        length = np.linalg.norm(there - jump - here)
        near = min(float(length - 1) / 2, _KNOWN_STEPS)
        if near > 0 and not self.topology.apart(np.array([start]), np.array([end]), near).any():
            return []  # a plug-in's own kind of seam, such as a Moebius band's
        if not turns.any():
            return [np.array([here, there])]
        # The line leaves by one side of the picture and comes back by the other.
        images = product(*({0.0, offset} for offset in jump))
        return [np.array([here, there - jump]) + image for image in images]

    def _surface(self) -> tuple[Floats, Floats]:
        images = product(*({-period, 0.0, period} for period in self.periods))
        return np.concatenate([self.positions + image for image in images]), self.polygons


class RingCells(Cells):
    """Sectors of a band, wide enough to see however many units there are."""

    def _cut(self) -> Floats:
        n_units, (x, y) = self.topology.n_units, self.positions.T
        sweep = np.linspace(-1, 1, 2 + 90 // n_units) * (np.pi / n_units)
        angles = np.arctan2(y, x)[:, None] + sweep
        arcs = np.hypot(x, y)[:, None, None] * np.stack([np.cos(angles), np.sin(angles)], axis=2)
        return np.concatenate([1.2 * arcs, 0.8 * arcs[:, ::-1]], axis=1)


class SphereCells(Cells):
    """Voronoi cells on the sphere, in the equal-area projection of its positions."""

    topology: Spherical

    def _cut(self) -> Floats:
        self._outlines, self.units = _polygons.sphere_pieces(self.topology.points)
        return self.topology.project(self._outlines)

    def route(self, start: int, end: int) -> list[Floats]:
        # From and to the middle of the pieces that hold the marks, along a great circle.
        here, there = _polygons.normalized(self._outlines[self._largest[[start, end]]].mean(axis=1))
        shares = np.linspace(0, 1, _ARC_POINTS)[:, None]
        arc = _polygons.normalized(here * (1 - shares) + there * shares)
        line = self.topology.project(arc)
        line += (self.centres[start] - line[0]) * (1 - shares)
        line += (self.centres[end] - line[-1]) * shares
        x, y = arc[:, 0], arc[:, 1]
        is_cut = (np.signbit(y[1:]) != np.signbit(y[:-1])) & (x[1:] + x[:-1] < 0)
        return np.split(line, np.flatnonzero(is_cut) + 1)

    def _surface(self) -> tuple[Floats, Floats]:
        return self.topology.points, self._outlines


def cells_of(topology: Topology, tiled: bool = False) -> Cells:
    """Choose the cells that suit a topology; `tiled` doubles the map along each wrapped axis."""
    cells = _single(topology)
    if tiled:
        if not cells.periods.any():
            raise ValueError(
                f"tiled=True repeats a torus or a cylinder, but {topology!r} is not a lattice "
                "that wraps. Leave it out."
            )
        cells.shifts = np.array(list(product(*(sorted({0.0, p}) for p in cells.periods))))
    return cells


def _single(topology: Topology) -> Cells:
    if isinstance(topology, Spherical):
        return SphereCells(topology)
    if isinstance(topology, Ring) and topology.n_units > 2:
        return RingCells(topology)
    # Positions decide, not classes, so that a plug-in on either lattice gets true cells too.
    is_hexagonal = getattr(topology, "lattice", None) == "hexagonal"
    for hexagons in (is_hexagonal, not is_hexagonal):
        lattice = (Hexagonal if hexagons else Rectangular)(*topology.shape)
        if np.allclose(topology.positions, lattice.positions, rtol=0, atol=1e-6):
            return LatticeCells(topology, hexagons)
    return Cells(topology)


def _wraps(topology: Topology) -> tuple[bool, bool]:
    """Whether the last row meets the first, and the last column; a plug-in's edges tell."""
    if hasattr(topology, "wraps"):
        return topology.wraps
    rows, cols = topology.shape
    low, high = np.sort(topology.edges, axis=1).T
    down = (high - low == (rows - 1) * cols).sum() == cols
    across = ((high - low == cols - 1) & (low % cols == 0)).sum() == rows
    return bool(rows > 2 and down), bool(cols > 2 and across)
