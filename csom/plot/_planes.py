"""Maps coloured by one number per unit."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import Colormap, ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator
from numpy.typing import ArrayLike

from csom._map import Map
from csom._som import SOM
from csom._types import Floats
from csom.plot import _canvas, _inputs, _polygons, _regions
from csom.plot._cells import Cells
from csom.plot._classes import classes_of

# Valleys stop short of white, so that the map keeps its outline on a white page.
RIDGES = ListedColormap(colormaps["bone_r"](np.linspace(0.05, 1, 256)), "ridges")
RIDGE_LABEL = "distance to neighbours"

_MOST_DEFAULT_PLANES = 100
_PLANE_INCHES = 1.7
_UNIT_SHARE = 0.55  # of a cell's width, when the rest shows the distances between units


def values(
    som: SOM,
    values: ArrayLike,
    *,
    label: str = "",
    tiled: bool = False,
    colorbar: bool = True,
    cmap: str | Colormap = "viridis",
    vmin: float | None = None,
    vmax: float | None = None,
    norm: Normalize | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Colour each unit by a value.

    Parameters
    ----------
    som : SOM
    values : array of shape (n_units,) or (rows, cols)
        Numbers, of which NaN and masked ones stay blank. Text and booleans are drawn as
        categories, with a legend.
    label : str
        Written along the colour bar.
    tiled : bool, default False
        Repeat a torus or cylinder along the axes that wrap, so that regions appear whole.
    colorbar : bool, default True
    cmap, vmin, vmax, norm
        As in matplotlib.
    ax : Axes, optional
    """
    fitted, cells = _inputs.map_and_cells(som, tiled)
    array = _inputs.per_unit(fitted.topology, values, "values")
    if array.dtype.kind not in "iuf":
        ax = _canvas.map_axes(cells, ax)
        _regions.paint_classes(ax, cells, classes_of(array), legend=colorbar)
        return ax
    if norm is not None and (vmin, vmax) != (None, None):
        raise ValueError("Pass either norm or vmin and vmax: a norm has limits of its own.")
    ax = _canvas.map_axes(cells, ax)
    shades = shade(ax, cells, array, cmap, norm or Normalize(vmin, vmax))
    if colorbar:
        _canvas.add_colorbar(ax, shades, cells, label, extend=_overflow(shades))
    return ax


