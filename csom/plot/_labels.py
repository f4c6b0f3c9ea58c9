"""Names written on the map, moved apart whenever it is drawn."""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke
from matplotlib.text import Text
from numpy.typing import ArrayLike

from csom import _checks
from csom._som import SOM
from csom._types import Floats, Units
from csom.plot import _canvas, _inputs
from csom.plot._classes import Classes, classes_of

_NAMES_PER_UNIT = 4
_MOST_TEXTS = 3000  # more than a page can hold
_MOST_MOVED = 100  # in a greater crowd, the lines to moved labels could not be followed
_SMALLEST_FONT, _LARGEST_FONT = 6.0, 9.0
_MOVES = np.array(
    sorted(product(range(-4, 5), repeat=2), key=lambda m: m[0] ** 2 + m[1] ** 2), dtype=float
)


def labels(
    som: SOM,
    X: Any,
    labels: ArrayLike,
    *,
    per_unit: int | None = None,
    fontsize: float | None = None,
    tiled: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Write the rows' labels on their units, over the map in `ax` if there is one.

    Labels never overlap, at any figure size or zoom. One that must leave its unit is joined to it
    by a line; if some find no room, those of the units with the fewest rows are left out, and a
    note above the map counts them.

    Parameters
    ----------
    som : SOM
    X : data, as for `SOM.predict`
    labels : array of shape (n_rows,)
        Names or classes of any type. Rows with None or NaN are left out.
    per_unit : int, optional
        How many of a unit's labels to write, the commonest first; "+3" stands for three more.
        By default 4 if most rows have a label of their own, and otherwise only the commonest.
    fontsize : float, optional
        By default 6 to 9 points, to suit the cells.
    tiled : bool, default False
        Repeat a torus or cylinder along the axes that wrap.
    ax : Axes, optional
    """
    _, cells = _inputs.map_and_cells(som, tiled)
    units, array = _inputs.units_and_labels(som, X, labels, "labels")
    limit = None if per_unit is None else _checks.count("per_unit", per_unit)
    captions = _captions(units, classes_of(array), limit)
    ax = _canvas.overlay_axes(cells, ax)
    owners = np.array(list(captions), dtype=np.intp)
    ax.add_artist(
        Placer(
            ax,
            list(captions.values()) * len(cells.shifts),
            cells.repeated(cells.centres[owners]),
            float(np.median(cells.radii)),
            fontsize,
        )
    )
    return ax


def _captions(units: Units, classes: Classes, limit: int | None) -> dict[int, str]:
    """Return the text of each labelled unit, the unit with the most rows first."""
    is_known, n_names = classes.codes >= 0, len(classes.names)
    tells_rest = limit is not None or 2 * n_names > int(is_known.sum())
    limit = limit or (_NAMES_PER_UNIT if tells_rest else 1)
    keys, counts = np.unique(
        units[is_known] * n_names + classes.codes[is_known], return_counts=True
    )
    found: dict[int, list[str]] = {}
    for key in keys[np.argsort(-counts, kind="stable")].tolist():
        found.setdefault(key // n_names, []).append(classes.names[key % n_names])
    totals, captions = np.bincount(units[is_known]), {}
    for unit in sorted(found, key=lambda unit: -totals[unit]):
        rest = len(found[unit]) - limit
        captions[unit] = "\n".join(found[unit][:limit] + [f"+{rest}"] * (tells_rest and rest > 0))
    return captions


class Placer(Artist):
    """Places texts just before they are drawn, since only then is their size in cells known."""

    zorder = 4

    def __init__(
        self, ax: Axes, captions: list[str], homes: Floats, radius: float, fontsize: float | None
    ) -> None:
        super().__init__()
        self.set_in_layout(False)
        self._ax, self._homes, self._radius, self._fontsize = ax, homes, radius, fontsize
        halo = [withStroke(linewidth=2, foreground="white")]
        style = {"zorder": 6, "in_layout": False, "path_effects": halo, **_canvas.LITERAL}
        self._texts = [
            ax.text(x, y, caption, ha="center", va="center", color="black", gid="label", **style)
            for (x, y), caption in zip(homes[:_MOST_TEXTS], captions, strict=False)
        ]
        # The blank note keeps its line free in the layout, which is done before the placing.
        self._note = ax.text(1, 1, " ", ha="right", va="bottom", size=7, transform=ax.transAxes)
        self._note.set(gid="note", zorder=6)
        self._leaders = LineCollection([], colors="0.35", linewidths=0.6, zorder=5, gid="leaders")
        ax.add_collection(self._leaders, autolim=False)

    def draw(self, renderer: RendererBase) -> None:
        to_pixels, frame = self._ax.transData, self._ax.bbox
        per_point = self._ax.figure.dpi / 72
        radius = abs(np.diff(to_pixels.transform([(0, 0), (self._radius, 0)])[:, 0])[0]) / per_point
        fontsize = self._fontsize or float(np.clip(1.2 * radius, _SMALLEST_FONT, _LARGEST_FONT))
        homes = (to_pixels.transform(self._homes) - frame.min) / per_point
        is_taken = np.zeros(np.divide(frame.size, per_point).astype(int) + 1, dtype=bool)
        in_view = ((homes >= 0) & (homes < is_taken.shape)).all(axis=1)

        waiting = []
        for text, home, is_in_view in zip(self._texts, homes, in_view, strict=False):
            text.set(visible=bool(is_in_view), fontsize=fontsize)
            if is_in_view:
                size = np.divide(text.get_window_extent(renderer).size, per_point)
                waiting.append((text, home, size))
        n_missing, leaders = in_view.sum() - len(waiting), []

        def in_data(points: Floats) -> Floats:
            return to_pixels.inverted().transform(points * per_point + frame.min)

        # All that fit at home go first, so that a moved label never evicts another.
        for moves in (_MOVES[:1], _MOVES[1:]):
            homeless: list[tuple[Text, Floats, Floats]] = []
            for text, home, size in waiting:
                place = _claim(is_taken, home + moves * (size + 2) / (3, 2), size)
                if place is None:
                    homeless.append((text, home, size))
                    continue
                text.set_position(tuple(in_data(place)))
                nearest = np.clip(home, place - size / 2, place + size / 2)
                if np.hypot(*(nearest - home)) > 1:
                    leaders.append(in_data(np.array([home, nearest])))
            waiting = homeless
            if len(waiting) > _MOST_MOVED:
                break
        for text, _, _ in waiting:
            text.set_visible(False)
        n_missing += len(waiting)
        self._leaders.set_segments(leaders)
        self._note.set_text(
            f"no room for the labels of {n_missing:,} unit(s)" if n_missing else " "
        )
        self.stale = False


def _claim(is_taken: np.ndarray, places: Floats, size: Floats) -> Floats | None:
    """Mark and return the first place, pushed inside the frame, where a box of `size` is free."""
    room = np.array(is_taken.shape) - 1
    if (size > room).any():
        return None
    for place in np.clip(places, size / 2, room - size / 2):
        (left, bottom), (right, top) = np.floor(place - size / 2), np.ceil(place + size / 2)
        box = is_taken[int(left) : int(right), int(bottom) : int(top)]
        if not box.any():
            box[:] = True
            return place
    return None
