"""What `csom.analysis` does with a trained map."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from sklearn.cluster import AgglomerativeClustering

import csom
from benchmarks.calls import Call, plain
from benchmarks.calls.measures import edges, graph

N_CLASSES = 5
ALARM_RATE = 0.05
MOST_FILLED_VALUES = 300_000
TIED = {"tolerance": 0.02, "hangs_on_ties": True}


def summaries(som: csom.SOM, twin: plain.PlainMap, X: Any) -> Iterator[Call]:
    labels, n_units = np.arange(len(X)) % N_CLASSES, len(twin.codebook)

    def means(groups: np.ndarray, errors: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        sums, counts = twin.sums(groups, np.hstack([errors, np.asarray(X)]))
        table = pd.DataFrame(sums / np.where(counts, counts, np.nan)[:, None])
        return table.rename(columns={0: "error"}), counts

    def by_unit() -> pd.DataFrame:
        units, errors = twin.match(X, 1)
        table, hits = means(units[:, 0], errors)
        return table.assign(hits=hits, u_matrix=twin.u_matrix())

    def by_group() -> pd.DataFrame:
        (units, errors), (names, codes) = twin.match(X, 1), np.unique(labels, return_inverse=True)
        hits = np.bincount(codes * n_units + units[:, 0], minlength=len(names) * n_units)
        hits, (table, rows) = hits.reshape(len(names), -1), means(codes, errors)
        more = {"units": (hits > 0).sum(axis=1), "top_unit": hits.argmax(axis=1)}
        return table[: len(names)].assign(group=names, rows=rows[: len(names)], **more)

    yield Call(
        "unit_summary",
        partial(csom.unit_summary, som, X, library="pandas"),
        by_unit,
        lambda table: (table["error"] * table["hits"]).sum() / len(X),
    )
    ours = partial(csom.group_summary, som, X, labels, library="pandas")
    yield Call("group_summary", ours, by_group, lambda table: table["error"])


def models(som: csom.SOM, twin: plain.PlainMap, X: Any) -> Iterator[Call]:
    target = np.asarray(X, float)[:, 0].copy()
    labels = np.searchsorted(np.quantile(target, np.arange(1, N_CLASSES) / N_CLASSES), target)
    regressor, classifier = csom.SOMRegressor(som), csom.SOMClassifier(som).fit(X, labels)

    def classify() -> np.ndarray:
        (classes, codes), (units, weights) = np.unique(labels, return_inverse=True), votes(twin, X)
        cells, size = units * len(classes) + codes[:, None], len(twin.codebook) * len(classes)
        own = np.bincount(cells[:, 0], minlength=size).reshape(-1, len(classes))
        weak = np.bincount(cells[:, 1:].ravel(), weights.ravel(), size).reshape(own.shape)
        totals = own + weak * 3 / np.maximum(weak.sum(axis=1, keepdims=True), 3)
        return classes[totals.argmax(axis=1)][twin.predict(X)]

    def regress() -> np.ndarray:
        (units, weights), pairs = votes(twin, X), np.column_stack([target, np.ones(len(X))])
        own = twin.sums(units[:, 0], pairs)[0]
        weak = twin.sums(units[:, 1:].ravel(), (weights[..., None] * pairs[:, None]).reshape(-1, 2))
        totals = own + weak[0] * 3 / np.maximum(weak[0][:, 1:], 3)
        return (totals[:, 0] / np.maximum(totals[:, 1], 1e-300))[twin.predict(X)]

    yield Call(
        "SOMRegressor fit, predict",
        lambda: regressor.fit(X, target).predict(X),
        regress,
        np.std,
        **TIED,
    )
    yield Call(
        "SOMClassifier fit, predict",
        lambda: classifier.fit(X, labels).predict(X),
        classify,
        lambda found: np.mean(found == labels),
        **TIED,
    )
    yield Call(
        "predict_proba",
        partial(classifier.predict_proba, X),
        lambda: classifier.unit_probabilities_[twin.predict(X)],
        partial(np.mean, axis=0),
        **TIED,
    )


def votes(twin: plain.PlainMap, X: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's four best units, and the weights that csom gives the runners-up."""
    units, distances = twin.match(X, 4)
    return units, ((distances[:, :1] + 1e-300) / (distances[:, 1:] + 1e-300)) ** 8


