"""Run contestants one at a time, each in a fresh process."""

import json
import math
import os
import pickle
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import ROOT
from benchmarks.contestants import Contestant
from benchmarks.environments import Unavailable, last_line, python_with
from benchmarks.tables import digits, log
from benchmarks.worker import Job
from benchmarks.workloads import Workload

# Left in the environment, these would hold a library below its best.
HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "CSOM_SIMD")
# A rival is extrapolated only if it is both this slow and this far behind the leader.
PATIENCE_SECONDS = 5.0
CLEAR_LEAD = 1.5


@dataclass(frozen=True)
class Result:
    """One contestant's outcome. After a failure the figures are NaN, as are ratios to them."""

    name: str
    seconds: float = math.nan
    answer: np.ndarray | None = None
    setting: dict[str, Any] = field(default_factory=dict)
    extrapolated: bool = False
    extra_bytes: float = math.nan


@dataclass
class Runner:
    """The user's choices for this run, and a record of whatever could not be run."""

    budget: float
    peers: bool
    all_peers: bool
    only: list[Workload]
    max_rows: int | None
    failures: dict[str, None] = field(default_factory=dict)  # an ordered set

    def select(self, defaults: list[Workload]) -> list[Workload]:
        """Return a suite's workloads, with their data ready on disk."""
        ready = []
        for workload in self.only or defaults:
            workload = replace(workload, rows=min(workload.rows, self.max_rows or workload.rows))
            try:
                workload.data_file()
                ready.append(workload)
            except Unavailable as error:
                self.report_failure(workload.name, error)
        return ready

    def time(
        self, contestant: Contestant, workload: Workload, *, trained: bool = False, **options: Any
    ) -> Result:
        """Run one contestant from the start codebook or on the trained one; options are Job's."""
        codebook_file = workload.trained_file() if trained else workload.start_file()
        files = workload.data_file(), codebook_file
        try:
            result = _launch(Job(contestant, workload.shape, *files, self.budget, **options))
        except Unavailable as error:
            self.report_failure(contestant.name, error)
            return Result(contestant.name)
        log(f"{workload.name}: {result.name} {digits(result.seconds)} s {result.setting or ''}")
        return result

    def time_peers(
        self, peers: Iterable[Contestant], workload: Workload, **options: Any
    ) -> list[Result]:
        return [self.time(peer, workload, **options) for peer in peers] if self.peers else []

    def time_slow_peers(self, peers: Iterable[Contestant], workload: Workload) -> list[Result]:
        """Like `time_peers`, but cut short those that cannot be the fastest."""
        results: list[Result] = []
        for peer in peers if self.peers else ():
            lead = fastest(results)
            limit = math.inf if math.isnan(lead) else max(PATIENCE_SECONDS, CLEAR_LEAD * lead)
            results.append(self.time(peer, workload, limit=limit))
        return results

    def report_failure(self, subject: str, reason: object) -> None:
        self.failures[f"{subject}: {reason}"] = None
        log(f"{subject}: {reason}")


def fastest(results: Iterable[Result]) -> float:
    return min((r.seconds for r in results if r.answer is not None), default=math.nan)


def run_python(python: Path, *arguments: str, variables: dict[str, str] | None = None) -> str:
    """Return what the interpreter prints, run from the repository's root without handicaps."""
    environment = {name: value for name, value in os.environ.items() if name not in HANDICAPS}
    environment |= variables or {}
    done = subprocess.run(
        [python, *arguments], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    if done.returncode:
        raise Unavailable(f"failed with status {done.returncode}: {last_line(done.stderr)}")
    return done.stdout


def _launch(job: Job) -> Result:
    python = python_with(job.contestant.package)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.pickle").write_bytes(pickle.dumps(job))
        run_python(python, "-m", "benchmarks.worker", folder, variables=job.contestant.variables)
        report = json.loads(Path(folder, "report.json").read_text())
        return Result(job.contestant.name, answer=np.load(Path(folder, "answer.npy")), **report)
