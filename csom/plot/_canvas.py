"""What all pictures share: axes, cells, colour bars, legends and literal text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

from csom._types import Floats
from csom.plot._cells import Cells, LatticeCells
from csom.plot._stamps import Stamps

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
BLANK = "#ececec"
ACCENT, SECOND = "#d55e00", "#0072b2"  # Okabe and Ito's vermilion and blue
FLATTEST_UPRIGHT_BAR = 0.3  # a flatter map gets its colour bar underneath

_MAP_INCHES = 5.0
_MOST_SMOOTH_CELLS = 4000
_MOST_LINKS_ON_TOP = 400  # more would hide the cells
_LEGEND_CHARACTERS = 70


def new_figure(width: float, height: float, layout: str | None = "constrained") -> Figure:
    """Return a figure that ``plt.show()`` and notebooks know of."""
    import matplotlib.pyplot as plt

    return plt.figure(figsize=(width, height), layout=layout)


def checked_axes(ax: Any) -> Axes:
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    return ax


def given_panels(ax: Any, count: int) -> tuple[Figure, list[Axes]]:
    """Return the caller's axes for a picture of `count` panels, and their figure."""
    panels = [checked_axes(each) for each in np.ravel(ax)]
    if len(panels) < count:
        raise ValueError(f"This picture has {count} panels, but ax holds {len(panels)} axes.")
    return panels[0].figure.figure, panels[:count]


def map_axes(cells: Cells, ax: Axes | None) -> Axes:
    """Frame the map, in new axes of its proportions if none are given."""
    if ax is None:
        width = _MAP_INCHES * min(1.3, cells.ratio**-0.5)
        height = min(width * cells.ratio, 1.4 * _MAP_INCHES)
        figure = new_figure(max(height / cells.ratio, 2.5) + 1.1, height + 1.1, "compressed")
        ax = figure.add_subplot()
    low, high = cells.bounds
    margin = 0.005 * (high - low).max()
    checked_axes(ax).set_xlim(low[0] - margin, high[0] + margin)
    ax.set_ylim(high[1] + margin, low[1] - margin)
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax


def overlay_axes(cells: Cells, ax: Axes | None) -> Axes:
    """Return axes for marks, with blank cells under them unless a map is there already."""
    if ax is not None and any(c.get_gid() == "cells" for c in checked_axes(ax).get_children()):
        return ax
    ax = map_axes(cells, ax)
    blank = add_cells(ax, cells, facecolors=BLANK)
    if len(cells.units) <= _MOST_SMOOTH_CELLS:
        blank.set(edgecolor="white", linewidth=min(1.0, 15 / np.sqrt(len(cells.units))))
    return ax


def add_cells(ax: Axes, cells: Cells, **style: Any) -> PolyCollection:
    """Add one polygon for each piece in each copy of the map."""
    if cells.has_gaps:  # then touching no longer tells which units are neighbours
        links = list(cells.centres[cells.topology.edges])
        layer = 1.5 if len(links) <= _MOST_LINKS_ON_TOP else 0.5
        ax.add_collection(LineCollection(links, colors="0.5", lw=0.8, zorder=layer), autolim=False)
        style = {"edgecolors": "white", "linewidths": 0.8} | style
    if not isinstance(cells, LatticeCells):
        return add_polygons(ax, cells.repeated(cells.polygons), **style)
    stamps = Stamps(ax, cells, **_seamless(len(cells.units) * len(cells.shifts)) | style)
    ax.add_collection(stamps, autolim=False)
    return stamps


def add_polygons(ax: Axes, polygons: Floats, **style: Any) -> PolyCollection:
    """Add polygons that tile the map."""
    collection = PolyCollection(polygons, **_seamless(len(polygons)) | style)  # type: ignore[arg-type]
    ax.add_collection(collection, autolim=False)
    return collection


def _seamless(n_polygons: int) -> dict[str, Any]:
    """Antialiased neighbours let the background through unless they overlap a little."""
    if n_polygons <= _MOST_SMOOTH_CELLS:
        return {"gid": "cells", "edgecolors": "face", "linewidths": 0.4, "snap": False}
    # Cells of a few pixels gain nothing from smooth outlines, and would bloat a PDF.
    return {"gid": "cells", "linewidths": 0, "antialiaseds": False, "rasterized": True}


def per_piece(cells: Cells, per_unit: np.ndarray) -> np.ndarray:
    """Return per-unit values in the order of `add_cells`."""
    return cells.for_copies(per_unit[cells.units])


def add_colorbar(
    ax: Axes, shades: ScalarMappable, cells: Cells, label: str, **more: Any
) -> Colorbar:
    """Add a colour bar as long as the map's side; under the map if that side is taken or short."""
    has_bar = any(c.colorbar is not None for c in ax.collections)
    if cells.ratio < FLATTEST_UPRIGHT_BAR or has_bar:
        place: dict[str, Any] = {"location": "bottom", "shrink": 0.6, "aspect": 25, "pad": 0.04}
    else:
        place = {"fraction": min(0.046 * cells.ratio, 0.15), "pad": 0.03}
    bar = ax.figure.colorbar(shades, ax=ax, **place, **more)
    bar.set_label(label, **LITERAL)
    return bar


def round_ticks(most: int, integer: bool = False) -> MaxNLocator:
    return MaxNLocator(most, steps=[1, 2, 5, 10], integer=integer, min_n_ticks=2 - integer)


def add_legend(ax: Axes, handles: Sequence[Artist], names: Sequence[str], drop: float = 2) -> None:
    """Add a legend `drop` points under the axes, which keeps the entries of an earlier one."""
    if (earlier := ax.get_legend()) is not None:
        handles = [*filter(None, earlier.legend_handles), *handles]
        names = [*(text.get_text() for text in earlier.get_texts()), *names]
    inches = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
    room = _LEGEND_CHARACTERS * inches / _MAP_INCHES
    n_lines = -(-len(names) // max(1, int(room / (max(map(len, names)) + 4))))
    legend = ax.legend(
        handles,
        ["-"] * len(names),  # matplotlib would drop a name that starts with an underscore
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=offset_copy(ax.transAxes, ax.figure.figure, y=-drop, units="points"),
        ncols=-(-len(names) // n_lines),
        frameon=False,
        fontsize="small",
        borderaxespad=0,
        handlelength=1.2,
        handletextpad=0.4,
        columnspacing=1.0,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **LITERAL)
