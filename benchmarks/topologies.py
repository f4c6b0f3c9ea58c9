"""The figures of docs/topologies.md and docs/metrics.md: ``python -m benchmarks.topologies``."""

import argparse
import multiprocessing
import os
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import csom
from benchmarks import datasets, machine
from benchmarks.tables import Cell, Table, number
from benchmarks.workloads import MIXTURES, Workload
from csom import metrics
from tests import manifolds

MEASURES = [
    "distortion",
    "kaski_lagus_error",
    "trustworthiness",
    "neighborhood_preservation",
    "topographic_product",
    "explained_variance",
    "dead_units",
    "unit_errors",
    "kmeans_error",
]
BATCH = {"algorithm": "batch", "epochs": 10}
ONLINE = {"algorithm": "online", "epochs": 1}


def euclidean(a, b, shape):
    return np.sqrt(((a - b) ** 2).sum(axis=-1))


def warped(a, b, shape):
    """A distance that is no function of the offset, so that it takes the general route."""
    return euclidean(a**1.05, b**1.05, shape)


def race(X: np.ndarray, shape: tuple[int, int], topologies: list, params: dict, repeats: int):
    """Return each topology's best time and its codebook; turns alternate, to share the noise."""
    times, codebooks = np.full(len(topologies), np.inf), []
    for _ in range(repeats):
        codebooks.clear()
        for place, topology in enumerate(topologies):
            start = time.perf_counter()
            codebooks.append(csom.SOM(shape, topology, progress=False, **params).fit(X).codebook_)
            times[place] = min(times[place], time.perf_counter() - start)
    return times, codebooks


