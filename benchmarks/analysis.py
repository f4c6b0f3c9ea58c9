"""The figures of docs/analysis.md: ``python -m benchmarks.analysis [SECTION ...]``.

The clusters and imputation sections read the folder that CSOM_TEST_DATA names.
"""

import argparse
import json
import os
import tempfile
import timeit
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.impute import KNNImputer
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import train_test_split

import csom
from benchmarks import datasets, machine
from benchmarks.environments import Unavailable, python_with
from benchmarks.runner import run_python
from benchmarks.tables import Cell, Table, number
from benchmarks.workloads import MIXTURES

SEEDS = range(5)


def outside_data(name: str) -> np.ndarray:
    path = Path(os.environ.get("CSOM_TEST_DATA", "absent"), name)
    if not path.exists():
        raise Unavailable(f"set CSOM_TEST_DATA to a folder that holds {name}")
    return np.genfromtxt(path, delimiter=",", skip_header=1)


def percent(value: float, decimals: int = 1) -> Cell:
    return Cell(f"{value:.{decimals}%}", value)


def clusters(options: argparse.Namespace) -> Table:
    table = Table("Median adjusted Rand index, and the clusters found with each of 5 seeds")
    for name in ("hepta", "chainlink", "atom", "golfball"):
        data = outside_data(f"fcps_{name}.csv")
        X, truth = data[:, :-1], data[:, -1]
        for column, shape in (("automatic shape", None), ("30x30", (30, 30))):
            found = [csom.cluster(csom.SOM(shape, random_state=s).fit(X), X) for s in SEEDS]
            index = np.median([adjusted_rand_score(truth, f.predict(X)) for f in found])
            counts = " ".join(str(f.n_clusters) for f in found)
            table.put(name, column, Cell(f"{index:.3f} ({counts})"))
    return table


def digits(options: argparse.Namespace) -> Table:
    table = Table("Accuracy on a held-out quarter of the digits at 20x20, over 5 splits")
    X, y = load_digits(return_X_y=True)
    splits = [train_test_split(X, y, stratify=y, random_state=seed) for seed in SEEDS]
    for name, weight, step in (
        ("default", 0, 1),
        ("target_weight=0.5", 0.5, 1),
        ("10% labelled", 0, 10),
    ):
        model = csom.SOMClassifier((20, 20), target_weight=weight, unlabeled=-1)
        scores = [
            model.fit(seen, np.where(np.arange(len(seen)) % step, -1, labels)).score(unseen, truth)
            for seen, unseen, labels, truth in splits
        ]
        table.put(name, "mean", percent(np.mean(scores)))
        table.put(name, "worst", percent(min(scores)))
    return table


def fashion(options: argparse.Namespace) -> Table:
    n_new = min(options.rows, 10_000)
    table = Table(
        f"Fashion-MNIST at 20x20: train on {options.rows:,} rows, classify {n_new:,} more"
    )
    X, y = datasets.fashion_mnist(None, 60_000, 784), datasets.fashion_labels()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "split.npz")
        np.savez(path, X=X[: options.rows], y=y[: options.rows], new=X[-n_new:], truth=y[-n_new:])
        for name in ("csom", "csom-shaped", *options.peers):
            python = python_with(None if name.startswith("csom") else name)
            script = (
                "-m",
                "benchmarks.classifiers",
                name,
                str(path),
                str(options.steps or options.rows),
            )
            accuracy, seconds = json.loads(run_python(python, *script))
            table.put(name, "accuracy", percent(accuracy))
            table.put(name, "seconds", number(seconds))
    return table


def populations() -> Iterator[tuple[str, np.ndarray, csom.SOM]]:
    rng, scaled = np.random.default_rng(0), csom.SOM(scale="standard")
    yield "mixture, 40,000 x 16", datasets.mixture(rng, 40_000, 16), csom.SOM()
    yield "log-normal, 20,000 x 5", rng.lognormal(size=(20_000, 5)), scaled
    yield "photo pixels, 40,000 x 3", datasets.photo_pixels(rng, 40_000, 3), csom.SOM()
    yield "digits, 1,797 x 64", load_digits().data, csom.SOM()
    yield "breast cancer, 569 x 30", load_breast_cancer().data, scaled


def alarms(options: argparse.Namespace) -> Table:
    table = Table(
        "False alarms on a fresh half, over the rate asked for: mean (range) of 10 splits"
    )
    warnings.filterwarnings("ignore", "Only .* rows calibrate")
    for name, X, som in populations():
        for rate in (0.05, 0.01):
            halves = (train_test_split(X, test_size=0.5, random_state=seed) for seed in range(10))
            detector = csom.AnomalyDetector(som, rate)
            ratios = [np.mean(detector.fit(a).predict(b) == -1) / rate for a, b in halves]
            text = f"{np.mean(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})"
            table.put(name, f"{rate:.0%}", Cell(text))
    return table


