"""Pictures that follow a changing codebook, for the demo and for animations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from csom._data.space import Space
from csom._map import Map
from csom._types import Floats
from csom.plot import _canvas, _codebook, _planes
from csom.plot._cells import Cells
from csom.plot._mesh import Net
from csom.topology import Topology


class View(NamedTuple):
    """The artists that change, and the function that shows a codebook with them."""

    artists: Sequence[Artist]
    show: Callable[[np.ndarray], object]


def colour_view(ax: Axes, cells: Cells, white: float) -> View:
    patches = _canvas.add_cells(_canvas.map_axes(cells, ax), cells)

    def show(codebook: np.ndarray) -> None:
        patches.set(facecolor=_canvas.per_piece(cells, _codebook.as_rgb(codebook, white)))

    return View([patches], show)


def ridge_view(ax: Axes, cells: Cells, space: Space) -> View:
    """Show the U-matrix as a share of its largest value, which changes many-fold in training."""
    _canvas.map_axes(cells, ax)
    flat = np.zeros(cells.topology.n_units)
    shades = _planes.shade(ax, cells, flat, _planes.RIDGES, Normalize(0, 1))
    _canvas.add_colorbar(ax, shades, cells, f"{_planes.RIDGE_LABEL} / largest")

    def show(codebook: np.ndarray) -> None:
        heights = Map(codebook.copy(), cells.topology, space).u_matrix()
        shades.set_array(_canvas.per_piece(cells, heights / (heights.max() or 1)))

    return View([shades], show)


def mesh_view(ax: Axes, topology: Topology, project: Callable[[np.ndarray], Floats]) -> View:
    net = Net(ax, topology)
    return View(net.artists, lambda codebook: net.move(project(codebook)))


def status(step: int, n_steps: int, rate: float, sigma: float) -> str:
    """Return the line that says where training stands; batch training has no rate."""
    parts = [f"step {step:,} of {n_steps:,}", f"rate {rate:.3f}", f"sigma {sigma:.2f}"]
    return "   ".join(parts[::2] if np.isnan(rate) else parts)