def in_fresh_process(function: Callable, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def lattices() -> Table:
    table = Table("Ten batch epochs, relative to the rectangular lattice")
    names = ["rectangular", "hexagonal", "toroidal", "toroidal-hexagonal"]
    for workload in MIXTURES:
        times, _ = race(workload.data(), workload.shape, names, BATCH, repeats=5)
        table.put(workload.name, names[0], number(times[0], " s"))
        for name, seconds in zip(names[1:], times[1:], strict=True):
            table.put(workload.name, name, number(seconds / times[0], "x"))
    return table


def functions() -> Table:
    table = Table("A Python function against the rectangular lattice")
    for workload in MIXTURES[1:3]:
        for params in (BATCH, ONLINE):
            topologies = ["rectangular", euclidean, warped]
            times, books = race(workload.data(), workload.shape, topologies, params, repeats=3)
            row = f"{workload.name}, {params['algorithm']}"
            table.put(row, "built-in", number(times[0], " s"))
            table.put(row, "same distance", number(times[1] / times[0], "x"))
            table.put(row, "codebook gap", number(float(np.abs(books[1] - books[0]).max())))
            table.put(row, "irregular distance", number(times[2] / times[0], "x"))
    return table


def _fit_large(function: Callable, params: dict) -> tuple[float, int]:
    X = datasets.mixture(np.random.default_rng(0), 20_000, 16)
    return race(X, (150, 150), [function], params, repeats=1)[0][0], machine.peak_memory() or 0


def large(function: Callable = euclidean, algorithms: tuple = (BATCH, ONLINE)) -> Table:
    table = Table(f"The function {function.__name__} on 150x150, 20,000 rows of 16 features")
    for params in algorithms:
        seconds, peak = in_fresh_process(_fit_large, function, params)
        table.put(params["algorithm"], "time", number(seconds, " s"))
        table.put(params["algorithm"], "peak of the process", number(peak / 1e6, " MB"))
    return table


def smoothing() -> Table:
    table = Table("One smoothing, in microseconds")
    for shape, width in (((8, 8), 5), ((30, 30), 785), ((100, 100), 17)):
        for name in ("rectangular", "hexagonal"):
            grid = csom.topology.resolve(name, shape)
            values = np.zeros((grid.n_units, width))
            calls = {
                "resolve": partial(csom.topology.resolve, name, shape),
                "Gaussian": partial(grid.smooth, values, lambda d: np.exp(d * d / -8), 2.0),
                "bubble": partial(grid.smooth, values, lambda d: 1.0 * (d <= 2)),
            }
            for column, call in calls.items():
                best = min(timeit.repeat(call, number=10, repeat=10)) / 10
                table.put(f"{grid}, {width} columns", column, number(best * 1e6))
    return table


def _measure(name: str, data: Path, codebook: np.ndarray) -> tuple[float, int]:
    X, som = np.load(data), csom.SOM.from_codebook(codebook, (30, 30))
    before, start = machine.peak_memory() or 0, time.perf_counter()
    getattr(metrics, name)(*((som,) if name == "topographic_product" else (som, X)))
    return time.perf_counter() - start, (machine.peak_memory() or 0) - before


def measures() -> Table:
    table = Table("Each measure on 100,000 rows and 30x30 units: first call, and extra memory")
    for features in (16, 128, 784):
        workload = Workload("", datasets.mixture, 100_000, features, (30, 30))
        codebook = csom.SOM(workload.shape, progress=False).fit(workload.data()).codebook_
        for name in MEASURES:
            seconds, peak = in_fresh_process(_measure, name, workload.data_file(), codebook)
            text = f"{seconds:.2f} s, {peak / 1e6:.0f} MB"
            table.put(f"`{name}`", f"{features} features", Cell(text))
    return table


def ranking() -> Table:
    table = Table("compare on data of known shape: ten data sets, five seeds each")
    trials = [
        ("circle", manifolds.circle, "ring", "chain", (1, 30)),
        ("arc", manifolds.arc, "chain", "ring", (1, 30)),
        ("flat torus", manifolds.flat_torus, "toroidal", "rectangular", None),
        ("square", manifolds.square, "rectangular", "toroidal", None),
        ("square", manifolds.square, "rectangular", "spherical", None),
    ]
    golf_ball = Path(os.environ.get("CSOM_TEST_DATA", "absent"), "fcps_golfball.csv")
    if golf_ball.exists():
        points = np.loadtxt(golf_ball, delimiter=",", skiprows=1, usecols=(0, 1, 2))
        trials.append(("golf ball", lambda seed: points, "spherical", "rectangular", None))
    for label, data, right, wrong, shape in trials:
        seeds = np.arange(50).reshape(10, 5)
        results = [csom.compare(data(i), [wrong, right], shape, s) for i, s in enumerate(seeds)]
        row = f"{label}: {right} over {wrong}"
        table.put(row, "ranked so", Cell(f"{sum(r.best == right for r in results)} of 10"))
        for column, name in (("error of the first", right), ("of the second", wrong)):
            table.put(
                row, column, number(np.mean([r.scores[name]["kaski_lagus"] for r in results]))
            )
    return table


def bias() -> Table:
    from sklearn.datasets import load_digits, load_iris

    table = Table("What adding diagonal edges to a trained square map takes off its errors")
    shapes = (manifolds.square, manifolds.sphere, manifolds.flat_torus, manifolds.circle)
    sets = {f.__name__: f() for f in shapes} | {"iris": load_iris().data}
    for label, X in (sets | {"digits": load_digits().data}).items():
        four, held_out = csom.SOM().fit(X[::2]), X[1::2]
        eight = csom.SOM.from_codebook(
            four.codebook_, four.topology_.shape, lambda a, b, shape: np.abs(a - b).max(axis=-1)
        )
        errors = {
            "Kaski-Lagus": [metrics.kaski_lagus_error(som, held_out) for som in (four, eight)],
            "topographic": [som.topographic_error(held_out, radius=1) for som in (four, eight)],
        }
        for column, (before, after) in errors.items():
            table.put(label, column, Cell(f"{1 - after / before:.0%}" if before else "n/a"))
    return table


def unfolding() -> Table:
    table = Table("Default fits, of 20, that end with a topographic error under 1%")
    for topology, data in (
        (csom.Chain(30), manifolds.arc),
        (csom.Ring(30), manifolds.circle),
        (csom.Cylindrical(8, 24), manifolds.tube),
        (csom.Spherical(162), manifolds.sphere),
        (csom.Toroidal(16, 16), manifolds.flat_torus),
        (csom.Graph.from_edges(csom.Hexagonal(12, 14).edges), manifolds.square),
        (csom.Graph.from_edges(csom.Spherical(162).edges), manifolds.sphere),
    ):
        for algorithm in ("auto", "batch", "online"):
            fit = partial(csom.SOM, None, topology, algorithm=algorithm)
            errors = [
                fit(random_state=seed).fit(data(seed)).topographic_error(data(seed))
                for seed in range(20)
            ]
            count = sum(error < 0.01 for error in errors)
            table.put(f"`{topology}`, {data.__name__}", algorithm, Cell(str(count)))
    return table


def main() -> None:
    usual = (lattices, functions, large, smoothing, unfolding, measures, ranking, bias)
    sections: dict[str, Callable[[], Table]] = {section.__name__: section for section in usual}
    sections["large-irregular"] = partial(large, warped, (BATCH,))
    parser = argparse.ArgumentParser(prog="python -m benchmarks.topologies")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}; default all")
    chosen = parser.parse_args().sections or list(sections)
    if unknown := set(chosen) - set(sections):
        parser.error(f"unknown section {unknown.pop()!r}; choose from {', '.join(sections)}")
    print(machine.describe(), end="\n\n")
    for name in chosen:
        print(sections[name]().markdown(), flush=True)


if __name__ == "__main__":
    main()
