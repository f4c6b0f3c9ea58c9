"""Every main call on untuned inputs, beside plain NumPy: ``python -m benchmarks.calls``.

A ratio is csom's time over NumPy's, so above 1 is a loss. The exit status is 1 if answers differ.
"""

import argparse
import contextlib
import io
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import csom
import csom.cli
from benchmarks import machine, plain
from benchmarks.tables import Cell, Table, log, number
from csom._atomic import _sync_folder

SECONDS_PER_TIMING = 0.03
SECONDS_FOR_THREADS_TO_REST = 0.15  # idle BLAS and OpenMP threads spin, and would slow each other
MAX_ANSWER_VALUES = 4_000_000
CHECKED_ROWS = 1000
ONLINE_PRODUCTS = 3e7


def with_sentinel(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    X[rng.random(len(X)) < 0.02, 1] = 999999
    return X


FORMS: dict[str, Callable[[np.ndarray, np.random.Generator], Any]] = {
    "float64": lambda X, rng: X,
    "float32": lambda X, rng: X.astype(np.float32),
    "noise": lambda X, rng: rng.random(X.shape, np.float32),
    "uint8": lambda X, rng: (128 + 12 * X).clip(0, 255).astype(np.uint8),
    "Fortran": lambda X, rng: np.asfortranarray(X),
    "frame": lambda X, rng: pd.DataFrame(X).add_prefix("x"),
    "duplicates": lambda X, rng: X[rng.integers(7, size=len(X))],
    "heavy tails": lambda X, rng: np.exp(X),
    "sentinel": with_sentinel,
    "huge column": lambda X, rng: X * np.r_[1e6, np.ones(X.shape[1] - 1)],
}


class Case(NamedTuple):
    form: str
    n_rows: int
    n_features: int
    shape: tuple[int, int]

    def __str__(self) -> str:
        return "{} {}x{} on {}x{}".format(*self[:3], *self.shape)

    def rows(self) -> Any:
        """Clusters near a subspace of few dimensions, in this case's form."""
        rng, rank = np.random.default_rng(0), min(self.n_features, 6)
        hidden = 2 * rng.normal(size=(13, rank))[rng.integers(13, size=self.n_rows)]
        hidden += rng.normal(size=hidden.shape)
        X = hidden @ rng.normal(size=(rank, self.n_features)) / np.sqrt(rank)
        return FORMS[self.form](X + 0.3 * rng.normal(size=X.shape), rng)


CASES = [
    Case("float64", 10, 3, (2, 3)),
    Case("frame", 150, 4, (7, 9)),
    Case("float64", 100_000, 1, (1, 37)),
    Case("float32", 200_000, 2, (3, 5)),
    Case("float64", 5_000, 7, (61, 47)),
    Case("float64", 300, 5000, (7, 11)),
    Case("noise", 2_000, 784, (30, 30)),
    Case("uint8", 20_000, 147, (9, 13)),
    Case("Fortran", 30_000, 53, (11, 7)),
    Case("frame", 50_000, 23, (13, 17)),
    Case("frame", 500, 1200, (5, 7)),
    Case("duplicates", 20_000, 19, (23, 19)),
    Case("heavy tails", 20_000, 31, (17, 23)),
    Case("sentinel", 20_000, 13, (19, 21)),
    Case("huge column", 20_000, 11, (21, 17)),
]
LARGE_CASES = [Case("float32", 10_000_000, 3, (9, 11)), Case("frame", 10_000_000, 9, (5, 7))]


class Call(NamedTuple):
    """Two ways to one answer, which must be close once `summary` has been taken of each."""

    name: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    summary: Callable[[Any], Any] = np.asarray
    tolerance: float = 1e-3  # of the largest value; the baseline's sums cancel
    hangs_on_ties: bool = False  # which the baseline breaks by rounding, so it is no judge


def queries(som: csom.SOM, twin: plain.PlainMap, X: Any) -> Iterator[Call]:
    checked, n_units = np.asarray(X[:CHECKED_ROWS], float), len(twin.codebook)

    def gaps(prototypes: np.ndarray) -> np.ndarray:
        prototypes = prototypes[:CHECKED_ROWS]
        return np.linalg.norm(checked[: len(prototypes)] - prototypes, axis=1)

    def unit_gaps(units: np.ndarray) -> np.ndarray:  # Tied units are equally right.
        return gaps(twin.codebook[units[:CHECKED_ROWS]])

    def both(method: str, rows: Any, *more: int) -> list[Callable[[], Any]]:
        return [partial(getattr(either, method), rows, *more) for either in (som, twin)]

    def at_most(values_per_row: int) -> Any:
        return X[: MAX_ANSWER_VALUES // values_per_row]

    yield Call("predict", *both("predict", X), unit_gaps)
    yield Call("predict 1 row", *both("predict", X[:1]), unit_gaps)
    yield Call("predict 10 rows", *both("predict", X[:10]), unit_gaps)
    for k in (1, 2, 50):
        if k <= n_units:
            yield Call(f"match k={k}", *both("match", at_most(k), k), lambda found: found[1])
    yield Call("distances", *both("distances", at_most(n_units)))
    yield Call("hits", *both("hits", X), np.asarray, 0.02, True)
    yield Call("topographic_error", *both("topographic_error", X), lambda te: 1 + te, 0.02, True)
    yield Call(
        "quantization_error", lambda: som.quantization_error(X), lambda: twin.errors(X).mean()
    )
    yield Call("u_matrix", som.u_matrix, twin.u_matrix)
    yield Call("quantize", lambda: som.quantize(X), lambda: twin.codebook[twin.predict(X)], gaps)
    positions = som.topology_.positions
    yield Call(
        "transform",
        lambda: som.transform(X),
        lambda: positions[twin.predict(X)],
        np.mean,
        0.02,
        True,
    )
    yield Call(
        "from_codebook, predict 10 rows",
        lambda: csom.SOM.from_codebook(twin.codebook, twin.shape).predict(checked[:10]),
        lambda: plain.PlainMap(twin.codebook.copy(), twin.shape).predict(checked[:10]),
        unit_gaps,
    )


def fits(som: csom.SOM, twin: plain.PlainMap, X: Any) -> Iterator[Call]:
    """Both sides start from the same prototypes, and are judged by the error they reach."""
    shape, checked = twin.shape, np.asarray(X[:CHECKED_ROWS], float)
    start = checked[np.random.default_rng(0).integers(len(checked), size=len(twin.codebook))]

    def error(codebook: np.ndarray) -> float:
        return plain.PlainMap(codebook, shape).errors(checked).mean() + 0.05 * checked.std()

    def fit(rows: Any, **params: Any) -> np.ndarray:
        return csom.SOM(shape, init=start, progress=False, **params).fit(rows).codebook_

    for scale in (None, *plain.SPREADS):
        yield Call(
            f"fit batch, scale={scale}",
            partial(fit, X, algorithm="batch", epochs=2, sigma=(2, 1), scale=scale),
            partial(plain.batch, X, start, shape, [(2, len(X)), (1, len(X))], scale),
            error,
            0.05,
            True,
        )
    history = csom.SOM(shape, init=start, progress=False).fit(X).history_
    steps = list(zip(history["sigma"], np.diff(history["rows_seen"], prepend=0), strict=True))
    same_steps = partial(plain.batch, X, start, shape, steps)
    yield Call("fit auto", partial(fit, X), same_steps, error, 0.5)
    few = X[: min(2000, int(ONLINE_PRODUCTS / start.size))]
    steady = {"sigma": (1, 1), "learning_rate": (0.1, 0.1), "shuffle": False}
    yield Call(
        "fit online",
        partial(fit, few, algorithm="online", epochs=1, **steady),
        partial(plain.online, few, start, shape, 1, 0.1),
        error,
        0.05,
    )


def measures(som: csom.SOM, twin: plain.PlainMap, X: Any) -> Iterator[Call]:
    target = np.asarray(X, float)[:, 0].copy()
    regressor = csom.SOMRegressor(som)

    def explained() -> float:
        return 1 - np.mean(twin.errors(X) ** 2) / np.asarray(X).var(axis=0, dtype=float).sum()

    def summary() -> pd.DataFrame:
        (units, errors), rows = twin.match(X, 1), np.asarray(X)
        sums, hits = twin.sums(units[:, 0], np.hstack([errors, rows]))
        means = pd.DataFrame(sums / np.where(hits, hits, np.nan)[:, None])
        return means.rename(columns={0: "error"}).assign(hits=hits, u_matrix=twin.u_matrix())

    yield Call("explained_variance", partial(csom.metrics.explained_variance, som, X), explained)
    yield Call(
        "distortion",
        partial(csom.metrics.distortion, som, X, 1.0),
        partial(twin.distortion, X, 1.0),
        tolerance=0.05,
        hangs_on_ties=True,
    )
    yield Call(
        "unit_summary",
        partial(csom.unit_summary, som, X, library="pandas"),
        summary,
        lambda frame: (frame["error"] * frame["hits"]).sum() / len(X),
    )
    yield Call(
        "SOMRegressor fit, predict",
        lambda: regressor.fit(X, target).predict(X),
        partial(twin.regress, X, target),
        np.std,
        0.02,
        True,
    )


def files(som: csom.SOM, twin: plain.PlainMap, X: Any, folder: Path) -> Iterator[Call]:
    model, archive, table, out = (folder / name for name in ("m.csom", "m.npz", "x.csv", "o.csv"))

    def save() -> None:
        """As safe against a crash as csom's, but without a checksum."""
        with (folder / "draft").open("wb") as file:
            np.savez(file, codebook=twin.codebook, shape=twin.shape)
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, archive)
        _sync_folder(str(folder))

    def load() -> np.ndarray:
        with np.load(archive) as saved:
            return plain.PlainMap(saved["codebook"], tuple(saved["shape"])).codebook

    def assign() -> Path:
        with contextlib.redirect_stderr(io.StringIO()) as notes:
            if csom.cli.main(["assign", str(model), str(table), "-o", str(out), "-q"]):
                raise RuntimeError(notes.getvalue())
        return out

    def assign_with_pandas() -> Path:
        frame = pd.read_csv(table)
        units, distances = (found[:, 0] for found in twin.match(frame, 1))
        added = np.column_stack([units, twin.cells[units]])
        added = pd.DataFrame(added, columns=["unit", "row", "col"]).assign(distance=distances)
        pd.concat([frame, added], axis=1).to_csv(out, index=False)
        return out

    som.save(model)
    save()
    rows = np.asarray(X[: 100_000 // X.shape[1]])
    pd.DataFrame(rows).add_prefix("x").to_csv(table, index=False)
    yield Call("save", partial(som.save, model), save, lambda _: 0)
    yield Call("load", lambda: csom.load(model).codebook_, load)
    yield Call("csom assign", assign, assign_with_pandas, lambda p: pd.read_csv(p)["distance"])


def timed(run: Callable[[], Any], summary: Callable[[Any], Any]) -> tuple[float, np.ndarray]:
    """Return the least time of two runs or more, and the summary of the answer."""
    times: list[float] = []
    while len(times) < 2 or sum(times[1:]) < SECONDS_PER_TIMING:
        started = time.perf_counter()
        answer = run()
        times.append(time.perf_counter() - started)
    return min(times), np.asarray(summary(answer), float)


def race(case: Case, pattern: str) -> Iterator[tuple[float, float, bool, str]]:
    """Yield csom's seconds, NumPy's, whether they agree, and the name of each chosen call."""
    X = case.rows()
    som = csom.SOM(case.shape, progress=False).fit(X)
    twin = plain.PlainMap(som.codebook_, case.shape)
    with tempfile.TemporaryDirectory() as folder:
        groups = queries, fits, measures, partial(files, folder=Path(folder))
        calls = [c for group in groups for c in group(som, twin, X) if re.search(pattern, c.name)]
        time.sleep(SECONDS_FOR_THREADS_TO_REST)
        ours = [timed(call.ours, call.summary) for call in calls]
        theirs = [timed(call.theirs, call.summary) for call in calls]
    for call, (seconds, found), (baseline, expected) in zip(calls, ours, theirs, strict=True):
        allowed = call.tolerance * max(np.abs(expected).max(), 1e-3)
        if call.hangs_on_ties and case.form == "duplicates":
            allowed = np.inf
        yield seconds, baseline, bool(np.abs(found - expected).max() <= allowed), call.name


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="run the cases of 10M rows instead")
    parser.add_argument("--cases", default="", help="only cases that match this regex")
    parser.add_argument("--calls", default="", help="only calls that match this regex")
    parser.add_argument("--top", type=int, default=30, help="how many of the worst to list")
    options = parser.parse_args()
    results = []
    for case in LARGE_CASES if options.large else CASES:
        if re.search(options.cases, str(case)):
            log(str(case))
            results += [(*found, f"{name}: {case}") for *found, name in race(case, options.calls)]
    if not results:
        parser.error("No case and call match.")
    results.sort(key=lambda result: result[1] / result[0])
    ratios = np.array([ours / theirs for ours, theirs, *_ in results])
    differing = [f"DIFFERENT ANSWERS: {name}" for *_, agrees, name in results if not agrees]
    tally = (
        f"{(ratios > 1).sum()} of {len(ratios)} are slower; median ratio {np.median(ratios):.2f}."
    )
    table = Table("The worst calls against plain NumPy", [tally, *differing, machine.describe()])
    for ours, theirs, _, name in results[: options.top]:
        table.put(name, "csom, ms", number(1e3 * ours))
        table.put(name, "NumPy, ms", number(1e3 * theirs))
        table.put(name, "ratio", Cell(f"{ours / theirs:.2f}", ours / theirs))
    print(table.markdown())
    return int(bool(differing))


if __name__ == "__main__":
    raise SystemExit(main())
