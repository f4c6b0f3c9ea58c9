"""Plain-language findings about a trained map."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from csom._data.columns import summarize
from csom._som import SOM, Data
from csom._training.settings import Settings
from csom._types import Floats
from csom.metrics._common import final_sigma, opened
from csom.metrics._trials import Trials

_DROWNING_RATIO = 10
_FEWEST_ORDERING_STEPS = 3
_FEWEST_ORDERING_ROWS = 300
_WORTHWHILE_VARIANCE = 0.1


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong with a map.

    Attributes
    ----------
    code : str
        "dominant-feature", "twisted", "sigma-too-small", "sigma-too-fast", "sigma-too-wide",
        "too-many-units" or "too-few-units".
    problem, advice : str
        What was seen, and what to do about it.
    """

    code: str
    problem: str
    advice: str

    def __str__(self) -> str:
        return f"{self.problem} {self.advice}"


class Diagnosis(tuple[Finding, ...]):
    """A tuple of `Finding` that prints as a report; empty, and false, if nothing is wrong."""

    @property
    def codes(self) -> list[str]:
        """The code of each finding."""
        return [finding.code for finding in self]

    def __repr__(self) -> str:
        items = (textwrap.fill(f"- {finding}", 100, subsequent_indent="  ") for finding in self)
        return "\n".join(items) or "No problems found."


def diagnose(som: SOM, X: Data) -> Diagnosis:
    """Look for the classic mistakes in training a map, and say how to mend them.

    Much real data cannot lie flat on any map, so no fixed threshold tells a fold from a fault.
    The map is judged against a few trial maps instead, trained on at most 5,000 rows of `X`.

    Parameters
    ----------
    som : SOM
        A fitted map, which is left as it is.
    X : array of shape (n_rows, n_features)
        Its training rows, or rows like them.

    Returns
    -------
    Diagnosis
        The findings. Print it, or test ``"twisted" in diagnosis.codes``.
    """
    fitted, n_threads = opened(som)
    table = fitted.table(X)
    deviations = fitted.space.scaled(summarize(table, n_threads).deviation)
    trials = Trials(som, table)
    labels = getattr(som, "labels_", None)
    hits = fitted.hits(table, n_threads) if labels is None else np.bincount(labels[labels >= 0])
    n_rows = max(int(hits.sum()), som.n_samples_seen_ if labels is None else 0)
    return Diagnosis(
        [
            *_dominant_feature(deviations, som),
            *_twist(trials),
            *_hasty_sigma(som, trials),
            *_wide_sigma(som),
            *_size(len(fitted.codebook), n_rows, int((hits > 0).sum()), trials),
        ]
    )


def _dominant_feature(deviations: Floats, som: SOM) -> Iterator[Finding]:
    varying = np.sort(deviations[deviations > 0])
    if len(varying) < 2:
        return
    share = 1 / ((varying / varying[-1]) ** 2).sum()
    ratio = varying[-1] / np.median(varying[:-1])
    if share > 0.5 and ratio >= _DROWNING_RATIO:
        space, column = som._fitted_map().space, int(deviations.argmax())
        may_scale = som.scale is None and space.metric != "cosine"
        cure = "Pass scale='standard'" if may_scale else "Clip its outliers, or rescale it"
        label = repr(space.names[column]) if space.names else column
        yield Finding(
            "dominant-feature",
            f"Column {label} holds {share:.1%} of the variance and spreads "
            f"{ratio:,.0f} times as widely as a typical column, so the rest hardly count.",
            f"{cure}, unless it really matters that much more.",
        )


def _twist(trials: Trials) -> Iterator[Finding]:
    if trials.is_twisted:
        yield Finding(
            "twisted",
            "The map is twisted or folded: distances on its grid follow those between its "
            f"prototypes with a correlation of {trials.own.order:.2f}, where a trial map on the "
            f"same grid reaches {trials.best.order:.2f}.",
            "Train again with init='pca' and the default sigma, or keep the best of n_init=5.",
        )


def _hasty_sigma(som: SOM, trials: Trials) -> Iterator[Finding]:
    history, wide = som.history_, som.topology_.default_sigma
    if not len(history["sigma"]):
        return
    schedule = Settings(som).sigma_schedule(som.topology_)
    start, end = float(schedule(0.0)), final_sigma(som)
    midway = math.sqrt(min(start, wide) * end)
    if som.algorithm == "online":
        share = np.mean(schedule(np.linspace(0, 1, 1000)) >= midway)
        spent = round(share * history["rows_seen"][-1])
        needed, unit = _FEWEST_ORDERING_ROWS, "row(s)"
    else:
        spent = int((history["sigma"] >= midway).sum())
        needed, unit = _FEWEST_ORDERING_STEPS, "step(s)"

    if start < wide / 4:
        finding = Finding(
            "sigma-too-small",
            f"Sigma started at {start:.3g}, too narrow to order a map {2 * wide:.0f} steps wide: "
            "distant parts of it settled independently.",
            f"Leave sigma at its default, or start it near {wide:.3g}.",
        )
    elif spent < needed and start > 2 * end:
        finding = Finding(
            "sigma-too-fast",
            f"Sigma shrank too fast: it was below {midway:.2g} after {spent} {unit}, before the "
            "map had time to unfold.",
            "Raise epochs, or leave epochs and decay at their defaults.",
        )
    else:
        return
    # A start that is already in order may need no ordering phase, so there it takes evidence.
    if (isinstance(som.init, str) and som.init != "pca") or trials.is_disordered:
        yield finding


def _wide_sigma(som: SOM) -> Iterator[Finding]:
    end = final_sigma(som)
    if len(som.history_["sigma"]) and end > max(2.0, som.topology_.default_sigma / 3):
        yield Finding(
            "sigma-too-wide",
            f"Sigma was still {end:.3g} when training ended, so the prototypes huddle in the "
            "middle of the data.",
            f"A single number holds sigma constant. Let it shrink, as in sigma=({end:.3g}, 0.6).",
        )


def _size(n_units: int, n_rows: int, n_used: int, trials: Trials) -> Iterator[Finding]:
    usual = round(5 * math.sqrt(n_rows))
    if n_units > 2 * usual and (n_units > n_rows or n_used < n_units / 2):
        yield Finding(
            "too-many-units",
            f"The map has {n_units:,} units for {n_rows:,} rows, and {1 - n_used / n_units:.0%} of "
            "them win no row, so it memorizes rows rather than summarizing them.",
            f"Unless you want that, as for a detailed U-matrix, use about {usual:,} units.",
        )
    elif (gain := trials.gain_from_more_units()) and gain.larger > gain.own + _WORTHWHILE_VARIANCE:
        yield Finding(
            "too-few-units",
            f"The map is too small: {n_units:,} unit(s) explain {max(gain.own, 0):.0%} of the "
            f"variance, where {gain.n_units:,} explain {gain.larger:.0%} on held-out rows.",
            "Use a larger shape, or leave shape out.",
        )
