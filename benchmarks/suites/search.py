"""Finding best-matching units in a trained codebook, against faiss and NumPy."""

import math
import subprocess
from dataclasses import replace

import numpy as np

from benchmarks import machine, scoring
from benchmarks.contestants import ours, scripts
from benchmarks.runner import Result, Runner
from benchmarks.suites import put_speedups, put_timings, thousands_per_second
from benchmarks.tables import Cell, Table, digits, number
from benchmarks.workloads import MIXTURES, NOISE, REAL, Workload

SINGLE_CALLS = 1000


def run(runner: Runner) -> list[Table]:
    peak = _measure_peak(runner)
    rates = Table("Search: thousand rows/s")
    ratios = Table(
        "Search: ratios",
        [f"Measured float32 peak on {machine.THREADS} threads: {digits(peak / 1e9)} GFLOP/s."],
    )
    misses = Table("Search: rows for which another contestant found a unit nearer in float64")
    latency = Table("Search, one row per call: microseconds")
    for workload in runner.select([*MIXTURES, *REAL, *NOISE]):
        predict = [runner.time(c, workload, trained=True) for c in ours.with_avx2(ours.PREDICT)]
        as_double = replace(ours.PREDICT, name=f"{ours.PREDICT.name}, float64")
        double = runner.time(as_double, workload, trained=True, dtype="float64")
        dense = runner.time(ours.DENSE, workload, trained=True)
        peers = runner.time_peers(scripts.SEARCH, workload, trained=True)

        results = [*predict, double, dense, *peers]
        put_timings(rates, workload, results, thousands_per_second(workload))
        _put_misses(misses, workload, results)
        put_speedups(ratios, workload, predict, peers, "the better peer")
        put_speedups(ratios, workload, predict[:1], [dense], "the dense search")
        slowdown = number(double.seconds / predict[0].seconds, "x")
        ratios.put("time for float64 over time for float32", workload.name, slowdown)

        # What follows depends on the shapes, which the noise workloads only repeat.
        if all(workload.name != noise.name for noise in NOISE):
            flops = 2 * workload.rows * workload.units * workload.features
            share = number(100 * flops / dense.seconds / peak, "%")
            ratios.put("dense search, share of the peak", workload.name, share)
            serial = runner.time(ours.DENSE_SERIAL, workload, trained=True)
            put_speedups(ratios, workload, [dense], [serial], "one thread")
            _put_latency(latency, workload, runner)
    return [rates, ratios, misses, latency]


def _measure_peak(runner: Runner) -> float:
    try:
        return machine.peak_flops()
    except (OSError, subprocess.CalledProcessError) as error:
        runner.report_failure("the CPU's peak", f"needs GCC or Clang ({error})")
        return math.nan


def _put_misses(table: Table, workload: Workload, results: list[Result]) -> None:
    labels = {r.name: r.answer for r in results if r.answer is not None}
    if labels:
        codebook = np.load(workload.trained_file())
        counts = scoring.count_misses(workload.data(), codebook, list(labels.values()))
        for name, count in zip(labels, counts, strict=True):
            table.put(name, workload.name, Cell(f"{count:,}", count))


def _put_latency(table: Table, workload: Workload, runner: Runner) -> None:
    calls = min(SINGLE_CALLS, workload.rows)
    predict = [runner.time(ours.PREDICT_ROWS, workload, trained=True, rows=calls)]
    peers = runner.time_peers(scripts.ROWS, workload, trained=True, rows=calls)
    put_timings(table, workload, predict + peers, lambda seconds: 1e6 * seconds / calls)
    put_speedups(table, workload, predict, peers, "the better peer")
