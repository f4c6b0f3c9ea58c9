"""Charts of training and of comparisons."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from csom import _checks, metrics
from csom._som import SOM
from csom._training import neighborhoods
from csom.metrics._common import final_sigma, opened
from csom.plot import _canvas

_MOST_MARKED_STEPS = 60
_MEASURES = {
    "kaski_lagus": "Kaski-Lagus error\n(lower is better)",
    "quantization": "quantization error\n(lower is better)",
    "topographic": "topographic error\n(lower is better)",
    "trustworthiness": "trustworthiness\n(higher is better)",
}


def history(som: SOM, X: Any = None, *, ax: Any = None) -> Figure:
    """Draw the error, sigma and, for online training, the learning rate at each step.

    Parameters
    ----------
    som : SOM
    X : data, as for `SOM.predict`, optional
        The training rows. If given, a line marks `csom.metrics.kmeans_error`, which as many
        prototypes reach when freed from the grid.
    ax : sequence of Axes, optional
        Two, or three for online training.
    """
    opened(som)
    record = som.history_
    if not len(record["error"]):
        raise ValueError("This map was given its codebook, so it has no training history to draw.")
    curves = {"mean error": record["error"], "sigma (grid steps)": record["sigma"]}
    if np.isfinite(record["learning_rate"]).any():
        curves["learning rate"] = record["learning_rate"]
    floor = None if X is None else metrics.kmeans_error(som, X)
    if ax is None:
        figure = _canvas.new_figure(5.6, 1.6 + 1.3 * len(curves))
        ratios = [1.6, 1, 1][: len(curves)]
        panels = list(figure.subplots(len(curves), sharex=True, height_ratios=ratios))
        figure.align_ylabels()
    else:
        figure, panels = _canvas.given_panels(ax, len(curves))
    steps = np.arange(1, len(record["error"]) + 1)
    for panel, (name, curve) in zip(panels, curves.items(), strict=True):
        marker = "." if len(steps) <= _MOST_MARKED_STEPS else ""
        panel.plot(steps, curve, color=_canvas.SECOND, marker=marker)
        panel.update_datalim([(1, 0)])
        panel.set_ylabel(name)
        panel.xaxis.set_major_locator(_canvas.round_ticks(8, integer=True))
        _tidy(panel)
        if ax is not None or panel is panels[-1]:
            panel.set_xlabel("training step")
    if floor is not None:
        panels[0].axhline(floor, color=_canvas.ACCENT, ls="--", label=f"k-means: {floor:.3g}")
        panels[0].legend(frameon=False, fontsize="small")
    for panel in panels:
        panel.set_ylim(bottom=0)
    return figure


def neighborhood(
    som: SOM, sigma: float | Sequence[float] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the weight that a unit gets against its distance from the winner.

    Parameters
    ----------
    som : SOM
        It need not be fitted if `sigma` is given.
    sigma : float or list of float, optional
        By default, that of the first, the middle and the last step of training.
    ax : Axes, optional
    """
    if sigma is None or not isinstance(som, SOM):
        opened(som)
        used = som.history_["sigma"]
        sigma = [*used[:1], *used[len(used) // 2 :][:1], final_sigma(som)]
    sigmas = list(dict.fromkeys(_checks.number("sigma", each) for each in np.ravel(sigma)))
    weigh = neighborhoods.resolve(som.neighborhood)
    ax = _canvas.new_figure(5.6, 3.4).add_subplot() if ax is None else _canvas.checked_axes(ax)
    distances = np.linspace(0, max(3.0, 3 * max(sigmas, default=0)), 601)
    looks = zip(cycle(("-", "--", ":", "-.")), cycle((_canvas.SECOND, _canvas.ACCENT, "black")))
    for width, (dashes, colour) in zip(sigmas, looks, strict=False):
        ax.plot(distances, weigh(distances, width), dashes, c=colour, label=f"sigma {width:.3g}")
    ax.set(xlabel="distance from the winner (grid steps)", ylabel="weight", xlim=(0, distances[-1]))
    ax.legend(frameon=False)
    _tidy(ax)
    return ax


def comparison(
    result: metrics.Comparison, measures: Sequence[str] | str | None = None, *, ax: Any = None
) -> Figure:
    """Draw the result of `csom.compare`, the best on top: a dot per seed, a bar at the mean.

    Parameters
    ----------
    result : Comparison
    measures : list of str, optional
        Some of "kaski_lagus", "quantization", "topographic" and "trustworthiness"; by default all.
    ax : sequence of Axes, optional
        One for each measure. The result's notes are written only under a new figure.
    """
    if not isinstance(result, metrics.Comparison):
        raise TypeError(f"Pass the result of csom.compare, not {type(result).__name__}.")
    known, names = list(result.scores[result.best]), result.ranking
    asked = [measures] if isinstance(measures, str) else measures or known
    chosen = [_checks.choice("measures", measure, known) for measure in asked]
    if ax is None:
        width = 1.6 + 2.1 * len(chosen)
        notes = ["Dots are seeds, bars their mean.", *result.notes]
        lines = textwrap.wrap(" ".join(notes), int(14 * width))
        figure = _canvas.new_figure(width, 1.0 + 0.36 * len(names) + 0.16 * len(lines))
        panels = list(figure.subplots(1, len(chosen), sharey=True, squeeze=False)[0])
        figure.supxlabel("\n".join(lines), fontsize=8, **_canvas.LITERAL)
    else:
        figure, panels = _canvas.given_panels(ax, len(chosen))
    places = np.arange(len(names))
    for panel, measure in zip(panels, chosen, strict=True):
        scores = np.array([result.scores[name][measure] for name in names])
        levels = np.repeat(places, scores.shape[1])
        panel.plot(scores.ravel(), levels, "o", color=_canvas.SECOND, ms=5, mew=0, alpha=0.55)
        panel.plot(scores.mean(axis=1), places, "|", color="black", ms=15, mew=2)
        panel.set_yticks(places, names, **_canvas.LITERAL)
        panel.set_ylim(len(names) - 0.5, -0.5)
        panel.set_title(_MEASURES.get(measure, measure), fontsize="medium")
        panel.xaxis.set_major_locator(_canvas.round_ticks(4))
        panel.margins(x=0.1)
        _tidy(panel)
    return figure


def _tidy(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="0.92")
