"""Groups of units, and the borders between them."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch

from csom._som import SOM
from csom.plot import _canvas, _inputs
from csom.plot._cells import Cells
from csom.plot._classes import MOST_CLASSES, Classes, classes_of


def clusters(
    som: SOM, clusters: Any, *, tiled: bool = False, legend: bool = True, ax: Axes | None = None
) -> Axes:
    """Colour each unit by its cluster, and draw the borders.

    Parameters
    ----------
    som : SOM
    clusters : result of `csom.cluster`, or array with one label per unit
        Units labelled -1 stay blank. Past 30 clusters, colours repeat and there is no legend.
    tiled : bool, default False
        Repeat a torus or cylinder along the axes that wrap.
    legend : bool, default True
    ax : Axes, optional
    """
    _, cells = _inputs.map_and_cells(som, tiled)
    classes = _classes(cells, clusters)
    ax = _canvas.map_axes(cells, ax)
    paint_classes(ax, cells, classes, legend)
    _outline(ax, cells, classes, "black", 1.2)
    return ax


def borders(
    som: SOM,
    clusters: Any,
    *,
    tiled: bool = False,
    color: Any = _canvas.ACCENT,
    linewidth: float = 2.0,
    ax: Axes | None = None,
) -> Axes:
    """Draw a line wherever two clusters touch, over the map in `ax` if there is one.

    On a wrapped map, a line on the outline means that the cluster changes across the seam.

    Parameters
    ----------
    som, clusters, tiled, ax
        As for `clusters`.
    color, linewidth
        As in matplotlib.
    """
    _, cells = _inputs.map_and_cells(som, tiled)
    classes = _classes(cells, clusters)
    ax = _canvas.overlay_axes(cells, ax)
    _outline(ax, cells, classes, color, linewidth)
    return ax


def paint_classes(ax: Axes, cells: Cells, classes: Classes, legend: bool) -> None:
    """Add the cells, coloured by one class per unit."""
    colours = np.vstack([classes.colours, to_rgba(_canvas.BLANK)])
    _canvas.add_cells(ax, cells, facecolors=colours[_canvas.per_piece(cells, classes.codes)])
    if legend:
        add_swatches(ax, classes)


def add_swatches(ax: Axes, classes: Classes) -> None:
    """Add a legend of the classes' colours, if each has its own."""
    if 0 < len(classes.names) <= MOST_CLASSES:
        _canvas.add_legend(ax, [Patch(color=c) for c in classes.colours], classes.names)


def _classes(cells: Cells, clusters: Any) -> Classes:
    labels = getattr(clusters, "unit_labels", clusters)
    return classes_of(_inputs.per_unit(cells.topology, labels, "clusters"), unlabeled=-1)


def _outline(ax: Axes, cells: Cells, classes: Classes, color: Any, width: float) -> None:
    sides, pieces, beyond = cells.sides()
    parting = sides[classes.codes[cells.units[pieces]] != classes.codes[beyond]]
    lines = LineCollection(
        list(cells.repeated(parting)),
        colors=color,
        linewidths=width,
        capstyle="round",
        gid="borders",
    )
    ax.add_collection(lines, autolim=False)
