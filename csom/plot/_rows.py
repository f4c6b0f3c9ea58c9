"""Rows of data, drawn on the units they match."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.colors import ListedColormap, Normalize, to_rgba
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike

from csom import _checks
from csom._som import SOM
from csom._types import Floats, Units
from csom.plot import _canvas, _inputs, _regions
from csom.plot._cells import Cells
from csom.plot._classes import MOST_CLASSES, N_HUES, Classes, classes_of

_MARKERS = "o^s"  # one for each round of hues
_UNLABELLED = "#202020"
_ARC_CORNERS = 24
_TIME = ListedColormap(colormaps["plasma"](np.linspace(0, 0.85, 256)), "time")  # no pale yellow


def samples(
    som: SOM,
    X: Any,
    y: ArrayLike | None = None,
    *,
    max_rows: int = 20_000,
    size: float | None = None,
    tiled: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Scatter rows inside their units, over the map in `ax` if there is one.

    A row's place within its cell is random, and means nothing.

    Parameters
    ----------
    som : SOM
    X : data, as for `SOM.predict`
    y : array of shape (n_rows,), optional
        Up to 30 classes of any type, or numbers to show on a colour bar.
    max_rows : int, default 20,000
        Of more rows than this, a random sample is drawn, and the title says so.
    size : float, optional
        The markers' area in square points. By default it suits the cells and the rows.
    tiled : bool, default False
        Repeat a torus or cylinder along the axes that wrap.
    ax : Axes, optional
    """
    _, cells = _inputs.map_and_cells(som, tiled)
    units, labels = _inputs.units_and_labels(som, X, y, "y")
    rng, n_rows = np.random.default_rng(0), len(units)
    # In random order, so that the last class of a sorted table does not cover the others.
    shown = rng.choice(n_rows, min(n_rows, _checks.count("max_rows", max_rows)), replace=False)
    units, labels = units[shown], labels[shown]
    classes = None if _is_quantity(labels) else _few_classes(labels)
    angles, reach = 2 * np.pi * rng.random(len(units)), 0.8 * np.sqrt(rng.random(len(units)))
    places = cells.centres[units] + _polar(reach * cells.radii[units], angles)

    ax = _canvas.overlay_axes(cells, ax)
    if size is None:
        crowd = max(len(units), 3 * len(cells.centres)) * len(cells.shifts)
        size = float(np.clip(18_000 / crowd, 1.5, 30))
    style = {"s": size, "edgecolors": "white", "linewidths": 0.3 * (size > 6), "gid": "samples"}
    if classes is None:
        dots = _scatter(ax, cells.repeated(places), c=cells.for_copies(labels), **style)
        _canvas.add_colorbar(ax, dots, cells, str(getattr(y, "name", None) or ""))
    else:
        _scatter_classes(ax, cells, places, classes, style, legend=y is not None)
    if len(units) < n_rows:
        ax.set_title(f"{len(units):,} of {n_rows:,} rows", loc="right", fontsize="small")
    return ax


def pies(som: SOM, X: Any, y: ArrayLike, *, tiled: bool = False, ax: Axes | None = None) -> Axes:
    """Draw a pie of each unit's classes, its area in proportion to the unit's labelled rows.

    Parameters
    ----------
    som, X, tiled, ax
        As for `samples`.
    y : array of shape (n_rows,)
        Up to 30 classes of any type. Rows with None or NaN are left out.
    """
    _, cells = _inputs.map_and_cells(som, tiled)
    units, labels = _inputs.units_and_labels(som, X, y, "y")
    classes = _few_classes(labels)
    counts = np.zeros((len(cells.centres), len(classes.names)))
    np.add.at(counts, (units[classes.codes >= 0], classes.codes[classes.codes >= 0]), 1)
    totals = counts.sum(axis=1)
    unit, code = np.nonzero(counts)
    slices = counts[unit, code, None] * np.linspace(-1, 0, _ARC_CORNERS)
    turns = (counts.cumsum(axis=1)[unit, code, None] + slices) / totals[unit, None]
    # One scale for all pies, so that areas compare where cells differ in size.
    radii = 0.95 * np.quantile(cells.radii, 0.25) * np.sqrt(totals[unit] / max(totals.max(), 1))
    arcs = _polar(radii[:, None], 2 * np.pi * turns - np.pi / 2)
    wedges = cells.centres[unit, None] + np.pad(arcs, ((0, 0), (1, 0), (0, 0)))

    ax = _canvas.overlay_axes(cells, ax)
    colours = classes.colours[cells.for_copies(code)]
    drawn = PolyCollection(list(cells.repeated(wedges)), facecolors=colours, lw=0, gid="pies")
    ax.add_collection(drawn, autolim=False)
    _regions.add_swatches(ax, classes)
    return ax