def monitors(som: csom.SOM, twin: plain.PlainMap, X: Any) -> Iterator[Call]:
    old, new, n_units = X[: len(X) // 2], X[len(X) // 2 :], len(twin.codebook)
    warnings.filterwarnings("ignore", "Only .* rows calibrate")
    detector = csom.AnomalyDetector(som, ALARM_RATE).fit(old)

    def calibrate() -> float:
        units, errors = (found[:, 0] for found in twin.match(old, 1))
        totals = np.bincount(units, errors, n_units) + 10 * (errors.mean() or 1)
        counts = np.bincount(units, minlength=n_units) + 10
        scores = errors * (counts[units] - 1) / (totals[units] - errors)
        return np.quantile(scores, 1 - ALARM_RATE, method="weibull")

    def score() -> tuple[np.ndarray, np.ndarray]:
        units, errors = (found[:, 0] for found in twin.match(new, 1))
        return units, errors / detector.scales_[units]

    def explain() -> pd.DataFrame:
        units, scores = score()
        row = np.flatnonzero(scores > detector.threshold_)
        values, expected = np.asarray(new)[row], twin.codebook[units[row]]
        squares = (values - expected) ** 2
        cell = np.arange(len(row)), squares.argmax(axis=1)
        found = {"row": row, "unit": units[row], "score": scores[row], "feature": cell[1]}
        more = {"value": values[cell], "expected": expected[cell]}
        return pd.DataFrame(found | more | {"share": squares[cell] / squares.sum(axis=1)})

    def drift() -> np.ndarray:
        """Test the hits by chi-squared, and the error and each feature by Welch's t."""
        hits, means, variances = [], [], []
        for rows in (old, new):
            units, errors = twin.match(rows, 1)
            values = np.hstack([errors, np.asarray(rows)])
            hits.append(np.bincount(units[:, 0], minlength=n_units))
            means.append(values.mean(axis=0))
            variances.append(values.var(axis=0, ddof=1) / len(rows))
        counts = np.array(hits)[:, sum(hits) > 0]
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(X)
        hits_p = special.chdtrc(counts.shape[1] - 1, ((counts - expected) ** 2 / expected).sum())
        t = np.abs(means[1] - means[0]) / np.sqrt(sum(variances) + 1e-300)
        return np.r_[means[0][0], means[1][0], hits_p, 2 * special.stdtr(len(X) - 2, -t)]

    yield Call("AnomalyDetector.fit", lambda: detector.fit(old).threshold_, calibrate, **TIED)
    yield Call(
        "AnomalyDetector.predict",
        partial(detector.predict, new),
        lambda: np.where(score()[1] > detector.threshold_, -1, 1),
        np.mean,
        **TIED,
    )
    ours = partial(detector.explain, new, 1, library="pandas")
    yield Call("AnomalyDetector.explain", ours, explain, lambda t: t["share"].sum(), **TIED)
    yield Call("drift", lambda: csom.drift(som, old, new).errors, drift, lambda found: found[:2])


def gaps(som: csom.SOM, twin: plain.PlainMap, X: Any) -> Iterator[Call]:
    rows = np.array(X[: MOST_FILLED_VALUES // X.shape[1]], float)
    rows[:, 1:][np.random.default_rng(0).random(rows[:, 1:].shape) < 0.1] = np.nan

    def impute() -> np.ndarray:
        is_gap, squares = np.isnan(rows), twin.minus_twice**2 / 4
        known, size = np.where(is_gap, 0, rows), max(256, plain.CHUNK_SCORES // len(twin.codebook))
        units = [
            (known[i : i + size] @ twin.minus_twice + ~is_gap[i : i + size] @ squares).argmin(1)
            for i in range(0, len(rows), size)
        ]
        return np.where(is_gap, twin.codebook[np.concatenate(units)], rows)

    ours = partial(csom.impute, som, rows, adjust=False)
    yield Call("impute, adjust=False", ours, impute, partial(np.mean, axis=0), **TIED)


def prototypes(som: csom.SOM, twin: plain.PlainMap, X: Any) -> Iterator[Call]:
    grid, links = twin.codebook.reshape(*twin.shape, -1), edges(twin.shape)
    flipped = csom.SOM.from_codebook(grid[::-1, ::-1].reshape(twin.codebook.shape), twin.shape)
    ward = AgglomerativeClustering(3, connectivity=graph(links, np.ones(len(links))))

    def align() -> np.ndarray:
        moving = flipped.codebook_.reshape(grid.shape)
        starts = [moving, moving.swapaxes(0, 1)] if len(set(twin.shape)) == 1 else [moving]
        turns = [start[::i, ::j] for start in starts for i in (1, -1) for j in (1, -1)]
        return min(turns, key=lambda turn: ((turn - grid) ** 2).sum()).reshape(twin.codebook.shape)

    def diff() -> pd.DataFrame:
        changes = flipped.codebook_ - twin.codebook
        return pd.DataFrame(changes).assign(distance=np.linalg.norm(changes, axis=1))

    yield Call("align", lambda: csom.align(flipped, som).codebook_, align)
    ours = partial(csom.diff, flipped, som, library="pandas")
    yield Call("diff", ours, diff, lambda table: table["distance"])
    yield Call(
        "cluster, n_clusters=3",
        lambda: csom.cluster(som, n_clusters=3).unit_labels,
        partial(ward.fit_predict, twin.codebook),
        lambda labels: np.sort(np.bincount(labels)),
        hangs_on_ties=True,
    )


def analyses(som: csom.SOM, twin: plain.PlainMap, X: Any) -> Iterator[Call]:
    for group in (summaries, models, monitors, gaps, prototypes):
        yield from group(som, twin, X)
