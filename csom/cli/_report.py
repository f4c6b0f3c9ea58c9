"""``csom report``."""

from __future__ import annotations

import warnings
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import pyplot as plt
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from csom import __version__, _checks, metrics, plot
from csom._som import SOM
from csom.analysis import Clusters, cluster
from csom.analysis._anomalies import feature_shares
from csom.analysis._frames import feature_names
from csom.cli import _columns
from csom.cli._console import Summary, counted, labelled
from csom.cli._html import Html, digits, joined, number, page, picture, table, tag
from csom.cli._info import describe_map
from csom.cli._inputs import open_data, open_model
from csom.cli._observations import MOST_SHOWN_COLUMNS, Observations, UnusualRow
from csom.cli._outputs import check_output, writing
from csom.cli._rows import Pass
from csom.cli._survey import survey
from csom.plot._classes import classes_of

_MOST_PLANES = 48
_PLANES_PER_PICTURE = 16
_MOST_PROFILED_FEATURES = 8
_MOST_LISTED_CLUSTERS = 30
_MOST_CATEGORIES = 12


def run(args: Namespace) -> Summary:
    check_output(args)
    top = _checks.count("--top", args.top)
    som, held = open_model(args)
    data = _columns.for_model(open_data(args.data, args), som, args)
    others = sorted(set(range(len(data.headings))).difference(data.selected))
    reasons = survey(data, others)
    text_columns = [c for c in others if reasons.get(c) in ("text", "true or false")]
    reading = Pass(data, args, som._fitted_map().space.masked)
    seen = Observations(som, reading, text_columns[:MOST_SHOWN_COLUMNS], top)
    is_given = isinstance(held, Clusters) and args.n_clusters is None
    clusters = held if is_given else cluster(som, seen.rows, args.n_clusters)

    report = _Report(som, reading, seen, clusters)
    left_out = {data.name(column): reasons.get(column, "not in the map") for column in others}
    matplotlib.use("agg")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables spell every name
        content = page(
            f"Map of {Path(data.label).name}",
            tag("p", f"{counted(reading.n_rows, 'row')} on a map of {describe_map(som)}."),
            report.quality(),
            report.diagnosis(),
            report.maps(),
            report.clusters(),
            report.planes(),
            report.unusual(),
            report.data(left_out),
            tag("p", f"Made by csom {__version__} from {Path(args.model).name}.", kind="note"),
        )
    with writing(args.output) as file:
        file.write(content)
    lines = {
        "Read": reading.describe(),
        "Clusters": clusters.n_clusters,
        "Diagnosis": ", ".join(report.facts["diagnosis"] or ()),
        "Wrote": args.output != "-" and args.output,
    }
    return Summary(reading.facts() | report.facts | {"output": args.output}, labelled(lines))