def trajectory(som: SOM, X: Any, *, cmap: Any = _TIME, ax: Axes | None = None) -> Axes:
    """Join the units of consecutive rows, coloured by row number, over the map in `ax` if any.

    On a wrapped map, a move across the seam leaves by one side and comes back by the other.

    Parameters
    ----------
    som : SOM
    X : data, as for `SOM.predict`
        Rows in order of time.
    cmap : str or Colormap, optional
    ax : Axes, optional
    """
    _, cells = _inputs.map_and_cells(som)
    units = np.asarray(som.predict(X))
    times = np.flatnonzero(units >= 0)
    if not len(times):
        raise ValueError("No row of X has an observed value, so there is no path to draw.")
    arrivals = times[np.diff(units[times], prepend=-1) != 0]
    lines, line_times = _moves(cells, units, arrivals)

    ax = _canvas.overlay_axes(cells, ax)
    scale: dict[str, Any] = {"cmap": cmap, "norm": Normalize(0, max(len(units) - 1, 1))}
    path = LineCollection(lines, array=line_times, linewidths=2, gid="trajectory", **scale)
    ax.add_collection(path, autolim=False)
    _scatter(ax, cells.centres[units[arrivals]], c=arrivals, s=14, zorder=3, **scale)
    ends = [
        Line2D(*cells.centres[[units[time]]].T, marker=marker, color="black", ls="", ms=9, zorder=4)
        for time, marker in ((times[0], "o"), (times[-1], "s"))
    ]
    for end in ends:
        end.set(fillstyle="none", path_effects=[withStroke(linewidth=3, foreground="white")])
        ax.add_line(end).set(clip_on=False, in_layout=False)
    bar = _canvas.add_colorbar(ax, path, cells, "row", ticks=_canvas.round_ticks(8, integer=True))
    if bar.orientation == "vertical":
        _canvas.add_legend(ax, ends, ["first row", "last row"])
    else:
        bar.set_label("row (circle: first, square: last)")
    return ax


def _moves(cells: Cells, units: Units, arrivals: Units) -> tuple[list[Floats], list[int]]:
    """Return a line for each pair of units moved between, and the last time it was taken."""
    last = {(units[left], units[reached]): reached for left, reached in pairwise(arrivals)}
    lines, times = [], []
    for (start, end), time in sorted(last.items(), key=lambda move: move[1]):
        route = cells.route(start, end)
        lines += route
        times += [time] * len(route)
    return lines, times


def _scatter(ax: Axes, places: Floats, **style: Any) -> PathCollection:
    return ax.scatter(places[:, 0], places[:, 1], **style)


def _polar(radii: Floats, angles: Floats) -> Floats:
    return np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=-1)


def _is_quantity(labels: np.ndarray) -> bool:
    if labels.dtype.kind not in "iuf":
        return False
    distinct = np.unique(labels[np.isfinite(labels)])
    return len(distinct) > MOST_CLASSES or bool((distinct != distinct.round()).any())


def _few_classes(labels: np.ndarray) -> Classes:
    classes = classes_of(labels)
    if len(classes.names) > MOST_CLASSES:
        raise ValueError(
            f"y has {len(classes.names)} classes, but only {MOST_CLASSES} can be told "
            "apart by colour. Merge the rare ones, or write them out with csom.plot.labels."
        )
    return classes


def _scatter_classes(
    ax: Axes,
    cells: Cells,
    places: Floats,
    classes: Classes,
    style: dict[str, Any],
    legend: bool,
) -> None:
    colours = np.vstack([classes.colours, to_rgba(_UNLABELLED)])
    rounds = np.maximum(classes.codes, 0) // N_HUES
    for turn in np.unique(rounds):
        rows = rounds == turn
        faces = colours[cells.for_copies(classes.codes[rows])]
        _scatter(ax, cells.repeated(places[rows]), c=faces, marker=_MARKERS[turn], **style)
    if legend:
        names = classes.names + ["no label"] * bool((classes.codes < 0).any())
        markers = [_MARKERS[code // N_HUES] for code in range(len(classes.names))] + ["o"]
        handles = [
            Line2D([], [], c=c, marker=m, ls="") for c, m in zip(colours, markers, strict=True)
        ]
        _canvas.add_legend(ax, handles[: len(names)], names)
