"""Dask on two one-thread workers against two local threads.

``python -m benchmarks.cluster [PARTITIONS ...]``
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait

import csom
from benchmarks import datasets, machine
from benchmarks.tables import Table, number

ROWS, FEATURES, SHAPE, PARTITIONS = 20_000_000, 8, (20, 20), (20, 100)
REPEATS = 3


def seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def partition(index: np.ndarray, rows: int) -> np.ndarray:
    return datasets.gaussian(np.random.default_rng(index), rows, FEATURES)


def on_workers(n_partitions: int) -> da.Array:
    rows = ROWS // n_partitions
    chunks = ((rows,) * n_partitions, (FEATURES,))
    lazy = da.arange(n_partitions, chunks=1).map_blocks(
        partition, rows, chunks=chunks, new_axis=1, meta=np.empty((0, 0), np.float32)
    )
    wait(held := lazy.persist())
    return held


def compare(table: Table, n_partitions: int) -> None:
    rows = ROWS // n_partitions
    local = np.concatenate([partition(np.array([i]), rows) for i in range(n_partitions)])
    sources = {"2 threads": local, "2 workers": on_workers(n_partitions)}
    times: dict[str, dict[str, list[float]]] = {"default fit": {}, "batch epoch": {}}
    for _ in range(REPEATS):  # in turns, so that both meet the same load
        for name, X in sources.items():
            som = csom.SOM(SHAPE, n_threads=2, progress=False)
            times["default fit"].setdefault(name, []).append(seconds(partial(som.fit, X)))
            times["batch epoch"].setdefault(name, []).append(epoch_seconds(som, X))
    for task, runs in times.items():
        row, (threads, workers) = f"{task}, {n_partitions} partitions", map(min, runs.values())
        table.put(row, "2 threads", number(threads))
        table.put(row, "2 workers", number(workers))
        table.put(row, "ratio", number(workers / threads))


def epoch_seconds(som: csom.SOM, X: object) -> float:
    """Time the second epoch alone: an array's fit also finds labels_, which Dask's does not."""
    ends: list[float] = []
    som.set_params(algorithm="batch", epochs=2, init=som.codebook_, sigma=1.0)
    som.fit(X, callback=lambda step: ends.append(time.perf_counter()))
    return ends[1] - ends[0]


if __name__ == "__main__":
    print(machine.describe(), end="\n\n")
    results = Table(f"Seconds for {ROWS:,} x {FEATURES} float32 on {SHAPE}, best of {REPEATS}")
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Without a dashboard the scheduler still serves HTTP, by default on every interface.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster):
        for count in map(int, sys.argv[1:] or PARTITIONS):
            compare(results, count)
    print(results.markdown())
