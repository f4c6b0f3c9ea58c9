"""What streams and checkpoints cost: ``python -m benchmarks.streaming``."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from benchmarks import datasets, machine
from benchmarks.tables import Table, errors, number
from csom import SOM

REPEATS = 3
SHAPE, ROWS, FEATURES = (20, 20), 1_000_000, 16


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def streamed(som: SOM, X: np.ndarray, chunk_rows: int, **options: Any) -> SOM:
    for first in range(0, len(X), chunk_rows):
        som.partial_fit(X[first : first + chunk_rows], **options)
    return som


def quality(X: np.ndarray) -> Table:
    table = Table("QE / TE on sorted rows")
    digits, classes = load_digits(return_X_y=True)
    digits, X = digits[np.argsort(classes, kind="stable")], X[np.argsort(X[:, 0])]
    cases = {
        "Digits by class, 10 chunks, 10x10": (digits, (10, 10), 180, {}),
        "Digits by class, 10 chunks, 20x20": (digits, SHAPE, 180, {}),
        "1M rows by one column, 100 chunks, 20x20": (X, SHAPE, 10_000, {}),
        "The same, `freeze_after=1_000_000`": (X, SHAPE, 10_000, {"freeze_after": ROWS}),
    }
    for row, (rows, shape, chunk_rows, options) in cases.items():
        maps = SOM(shape).fit(rows), streamed(SOM(shape), rows, chunk_rows, **options)
        found = [(som.quantization_error(rows), som.topographic_error(rows)) for som in maps]
        table.put(row, "`fit`", errors(*found[0]))
        table.put(row, "`partial_fit`", errors(*found[1]))
        table.put(row, "QE ratio", number(found[1][0] / found[0][0]))
    return table


def speed(X: np.ndarray) -> Table:
    table = Table(f"Thousands of rows a second through partial_fit, best of {REPEATS}")
    for chunk_rows, n_rows in [(1, 1000), (100, 100_000), (10_000, ROWS)]:
        for column, make in {"New": SOM, "Frozen": lambda s: SOM(s).fit(X[:20_000])}.items():
            runs = (partial(streamed, make(SHAPE), X[:n_rows], chunk_rows) for _ in range(REPEATS))
            rate = n_rows / min(map(seconds, runs)) / 1000
            table.put(f"{n_rows:,} rows, {chunk_rows:,} a call", column, number(rate))
    return table


def checkpoints(X: np.ndarray, path: Path) -> Table:
    table = Table(f"Milliseconds to fit, best of {REPEATS}")
    cases = {
        "auto, 2,000 rows": (SOM(SHAPE), X[:2000]),
        "auto": (SOM(SHAPE), X),
        "auto, 100x100": (SOM((100, 100)), X),
        "batch, 20 epochs": (SOM(SHAPE, algorithm="batch"), X),
        "online, 1 epoch": (SOM(SHAPE, algorithm="online"), X),
    }
    for row, (som, rows) in cases.items():
        pairs = []
        for _ in range(REPEATS):
            path.unlink(missing_ok=True)
            pairs.append([seconds(partial(som.fit, rows, checkpoint=p)) for p in (None, path)])
        for column, best in zip(("Plain", "With a checkpoint"), np.min(pairs, 0), strict=True):
            table.put(row, column, number(1000 * best))
        table.put(row, "File, kB", number(path.stat().st_size / 1000))
    return table


if __name__ == "__main__":
    print(machine.describe(), end="\n\n")
    data = datasets.mixture(np.random.default_rng(0), ROWS, FEATURES).astype(np.float32)
    print(quality(data).markdown())
    print(speed(data).markdown())
    with tempfile.TemporaryDirectory() as folder:
        print(checkpoints(data, Path(folder, "checkpoint")).markdown())
