"""What frames, weights, gaps, metrics, sparse rows and files cost beside a plain array.

Run ``python -m benchmarks.production [PART ...]``, with parts from inputs, search, sparse and
parquet. The last writes 100 million rows, 3 GB, to the cache, and takes ``--rows``.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import csom
from benchmarks import CACHE, environments, machine
from benchmarks.tables import Cell, Table, digits, number
from benchmarks.workloads import MIXTURES

REPEATS = 3
EPOCHS = 10
ROWS_PER_GROUP = 1 << 20

SPARSE_SOM = """
import sys, time, scipy.sparse, sparse_som
X = scipy.sparse.csr_matrix(scipy.sparse.load_npz(sys.argv[1]))
som = sparse_som.BSom(20, 20, X.shape[1])
start = time.perf_counter()
som.train(X, epochs=int(sys.argv[2]))
print(time.perf_counter() - start)
"""

# In a process of its own, so that the peak is that of the fit.
PARQUET_FIT = """
import json, re, sys, time, csom
ends = [time.perf_counter()]
som = csom.SOM((20, 20), epochs=2, scale="standard", progress=False)
som.fit(sys.argv[1], callback=lambda step: ends.append(time.perf_counter()))
peak = int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024
som.save(sys.argv[2])
passes = [ends[1] - ends[0], ends[-2] - ends[-3], ends[-1] - ends[-2]]
print(json.dumps([peak, ends[-1] - ends[0], *passes]))
"""


def best_seconds(jobs: dict[str, Callable[[], object]], repeats: int = REPEATS) -> dict[str, float]:
    """Take turns, so that a busy moment does not fall on one job alone."""
    best = dict.fromkeys(jobs, np.inf)
    for _ in range(repeats):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def put_ratios(table: Table, row: str, seconds: dict[str, float]) -> None:
    (base, base_seconds), *others = seconds.items()
    table.put(row, base, number(1e3 * base_seconds, " ms"))
    for name, value in others:
        table.put(row, name, Cell(f"{value / base_seconds:.2f}x", value))


def inputs() -> Table:
    import pandas as pd
    import polars as pl

    table = Table("Time as a multiple of the plain array's")
    for workload in MIXTURES:
        X = workload.data()
        columns = {f"x{j}": X[:, j].copy() for j in range(X.shape[1])}
        frames = {"array": X, "pandas": pd.DataFrame(columns), "polars": pl.DataFrame(columns)}
        weights = np.random.default_rng(0).uniform(0.5, 2, len(X))
        for row, params in {"batch": {"algorithm": "batch", "epochs": EPOCHS}, "auto": {}}.items():
            som, cosine = (
                csom.SOM(workload.shape, metric=metric, progress=False, **params)
                for metric in ("euclidean", "cosine")
            )
            jobs = {name: partial(som.fit, given) for name, given in frames.items()}
            jobs |= {
                "weights": partial(som.fit, X, None, weights),
                "cosine": partial(cosine.fit, X),
            }
            put_ratios(table, f"{workload.name}, {row} fit", best_seconds(jobs))
        jobs = {name: partial(som.predict, given) for name, given in frames.items()}
        jobs["cosine"] = partial(cosine.predict, X)
        put_ratios(table, f"{workload.name}, predict", best_seconds(jobs))
    return table


def search() -> Table:
    from sklearn.metrics import pairwise_distances_argmin

    table = Table("predict with 10% gaps, and with the Manhattan metric")
    for workload in MIXTURES:
        X, codebook = workload.data(), np.load(workload.trained_file())
        gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
        build = partial(csom.SOM.from_codebook, codebook, workload.shape)
        plain = build()
        unpruned = plain._fitted_map().space.search(plain.codebook_, prune=False)
        jobs = {
            "complete": partial(plain.predict, X),
            "every unit scored": partial(unpruned.nearest, X),
            "gaps": partial(build(missing="mask").predict, gappy),
        }
        put_ratios(table, workload.name, best_seconds(jobs))
        some = X[: len(X) // 4]
        jobs = {
            "Manhattan": partial(build(metric="manhattan").predict, some),
            "scikit-learn": partial(
                pairwise_distances_argmin, some, plain.codebook_, metric="manhattan"
            ),
        }
        put_ratios(table, workload.name, best_seconds(jobs, 2))
    table.notes.append("Manhattan is timed on a quarter of the rows.")
    return table


def sparse() -> Table:
    import scipy.sparse

    table = Table(f"Seconds for 20,000 x 10,000 at 1% density on 20x20, {EPOCHS} batch epochs")
    rng = np.random.default_rng(0)
    X = scipy.sparse.random(20_000, 10_000, 0.01, "csr", np.float32, rng)
    CACHE.mkdir(exist_ok=True)
    scipy.sparse.save_npz(path := CACHE / "sparse.npz", X, compressed=False)
    som = csom.SOM((20, 20), algorithm="batch", epochs=EPOCHS, progress=False)
    table.put("csom", "fit", number(best_seconds({"fit": partial(som.fit, X)})["fit"]))
    python = environments.python_with("sparse-som")
    times = [float(_output(python, SPARSE_SOM, path, EPOCHS)) for _ in range(REPEATS)]
    table.put("sparse-som", "fit", number(min(times)))
    return table


def parquet_file(n_rows: int) -> Path:
    import pyarrow as pa
    import pyarrow.parquet as pq

    path = CACHE / f"rows-{n_rows}.parquet"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        rng = np.random.default_rng(0)
        centres = rng.normal(0, 3, (8, 30)).astype(np.float32)
        schema = pa.schema([(f"x{j}", pa.float32()) for j in range(8)])
        with pq.ParquetWriter(path.with_suffix(".part"), schema, use_dictionary=False) as writer:
            for first in range(0, n_rows, ROWS_PER_GROUP):
                size = min(ROWS_PER_GROUP, n_rows - first)
                columns = rng.standard_normal((8, size), np.float32)
                columns += centres[:, rng.integers(30, size=size)]
                writer.write_table(pa.table(list(columns), schema=schema))
        path.with_suffix(".part").replace(path)
    return path


def parquet(n_rows: int) -> Table:
    import pyarrow.parquet as pq

    from csom._data.files import open_table

    path, model = parquet_file(n_rows), CACHE / "parquet.csom"

    def read() -> None:
        for _ in pq.ParquetFile(path, pre_buffer=False).iter_batches():
            pass

    reading = best_seconds({"read": read}, 2)["read"]
    peak, whole, first, *passes = json.loads(_output(sys.executable, PARQUET_FIT, path, model))
    X, at = np.empty((n_rows, 8), np.float32), 0
    for rows in open_table(path).numbers():
        X[at : at + len(rows)], at = rows, at + len(rows)
    searching = best_seconds({"search": partial(csom.load(model).predict, X)}, 2)["search"]

    table = Table(f"{n_rows:,} rows of 8 float32 features from Parquet, on 20x20")
    for row, seconds in {
        "pyarrow reads the file": reading,
        "predict on the rows in memory": searching,
        "first pass: statistics and sample": first,
        "training pass, the slower of two": max(passes),
        "whole fit": whole,
    }.items():
        table.put(row, "seconds", number(seconds))
    table.notes.append(
        f"A training pass takes {max(passes) / (reading + searching):.2f}x reading plus searching. "
        f"The process peaks at {digits(peak / 1e6)} MB."
    )
    return table


def _output(python: object, script: str, *args: object) -> str:
    return subprocess.check_output([str(python), "-c", script, *map(str, args)], text=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["inputs", "search", "sparse"])
    parser.add_argument("--rows", type=int, default=100_000_000)
    args = parser.parse_args()
    parts = {"inputs": inputs, "search": search, "sparse": sparse}
    parts["parquet"] = partial(parquet, args.rows)
    print(machine.describe(), end="\n\n")
    for part in args.parts:
        print(parts[part]().markdown(), flush=True)
