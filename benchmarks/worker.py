"""Time one contestant, alone in this process and by the same rules as all the others."""

import json
import math
import pickle
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import machine
from benchmarks.contestants import Contestant, Run, Task

WARM_UP_ROWS = 128
TUNING_SECONDS = 0.1
EXTRAPOLATION_SECONDS = 0.5


@dataclass(frozen=True)
class Job:
    contestant: Contestant
    shape: tuple[int, int]
    data_file: Path
    codebook_file: Path
    budget: float  # seconds to spend on repeats
    limit: float = math.inf  # a run expected to take longer is extrapolated from fewer rows
    rows: int | None = None
    dtype: str = "float32"
    cold: bool = False  # a single run with no warm-up, to see how much memory it takes


def main(folder: Path) -> None:
    job: Job = pickle.loads((folder / "job.pickle").read_bytes())
    X = np.load(job.data_file)[: job.rows].astype(job.dtype, copy=False)
    task = Task(job.shape, np.load(job.codebook_file))
    answer, report = (run_cold if job.cold else run_warm)(job, task, X)
    np.save(folder / "answer.npy", answer)
    (folder / "report.json").write_text(json.dumps(report))


def run_cold(job: Job, task: Task, X: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
    run = job.contestant.prepare(task, **job.contestant.settings[0])
    before = machine.peak_memory()
    seconds, answer = timed(run, X)
    extra_bytes = machine.peak_memory() - before if before else math.nan
    return answer, {"seconds": seconds, "extra_bytes": extra_bytes}


def run_warm(job: Job, task: Task, X: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
    def warmed_up(setting: dict[str, Any]) -> Run:
        run = job.contestant.prepare(task, **setting)
        run(X[:WARM_UP_ROWS])
        return run

    settings = job.contestant.settings
    setting = settings[0]
    if len(settings) > 1:
        setting = min(settings, key=lambda each: estimate(warmed_up(each), X, TUNING_SECONDS)[0])
    run = warmed_up(setting)
    if math.isfinite(job.limit):
        seconds, answer, rows = estimate(run, X, EXTRAPOLATION_SECONDS)
        if seconds > job.limit and rows < len(X):
            return answer, {"seconds": seconds, "setting": setting, "extrapolated": True}
    seconds, answer = best_of_repeats(run, X, job.budget)
    return answer, {"seconds": seconds, "setting": setting}


def best_of_repeats(run: Run, X: np.ndarray, budget: float) -> tuple[float, np.ndarray]:
    """Repeat until the budget is spent; overrun it up to threefold to get three runs."""
    times: list[float] = []
    while not times or sum(times) < budget * (3 if len(times) < 3 else 1):
        seconds, answer = timed(run, X)
        times.append(seconds)
    return min(times), answer


def estimate(run: Run, X: np.ndarray, enough: float) -> tuple[float, np.ndarray, int]:
    """Predict the time for all of X; return it with the last trial's answer and row count.

    The trials grow until their rows add `enough` seconds. Only that part is scaled up: the cost
    of smoothing a large grid does not grow with the rows.
    """
    rows = few = min(WARM_UP_ROWS, len(X))
    fixed, answer = timed(run, X[:few])
    seconds = fixed
    while rows < len(X) and seconds - fixed < enough:
        rows = min(len(X), rows * (4 if seconds - fixed < enough / 4 else 2))
        seconds, answer = timed(run, X[:rows])
    if rows < len(X):
        seconds = fixed + (seconds - fixed) * (len(X) - few) / (rows - few)
    return seconds, answer, rows


def timed(run: Run, X: np.ndarray) -> tuple[float, np.ndarray]:
    start = time.perf_counter()
    answer = run(X)
    return time.perf_counter() - start, answer


if __name__ == "__main__":
    main(Path(sys.argv[1]))