def u_matrix(
    som: SOM,
    *,
    between: bool = False,
    tiled: bool = False,
    colorbar: bool = True,
    cmap: str | Colormap = RIDGES,
    vmin: float | None = None,
    vmax: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each unit's mean distance to its neighbours: dark ridges part light clusters.

    Parameters
    ----------
    som : SOM
    between : bool, default False
        Also draw a cell between each two units that touch, with the distance of that pair.
    tiled, colorbar, cmap, vmin, vmax, ax
        As for `values`.
    """
    fitted, cells = _inputs.map_and_cells(som, tiled)
    ax = _canvas.map_axes(cells, ax)
    if between:
        polygons, heights = _with_cells_between(fitted, cells)
        shades = _canvas.add_polygons(
            ax, cells.repeated(polygons), array=cells.for_copies(heights), cmap=cmap
        )
        shades.set_clim(vmin, vmax)
    else:
        shades = shade(ax, cells, fitted.u_matrix(), cmap, Normalize(vmin, vmax))
    if colorbar:
        _canvas.add_colorbar(ax, shades, cells, RIDGE_LABEL, extend=_overflow(shades))
    return ax


def hits(
    som: SOM,
    X: Any,
    *,
    log: bool = False,
    tiled: bool = False,
    colorbar: bool = True,
    cmap: str | Colormap = "viridis",
    ax: Axes | None = None,
) -> Axes:
    """Colour each unit by the number of rows it wins. Units with none stay blank.

    Parameters
    ----------
    som : SOM
    X : data, as for `SOM.predict`
    log : bool, default False
        Use a logarithmic colour scale, for when a few units win most rows.
    tiled, colorbar, cmap, ax
        As for `values`.
    """
    _, cells = _inputs.map_and_cells(som, tiled)
    counts = som.hits(X)
    ax = _canvas.map_axes(cells, ax)
    norm = (LogNorm if log else Normalize)(1, max(counts.max(), 2))
    shades = shade(ax, cells, np.ma.masked_equal(counts, 0), cmap, norm)
    if colorbar:
        ticks = LogLocator(subs=(1, 2, 5)) if log else _canvas.round_ticks(8, integer=True)
        _canvas.add_colorbar(
            ax, shades, cells, "rows", ticks=ticks, format="{x:,.0f}"
        ).minorticks_off()
        if not counts.all() and cells.ratio >= _canvas.FLATTEST_UPRIGHT_BAR:
            _canvas.add_legend(ax, [Patch(facecolor=_canvas.BLANK, edgecolor="0.6")], ["no rows"])
    return ax


def components(
    som: SOM,
    features: Sequence[int | str] | int | str | None = None,
    *,
    names: Sequence[str] | None = None,
    tiled: bool = False,
    cmap: str | Colormap = "viridis",
    ax: Any = None,
) -> Figure:
    """Draw one plane per feature, each with its own colour bar in the units of the data.

    Parameters
    ----------
    som : SOM
    features : list of names or column numbers, optional
        By default all, if there are at most 100.
    names : list of str, optional
        A name for each of the map's features. By default, the columns it was fitted on.
    tiled, cmap
        As for `values`.
    ax : sequence of Axes, optional
        At least one for each plane.
    """
    fitted, cells = _inputs.map_and_cells(som, tiled)
    titles = _inputs.feature_names(fitted, names)
    if features is None and len(titles) > _MOST_DEFAULT_PLANES:
        raise ValueError(
            f"{len(titles)} planes are too many to read. Choose some, as in "
            "features=range(12), or see whole prototypes with csom.plot.codebook."
        )
    chosen = _inputs.feature_indices(range(len(titles)) if features is None else features, titles)
    wrapped = [textwrap.fill(titles[i], 26, max_lines=3, placeholder="...") for i in chosen]
    if ax is None:
        figure, panels, bars = _sheet(len(chosen), cells, 1 + max(t.count("\n") for t in wrapped))
    else:
        (figure, panels), bars = _canvas.given_panels(ax, len(chosen)), []
    for place, (panel, feature) in enumerate(zip(panels, chosen, strict=True)):
        _canvas.map_axes(cells, panel)
        shades = shade(panel, cells, fitted.codebook[:, feature], cmap, Normalize())
        # A fixed height spares matplotlib measuring every panel to place its title.
        panel.set_title(wrapped[place], fontsize=9, y=1, pad=4, **_canvas.LITERAL)
        ticks = {
            "ticks": _canvas.round_ticks(5),
            "format": _tick_format(fitted.codebook[:, feature]),
        }
        if bars:
            bar = figure.colorbar(shades, cax=bars[place], **ticks)  # type: ignore[arg-type]
        else:
            bar = _canvas.add_colorbar(panel, shades, cells, "", **ticks)
        bar.ax.tick_params(labelsize=7, length=2, pad=2)
    return figure


def shade(
    ax: Axes, cells: Cells, per_unit: np.ndarray, cmap: str | Colormap, norm: Normalize
) -> PolyCollection:
    """Add the cells, coloured by one number per unit."""
    array = _canvas.per_piece(cells, np.ma.masked_invalid(per_unit))
    colours = colormaps.get_cmap(cmap).with_extremes(bad=_canvas.BLANK)
    return _canvas.add_cells(ax, cells, array=array, cmap=colours, norm=norm)


def _overflow(shades: PolyCollection) -> str:
    """Name the ends of the colour bar that some values lie beyond."""
    scaled = np.ma.filled(shades.norm(np.ma.asarray(shades.get_array())), 0.5)
    return ("neither", "min", "max", "both")[(scaled < 0).any() + 2 * (scaled > 1).any()]


def _tick_format(column: np.ndarray) -> str:
    """Give each tick enough digits of its own: an offset above the bar would hit the title."""
    size, spread = float(np.abs(column).max()), float(np.ptp(column))
    extra = math.ceil(math.log10(size / spread)) if spread else 0
    return f"{{x:.{max(5, extra + 3)}g}}"


def _with_cells_between(fitted: Map, cells: Cells) -> tuple[Floats, Floats]:
    """Shrink each cell, and give the strip along each side to the pair that shares the side."""
    middles = cells.middles[:, None]
    inner = middles + _UNIT_SHARE * (cells.polygons - middles)
    sides, pieces, beyond = cells.sides()
    inner_sides = middles[pieces] + _UNIT_SHARE * (sides - middles[pieces])
    strips = np.concatenate([sides, inner_sides[:, ::-1]], axis=1)
    own, means = cells.units[pieces], fitted.u_matrix()
    heights = np.where(own == beyond, means[own], fitted.unit_distances(own, beyond))
    polygons = np.concatenate([inner, _polygons.padded(strips, inner.shape[1])])
    return polygons, np.concatenate([means[cells.units], heights])


def _sheet(count: int, cells: Cells, title_lines: int) -> tuple[Figure, list[Axes], list[Axes]]:
    """Lay out panels and colour bars by arithmetic, which is far quicker than a layout engine."""
    width = _PLANE_INCHES * min(max(cells.ratio**-0.5, 0.5), 2)
    height = min(width * cells.ratio, 2 * _PLANE_INCHES)
    bar_height, slot = max(height, 0.8), max(width, 1.5)
    pitch = np.array([slot + 0.85, bar_height + 0.2 + 0.16 * title_lines])
    n_rows = math.ceil(count / math.ceil(math.sqrt(1.3 * count * pitch[1] / pitch[0])))
    n_cols = math.ceil(count / n_rows)
    size = pitch * (n_cols, n_rows) + (0.1, 0.05)
    figure = _canvas.new_figure(size[0], size[1], "none")

    def add(*inches: float) -> Axes:
        return figure.add_axes(tuple(np.divide(inches, np.tile(size, 2))))

    panels, bars = [], []
    for row, col in (divmod(place, n_cols) for place in range(count)):
        left, bottom = pitch * (col, n_rows - 1 - row) + (0.1 + (slot - width) / 2, 0.12)
        panels.append(add(left, bottom, width, bar_height))
        bars.append(add(left + width + 0.06, bottom, 0.08, bar_height))
    return figure, panels, bars