def drift(options: argparse.Namespace) -> Table:
    table = Table("Drift reports in 20 random halvings, with the map trained on the first half")
    for name, X, som in populations():
        counts = np.zeros(3, int)
        for seed in range(20):
            old, new = train_test_split(X, test_size=0.5, random_state=seed)
            counts[0] += csom.drift(som.fit(old), old, new).drifted
            feature = np.random.default_rng(seed).choice(np.flatnonzero(old.std(axis=0)))
            new[:, feature] += 0.5 * old[:, feature].std()
            report = csom.drift(som, old, new)
            counts[1:] += report.drifted, report.moved_features[:1] == [f"x{feature}"]
        for column, count in zip(
            ("unchanged", "half-sigma shift", "feature named"), counts, strict=True
        ):
            table.put(name, column, Cell(str(count)))
    return table


def imputation(options: argparse.Namespace) -> Table:
    table = Table("RMSE below that of column means, with 10% of the yeast values hidden 5 times")
    X = outside_data("kohonen_yeast.csv")[:, :-1]
    gains: dict[str, list[float]] = {}
    for seed in SEEDS:
        hidden = (np.random.default_rng(seed).random(X.shape) < 0.1) & ~np.isnan(X)
        gappy = np.where(hidden, np.nan, X)
        som = csom.SOM(missing="mask", random_state=seed).fit(gappy)
        fills = {
            "csom.impute": csom.impute(som, gappy),
            "adjust=False": csom.impute(som, gappy, adjust=False),
            "KNNImputer": KNNImputer().fit_transform(gappy),
            "KNNImputer, 10 by distance": KNNImputer(
                n_neighbors=10, weights="distance"
            ).fit_transform(gappy),
        }
        baseline = np.linalg.norm((np.nanmean(gappy, axis=0) - X)[hidden])
        for name, filled in fills.items():
            gains.setdefault(name, []).append(1 - np.linalg.norm((filled - X)[hidden]) / baseline)
    for name, values in gains.items():
        table.put(name, "mean", percent(np.mean(values)))
        table.put(name, "worst", percent(min(values)))
    return table


def speed(options: argparse.Namespace) -> Table:
    table = Table("Time of each per-row call on 1M rows, over that of match on the same rows")
    for workload in (w for w in MIXTURES if w.name in options.workloads):
        rng = np.random.default_rng(0)
        X, seen = np.split(workload.source(rng, 1_050_000, workload.features), [1_000_000])
        som = csom.SOM(workload.shape).fit(seen[:25_000])
        classifier = csom.SOMClassifier(som).fit(seen, som.predict(seen) % 10)
        detector = csom.AnomalyDetector(som).fit(seen[25_000:])
        calls = {
            "Clusters.predict": csom.cluster(som, seen).predict,
            "SOMClassifier.predict": classifier.predict,
            "predict_proba, 10 classes": classifier.predict_proba,
            "SOMRegressor.predict": csom.SOMRegressor(som).fit(seen, seen[:, 0]).predict,
            "AnomalyDetector.predict": detector.predict,
            "score_samples": detector.score_samples,
            "explain": detector.explain,
        }
        column = f"{workload.features} features, {workload.shape[0]}x{workload.shape[1]}"
        race(table, column, "match", som, calls, X)
        X[rng.random(X.shape, np.float32) < 0.1] = np.nan
        som = csom.SOM.from_codebook(som.codebook_, workload.shape, missing="mask")
        race(table, column, "match, 10% gaps", som, {"impute": partial(csom.impute, som)}, X)
    return table


def race(table: Table, column: str, name: str, som: csom.SOM, calls: dict, X: np.ndarray) -> None:
    """Take turns, so that a busy moment does not fall on one call alone."""
    runs = [partial(call, X) for call in (som.match, *calls.values())]
    base, *times = np.min([[timeit.timeit(run, number=1) for run in runs] for _ in range(5)], 0)
    table.put(name, column, number(1000 * base, " ms"))
    for row, seconds in zip(calls, times, strict=True):
        table.put(row, column, Cell(f"{seconds / base:.2f}x"))


SECTIONS = {f.__name__: f for f in (clusters, digits, fashion, alarms, drift, imputation, speed)}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.analysis", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", help=f"from: {', '.join(SECTIONS)} (default: all)")
    add("--rows", type=int, default=10_000, help="Fashion-MNIST training rows, at most 50,000")
    add("--steps", type=int, help="the peers' online steps (default: one for each row)")
    add("--peers", nargs="*", choices=("minisom", "susi"), default=("minisom", "susi"))
    add("--workloads", default="ABE", help="letters of the mixtures to time (default: ABE)")
    options = parser.parse_args()
    if unknown := set(options.sections) - SECTIONS.keys():
        parser.error(f"{unknown.pop()!r} is not one of {', '.join(SECTIONS)}")
    if not 0 < options.rows <= 50_000:
        parser.error("--rows must leave the last 10,000 of the 60,000 for the test")
    print(machine.describe(), end="\n\n")
    for name in options.sections or SECTIONS:
        try:
            print(SECTIONS[name](options).markdown(), flush=True)
        except Unavailable as error:
            print(f"Not run: {name}: {error}\n")


if __name__ == "__main__":
    main()
