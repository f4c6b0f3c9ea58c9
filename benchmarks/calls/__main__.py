"""Time every public call on untuned inputs, beside plain NumPy.

A ratio is csom's time over NumPy's, so above 1 is a loss. The exit status is 1 if answers differ.
"""

import argparse
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import csom
import csom.cli
from benchmarks import machine
from benchmarks.calls import plain
from benchmarks.calls.analyses import analyses
from benchmarks.calls.cases import CASES, LARGE_CASES, Case
from benchmarks.calls.commands import commands
from benchmarks.calls.estimator import fits, queries
from benchmarks.calls.files import files
from benchmarks.calls.measures import measures, topologies
from benchmarks.tables import Cell, Table, log, number

SECONDS_PER_TIMING = 0.03
SECONDS_FOR_THREADS_TO_REST = 0.15  # idle BLAS and OpenMP threads spin, and would slow each other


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
        groups = (
            queries,
            fits,
            measures,
            topologies,
            analyses,
            *(partial(g, folder=Path(folder)) for g in (files, commands)),
        )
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