class _Report:
    """The sections of the page. Each adds what it found to `facts`."""

    def __init__(self, som: SOM, reading: Pass, seen: Observations, clusters: Clusters) -> None:
        self._som, self._reading, self._seen, self._clusters = som, reading, seen, clusters
        self._table, self._space = reading.table, som._fitted_map().space
        self._names = (
            list(self._table.names) if self._table.has_header else feature_names(self._space)
        )
        self._categories = {
            self._table.name(column): labels
            for column, labels in seen.labels.items()
            if 2 <= len(set(labels) - {None}) <= min(_MOST_CATEGORIES, len(labels) / 2)
        }
        self.facts: dict[str, Any] = {"clusters": clusters.n_clusters}

    def quality(self) -> Html:
        som, seen = self._som, self._seen
        has_variance = self._space.metric == "euclidean"
        explained = metrics.explained_variance(som, seen.rows) if has_variance else np.nan
        topographic, n_used = som.topographic_error(seen.rows), np.count_nonzero(seen.hits)
        self.facts |= {
            "quantization_error": seen.error,
            "topographic_error": topographic,
            "explained_variance": explained,
            "empty_units": len(seen.hits) - n_used,
        }
        scaled = ", after scaling" * (self._space.factors is not None)
        tiles = [
            ("Variance explained", f"{explained:.1%}", "kept when units stand for their rows"),
            ("Quantization error", f"{seen.error:.3g}", f"mean distance to a row's unit{scaled}"),
            ("Topographic error", f"{topographic:.1%}", "rows whose two best units do not touch"),
            ("Units in use", f"{n_used:,} of {len(seen.hits):,}", "those with at least one row"),
        ]
        tiles = tiles if has_variance else tiles[1:]
        boxes = (tag("div", a, tag("strong", b), tag("small", c)) for a, b, c in tiles)
        sampled = len(seen.rows) < seen.hits.sum() and (
            f"Counts, the quantization error and the unusual rows cover all rows. The rest is "
            f"from a random sample of {len(seen.rows):,}."
        )
        return _section("Quality", tag("div", *boxes, kind="tiles"), _note(sampled or ""))

    def diagnosis(self) -> Html:
        try:
            findings = metrics.diagnose(self._som, self._seen.rows)
        except ValueError as error:  # too few rows, or trial maps need a plug-in that is missing
            self.facts["diagnosis"] = None
            return _section("Diagnosis", tag("p", f"Not available. {error}"))
        self.facts["diagnosis"] = findings.codes
        if not findings:
            verdict = (
                "No problems found: no column drowns the others, the map is not twisted, and its "
                "size and neighbourhood suit the data."
            )
            return _section("Diagnosis", tag("p", verdict))
        items = (tag("li", tag("b", each.problem), " ", each.advice) for each in findings)
        return _section("Diagnosis", tag("ul", *items))

    def maps(self) -> Html:
        som, seen = self._som, self._seen
        hits = np.ma.masked_equal(seen.hits, 0)
        pictures = [
            self._map(plot.u_matrix, "U-matrix", "Dark ridges part light groups of similar units."),
            self._map(partial(plot.values, values=hits), "Hits", "Rows per unit; blank if none."),
        ]
        if self._clusters.n_clusters > 1:
            draw = partial(plot.clusters, clusters=self._clusters)
            pictures.append(self._map(draw, "Clusters", "See the table below."))
        for name, labels in list(self._categories.items())[:3]:
            caption = "Not used in training. A pie's size is the unit's number of rows."
            pictures.append(self._map(partial(plot.pies, X=seen.rows, y=labels), name, caption))
        rows, cols = som.topology_.shape
        guide = "Each cell is a unit, and similar rows land on nearby units."
        if rows > 1:
            guide += f" Unit 0 is at the top left, and unit = row × {cols} + col."  # noqa: RUF001
        return _section("The map", _note(guide), tag("div", *pictures, kind="pictures"))

    def clusters(self) -> Html:
        if self._clusters.n_clusters < 2:
            verdict = (
                "The rows form one group, with no gap or clear dip in their density. To divide "
                "them all the same, ask for a number, such as --n-clusters 4."
            )
            return _section("Clusters", tag("p", verdict))
        seen, unit_labels = self._seen, self._clusters.unit_labels
        groups, classes = unit_labels[seen.units], classes_of(unit_labels, unlabeled=-1)
        overall, spread = _means(seen.rows), np.sqrt(_means((seen.rows - _means(seen.rows)) ** 2))
        numbers = list(map(int, classes.names[:_MOST_LISTED_CLUSTERS]))
        means = np.array([_means(seen.rows[groups == group]) for group in numbers])
        shifts = np.nan_to_num((means - overall) / np.where(spread > 0, spread, np.inf))
        telling = np.argsort(-np.abs(shifts).max(axis=0), kind="stable")[:_MOST_PROFILED_FEATURES]
        telling.sort()
        lines: list[list[Any]] = []
        for place, group in enumerate(numbers):
            size = int(seen.hits[unit_labels == group].sum())
            colour = f"background:{to_hex(tuple(classes.colours[place]))}"
            lines.append(
                [
                    joined([tag("span", kind="swatch", style=colour), group]),
                    number(size),
                    number(f"{size / seen.hits.sum():.0%}"),
                    *(number(means[place, f], style=_tint(shifts[place, f])) for f in telling),
                    *(_commonest(labels[groups == group]) for labels in self._categories.values()),
                ]
            )
        totals = ["All", number(seen.hits.sum()), number(""), *map(number, overall[telling])]
        lines.append([*totals, *map(_commonest, self._categories.values())])
        headings = ["Cluster", "Rows", "Share", *(self._names[f] for f in telling)]
        guide = "Means, red above the overall mean and blue below it."
        if len(telling) < len(overall):
            guide += f" These are the {len(telling)} columns that differ most."
        if len(numbers) < self._clusters.n_clusters:
            guide += f" Only the first {len(numbers)} clusters are listed."
        guide += " Groups that overlap count as one; --n-clusters asks for a number."
        title = counted(self._clusters.n_clusters, "cluster")
        return _section(title, _note(guide), table([*headings, *self._categories], lines))

    def planes(self) -> Html:
        shown = range(min(len(self._names), _MOST_PLANES))
        images = []
        for first in shown[::_PLANES_PER_PICTURE]:
            features = shown[first : first + _PLANES_PER_PICTURE]
            figure = plot.components(self._som, features, names=self._names)
            images.append(picture(figure, "One map for each column, coloured by value", zoom=1.4))
            plt.close(figure)
        guide = "Each column across the map, in its own units. Columns that look alike go together."
        if len(shown) < len(self._names):
            guide += f" These are the first {len(shown)} of {len(self._names):,}."
        return _section("Component planes", _note(guide), *images)

    def unusual(self) -> Html:
        data, rows = self._table, self._seen.unusual
        self.facts["unusual_rows"] = [row.place + 1 for row in rows]
        lines = [
            [
                *map(number, (row.place + 1, f"{row.distance:.3g}", row.unit)),
                self._oddity(row),
                *row.cells,
            ]
            for row in rows
        ]
        guide = (
            f"The rows farthest from their units; the mean distance is {self._seen.error:.3g}. "
            "Row 1 is the first row of data."
        )
        headings = ["Row", "Distance", "Unit", "Differs most in", *map(data.name, self._seen.shown)]
        return _section("Most unusual rows", _note(guide), table(headings, lines))

    def data(self, left_out: dict[str, str]) -> Html:
        reading, rows = self._reading, self._seen.rows
        columns = np.fmin.reduce(rows), _means(rows), np.fmax.reduce(rows), reading.gaps
        lines = [
            [name, *map(number, row)] for name, *row in zip(self._names, *columns, strict=True)
        ]
        blank = f" {counted(reading.n_blank_rows, 'row')} had no values and got no unit."
        return _section(
            "Data",
            _note(f"Read as {self._table.describe()}." + blank * (reading.n_blank_rows > 0)),
            table(["Column", "Least", "Mean", "Greatest", "Gaps"], lines),
            _note(f"Left out: {_columns.explained(left_out)}." if left_out else ""),
        )

    def _map(self, draw: Callable[..., Any], title: str, caption: str) -> Html:
        width, height = np.ptp(self._som.topology_.positions, axis=0) + 1
        figure = Figure((5.4, np.clip(4.6 * height / width, 0.8, 4.6) + 0.6), layout="compressed")
        draw(self._som, ax=figure.add_subplot())
        text = tag("figcaption", tag("b", f"{title}. "), caption)
        return tag("figure", text, picture(figure, title))

    def _oddity(self, row: UnusualRow) -> Html:
        prototype = self._som.codebook_[row.unit]
        shares = np.nan_to_num(feature_shares(self._space, row.values[None], prototype[None])[0])
        if not shares.any():
            return Html()
        feature = int(shares.argmax())
        expected = tag("small", f" (unit: {digits(prototype[feature])})")
        return joined([f"{self._names[feature]} ", tag("b", digits(row.values[feature])), expected])


def _section(title: str, *content: Html) -> Html:
    return tag("section", tag("h2", title), *content)


def _note(text: str) -> Html:
    return tag("p", text, kind="note") if text else Html()


def _means(rows: np.ndarray) -> np.ndarray:
    """Return each column's mean, or NaN if it has no values."""
    return np.ma.masked_invalid(rows).mean(axis=0, dtype=np.float64).filled(np.nan)


def _tint(shift: float) -> str:
    """Colour a mean by how many standard deviations it is from the overall one."""
    colour = "213,94,0" if shift > 0 else "0,114,178"
    return f"background:rgba({colour},{0.25 * min(abs(shift), 2):.2f})"


def _commonest(labels: np.ndarray) -> Html:
    counts = Counter(label for label in labels if label is not None)
    shares = ((label, count / counts.total()) for label, count in counts.most_common(3))
    return joined(
        tag("div", f"{label:.40} {share:.0%}") for label, share in shares if share >= 0.05
    )
