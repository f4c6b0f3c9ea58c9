"""What csom costs besides speed: memory, growth with the rows, and the time to import it."""

from dataclasses import replace

from benchmarks import datasets
from benchmarks.contestants import ours
from benchmarks.environments import Unavailable, python_with
from benchmarks.runner import Runner, run_python
from benchmarks.tables import Table, number
from benchmarks.workloads import LARGE, MIXTURES, Workload

FITS = (ours.BATCH, ours.DEFAULT)
MAX_TENFOLD_BYTES = 300e6  # keeps the cache small
IMPORT_REPEATS = 10


def run(runner: Runner) -> list[Table]:
    memory = Table("One fit in a fresh process: peak memory above the data and imports, and time")
    growth = Table("Ten times the rows: times as long")
    for workload in runner.select([*MIXTURES, LARGE]):
        for fit in FITS:
            result = runner.time(fit, workload, cold=True)
            memory.put(f"{fit.name}, MB", workload.name, number(result.extra_bytes / 1e6))
            memory.put(f"{fit.name}, seconds", workload.name, number(result.seconds))
            if _can_grow_tenfold(workload):
                tenfold = replace(workload, rows=10 * workload.rows)
                # Both runs read one file, so that they share their clusters and their start.
                small, big = (runner.time(fit, tenfold, rows=w.rows) for w in (workload, tenfold))
                growth.put(fit.name, workload.name, number(big.seconds / small.seconds, "x"))
    return [memory, growth, _import_times(runner)]


def _can_grow_tenfold(workload: Workload) -> bool:
    tenfold_bytes = 10 * workload.rows * workload.features * 4
    return workload.source is datasets.mixture and tenfold_bytes <= MAX_TENFOLD_BYTES


def _import_times(runner: Runner) -> Table:
    table = Table("Import, in a fresh process")
    for module in ("numpy", "csom"):
        program = (
            f"from time import perf_counter as now; t = now(); import {module}; print(now()-t)"
        )
        try:
            runs = [run_python(python_with(None), "-c", program) for _ in range(IMPORT_REPEATS)]
            table.put(f"`import {module}`", "milliseconds", number(1000 * min(map(float, runs))))
        except Unavailable as error:
            runner.report_failure(f"import {module}", error)
    return table
