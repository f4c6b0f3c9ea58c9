"""The map as a net of prototypes in the space of the data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from csom._data.sampling import fixed_sample
from csom._data.table import Table, dense
from csom._map import Map
from csom._som import SOM
from csom._training.components import principal_components
from csom._types import Floats
from csom.metrics._common import opened
from csom.plot import _canvas, _inputs
from csom.plot._crossings import Crossings
from csom.topology import Topology

_MOST_ROWS = 5000
_MOST_DOTTED_UNITS = 900
_AXIS_POINTS = 36  # the height of an x axis's ticks and label


def mesh(
    som: SOM,
    X: Any = None,
    *,
    features: Sequence[int | str] | None = None,
    crossings: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the prototypes, joined along the grid's edges, over the rows.

    More than two features are shown on the plane of their two main components. There, edges that
    cross may still pass each other in the dimensions left out.

    Parameters
    ----------
    som : SOM
    X : data, as for `SOM.predict`, optional
        At most 5,000 evenly spread rows are drawn: those with gaps are left out, and under the
        cosine metric they are scaled to length 1.
    features : pair of names or column numbers, optional
        Show these two features instead of the components.
    crossings : bool, default True
        Mark the edges that cross another. On two features they show a twist.
    ax : Axes, optional
    """
    fitted, _ = opened(som)
    plane = Plane(fitted, X, features)
    ax = _canvas.new_figure(5.6, 5.2).add_subplot() if ax is None else _canvas.checked_axes(ax)
    plane.draw(ax)
    net = Net(ax, fitted.topology, crossings)
    points = plane.project(fitted.codebook)
    n_crossing = net.move(points)
    ax.update_datalim(points)
    ax.autoscale_view()
    if n_crossing:
        where = " in this view" if fitted.space.n_features > 2 else ""
        _canvas.add_legend(ax, [net.twists], [f"{n_crossing:,} edges cross{where}"], _AXIS_POINTS)
    return ax


class Plane:
    """Two axes through the data, and a sample of the rows on them."""

    def __init__(self, fitted: Map, X: Any, features: Sequence[int | str] | None = None) -> None:
        self._space, names = fitted.space, _inputs.feature_names(fitted)
        rows = np.empty((0, len(names))) if X is None else _dense_sample(fitted, X)
        self._columns = None if features is None else _inputs.feature_indices(features, names)
        if len(self._columns or names) < 2 or len(self._columns or ()) > 2:
            raise ValueError(
                f"A mesh is drawn on two features, not {len(self._columns or names)}. "
                "For others, use csom.plot.components."
            )
        if self._columns is None and len(names) == 2:
            self._columns = [0, 1]
        if self._columns is None:
            rows = rows[np.isfinite(rows).all(axis=1)]
            self._titles = self._find_components(rows if len(rows) > 2 else fitted.codebook)
        else:
            self._titles = [names[column] for column in self._columns]
        self.rows = self.project(rows)

    def project(self, rows: np.ndarray) -> Floats:
        if self._columns is not None:
            return rows[:, self._columns].astype(np.float64)
        return self._space.scaled(rows - self._mean) @ self._axes.T

    def draw(self, ax: Axes) -> None:
        """Add the rows and the names of the axes."""
        draw_cloud(ax, self.rows)
        ax.set_xlabel(self._titles[0], **_canvas.LITERAL)
        ax.set_ylabel(self._titles[1], **_canvas.LITERAL)
        if self._columns is None or self._space.factors is None:  # both axes in the same unit
            ax.set_aspect("equal", adjustable="datalim")

    def _find_components(self, rows: np.ndarray) -> list[str]:
        found = principal_components(Table(rows), self._space, 0)
        self._mean, self._axes = found.mean, found.axes[:2]
        total = self._space.scaled(rows - found.mean).var(axis=0).sum() or 1.0
        shares = self.project(rows).var(axis=0) / total
        return [f"component {i + 1} ({share:.0%} of variance)" for i, share in enumerate(shares)]


class Net:
    """The lines of a mesh, which can be moved. Each kind is one artist, for speed."""

    def __init__(self, ax: Axes, topology: Topology, crossings: bool = True) -> None:
        self._edges = topology.edges
        self._crossings = Crossings(topology) if crossings else None
        width = float(np.clip(14 / np.sqrt(topology.n_units), 0.4, 1.8))
        self.edges = Line2D([], [], color=_canvas.SECOND, lw=width, gid="edges")
        self.twists = Line2D([], [], color=_canvas.ACCENT, lw=1.4 * width, gid="crossings")
        self.knots = Line2D([], [], color="#003554", ls="", marker="o", ms=3 * width, mew=0)
        self.knots.set(gid="prototypes", visible=topology.n_units <= _MOST_DOTTED_UNITS)
        self.artists = [ax.add_line(line) for line in (self.edges, self.twists, self.knots)]

    def move(self, points: Floats) -> int:
        """Put the units at `points`, and return how many edges cross."""
        crosses = self._crossings(points) if self._crossings else np.zeros(len(self._edges), bool)
        broken = np.full((len(self._edges), 3, 2), np.nan)  # NaN lifts the pen between edges
        broken[:, :2] = points[self._edges]
        self.edges.set_data(broken[~crosses].reshape(-1, 2).T)
        self.twists.set_data(broken[crosses].reshape(-1, 2).T)
        self.knots.set_data(points.T)
        return int(crosses.sum())


def draw_cloud(ax: Axes, points: Floats) -> None:
    ax.plot(*points.T, ls="", marker="o", ms=2.5, mew=0, color="0.72", zorder=1, gid="rows")


def _dense_sample(fitted: Map, X: Any) -> Floats:
    rows = np.asarray(dense(fixed_sample(fitted.table(X), _MOST_ROWS)), dtype=np.float64)
    # A cosine map learns directions, so its prototypes lie among those and not among the rows.
    return fitted.space.directions(rows) if fitted.space.metric == "cosine" else rows
