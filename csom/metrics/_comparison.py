"""The table that `compare` returns."""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from csom._types import Floats
from csom.topology import Topology

_RANKED_BY = "kaski_lagus"
# Adding the diagonals to a trained square map doubles its edges, and lowers its error by up to
# about this much although no prototype moves. docs/metrics.md has the measurements.
_EDGE_BIAS_PER_DOUBLING = 0.1
_SIMILAR_EDGES = 1.2


@dataclass
class Entry:
    """One topology in a comparison, with a score per measure and seed."""

    name: str
    topology: Topology
    params: dict[str, Any]
    scores: dict[str, list[float]] = field(default_factory=dict)

    def add(self, scores: dict[str, float]) -> None:
        for measure, score in scores.items():
            self.scores.setdefault(measure, []).append(score)

    @property
    def errors(self) -> Floats:
        return np.array(self.scores[_RANKED_BY])

    @property
    def edges_per_unit(self) -> float:
        return 2 * len(self.topology.edges) / self.topology.n_units


class Comparison:
    """Topologies ranked by their mean held-out Kaski-Lagus error, the best first.

    Attributes
    ----------
    ranking : list of str
    best : str
    params : dict
        For each name, the arguments with which its `SOM` was built.
    best_params : dict
        Those of the best: ``SOM(**result.best_params).fit(X)`` trains it on all rows.
    scores : dict
        ``scores[name][measure]`` has one value per seed. The measures are "kaski_lagus",
        "quantization", "topographic" and "trustworthiness" (on at most 500 rows).
    seeds : list of int
    notes : list of str
        Reasons to doubt the first place, if any.
    """

    def __init__(self, entries: list[Entry], seeds: list[int], n_held_out: int) -> None:
        self._entries = entries = sorted(entries, key=lambda entry: entry.errors.mean())
        self._n_held_out, self.seeds = n_held_out, seeds
        self.ranking = [entry.name for entry in entries]
        self.params = {entry.name: entry.params for entry in entries}
        self.best, self.best_params = entries[0].name, entries[0].params
        self.scores = {e.name: {m: np.array(s) for m, s in e.scores.items()} for e in entries}
        self.notes = _doubts(entries[0], entries[1:])

    def to_dict(self) -> dict[str, list[Any]]:
        """Return the table by column, as any data frame library takes it.

        Each measure has a column for its mean and one, ending in "_std", for its sample standard
        deviation over seeds. "wins" counts the seeds on which a topology came first.
        """
        entries = self._entries
        errors = np.array([entry.errors for entry in entries])
        columns: dict[str, list[Any]] = {
            "topology": list(self.ranking),
            "wins": (errors == errors.min(axis=0)).sum(axis=1).tolist(),
        }
        for measure in entries[0].scores:
            columns[measure] = [float(np.mean(entry.scores[measure])) for entry in entries]
            columns[f"{measure}_std"] = [_spread(entry.scores[measure]) for entry in entries]
        columns["edges_per_unit"] = [entry.edges_per_unit for entry in entries]
        columns["final_sigma"] = [entry.params["sigma"][1] for entry in entries]
        return columns

    def to_frame(self) -> Any:
        """Return `to_dict` as a pandas data frame, indexed by topology."""
        try:
            import pandas
        except ImportError:
            raise ImportError(
                "to_frame needs pandas: pip install pandas. to_dict gives the same columns."
            ) from None
        return pandas.DataFrame(self.to_dict()).set_index("topology")

    def __repr__(self) -> str:
        data = self.to_dict()
        columns = [["topology", *self.ranking], ["wins", *map(str, data["wins"])]]
        for measure in self.scores[self.best]:
            columns.append([measure, *_with_spread(data[measure], data[f"{measure}_std"])])
        columns.append(["edges", *(f"{edges:.1f}" for edges in data["edges_per_unit"])])
        columns.append(["sigma", *(f"{sigma:.2f}" for sigma in data["final_sigma"])])
        widths = [max(map(len, column)) for column in columns]
        lines = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
            for name, *cells in zip(*columns, strict=True)
        ]
        caption = (
            f"{self._entries[0].topology.n_units:,} units each, ranked by Kaski-Lagus error (lower "
            f"is better) on {self._n_held_out:,} held-out rows; {len(self.seeds)} seed(s)."
        )
        return "\n".join([*lines, *(textwrap.fill(text, 100) for text in (caption, *self.notes))])


def _spread(values: Any) -> float:
    return float(np.std(values, ddof=1)) if len(values) > 1 else math.nan


def _with_spread(means: list[float], spreads: list[float]) -> list[str]:
    """Format a column with one number of decimals, about four digits for its largest value."""
    magnitude = math.floor(math.log10(max(map(abs, means)) or 1))
    style = f".{max(3 - magnitude, 0)}f" if -4 < magnitude < 7 else ".2e"
    return [
        f"{mean:{style}}" + ("" if math.isnan(spread) else f" ± {spread:{style}}")
        for mean, spread in zip(means, spreads, strict=True)
    ]


def _doubts(best: Entry, others: list[Entry]) -> list[str]:
    if others and len(best.errors) == 1:
        return ["One seed cannot show whether the differences are chance."]
    by_chance, by_edges = [], []
    for other in others:
        # The splits are shared, so the differences per seed vary less than the errors do.
        gaps = other.errors - best.errors
        if gaps.mean() <= 2 * _spread(gaps) / math.sqrt(len(gaps)):
            by_chance.append(other.name)
        if best.edges_per_unit > _SIMILAR_EDGES * other.edges_per_unit > 0:
            doublings = math.log2(best.edges_per_unit / other.edges_per_unit)
            if gaps.mean() < _EDGE_BIAS_PER_DOUBLING * doublings * other.errors.mean():
                by_edges.append(other.name)
    reasons = (
        (by_chance, "is within two standard errors; more seeds may settle it"),
        (by_edges, "may come from its having more edges per unit, which shortens paths by itself"),
    )
    return [
        f"The lead of {best.name} over {', '.join(names)} {reason}."
        for names, reason in reasons
        if names
    ]
