"""A whole fit: run each start to its end, and keep the best."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csom._atomic import FilePath
from csom._data.columns import summarize
from csom._data.sources import as_table, checked_weights
from csom._data.table import HELD_VALUES, Table
from csom._map import Map
from csom._training import initialization
from csom._training.batch import BatchDriver
from csom._training.checkpoint import Checkpoint, Finished, Run, check_path
from csom._training.job import Driver, Job, Record, State
from csom._training.online import OnlineDriver
from csom._training.progress import Progress
from csom._training.sampled import SampledDriver
from csom._training.settings import Settings
from csom._training.stream import Stream
from csom.topology import Topology

# About the rate at which the final sigma trades one error for the other.
TOPOGRAPHIC_WEIGHT = 2
STEP_BYTES = 24 << 20

DRIVERS: dict[str, Callable[[Job], Driver]] = {
    "auto": SampledDriver,
    "batch": BatchDriver,
    "online": OnlineDriver,
}


@dataclass(frozen=True, eq=False)
class Step:
    """What a callback is told after each step of training. It is safe to keep.

    Attributes
    ----------
    index, n_steps : int
        This step's number, from 0, and how many each start has.
    start : int
        Which of the ``n_init`` starts is running, from 0.
    sigma, learning_rate, rows_seen, error
        This step's line of `SOM.history_`.
    codebook : ndarray of shape (n_units, n_features)
        The prototypes after this step, read-only.
    topology : Topology
    """

    index: int
    n_steps: int
    start: int
    sigma: float
    learning_rate: float
    rows_seen: int
    error: float
    codebook: NDArray[Any]
    topology: Topology


Callback = Callable[[Step], object]


class Fit(NamedTuple):
    """All that a fitted estimator holds, so that one assignment replaces it."""

    map: Map
    labels: NDArray[np.intp] | None
    history: dict[str, NDArray[Any]]
    stream: Stream | None = None  # None if the rows behind the map are not known


def history_columns(records: list[Record]) -> dict[str, NDArray[Any]]:
    """Turn one record per step into one array per quantity."""
    return {name: np.array([r[i] for r in records]) for i, name in enumerate(Record._fields)}


def with_weights(table: Table, sample_weight: Any) -> Table:
    """Return the rows with the user's weights, if there are any."""
    if sample_weight is None:
        return table
    return table.weighted(checked_weights(sample_weight, "sample_weight"))


def fit(
    X: Any,
    settings: Settings,
    sample_weight: Any = None,
    callback: Callback | None = None,
    path: FilePath | None = None,
) -> Fit:
    """Train a map on `X`, going on from the checkpoint at `path` and keeping it up to date."""
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of one csom.Step, not {callback!r}.")
    if path is not None:
        check_path(path)
    _keep_freed_memory()
    table = as_table(X, None, settings.masked, settings.n_threads).held()
    is_on_disk = not table.is_in_memory or (isinstance(X, np.memmap) and X.size > HELD_VALUES)
    weighted = with_weights(table, sample_weight)
    if not is_on_disk and weighted.n_rows < table.n_rows:
        summarize(table, settings.n_threads)  # Rows of weight 0 get a label, so check them now.
    job = Job(weighted, settings, checksum=path is not None)
    driver = DRIVERS[settings.algorithm](job)
    state = _best_start(job, driver, callback, None if path is None else Checkpoint(path, job))
    trained = _as_map(job, state, driver)
    labels = None if is_on_disk else trained.nearest(table, job.n_threads)
    weight = job.table.n_rows if job.table.weights is None else job.table.weights.sum()
    return Fit(trained, labels, history_columns(state.history), Stream(table.n_rows, float(weight)))


@cache
def _keep_freed_memory() -> None:
    """Spare each step the page faults for the megabytes that the last one freed.

    glibc gives blocks back to the system until it has seen a larger one freed.
    """
    np.empty(STEP_BYTES, np.uint8)


def _as_map(job: Job, state: State, driver: Driver) -> Map:
    # Training on complete rows searched without a mask, which later rows may need.
    earlier = driver.search if job.space.masked == job.columns.has_gaps else None
    return Map(job.publish(state), job.topology, job.space, earlier)


def _best_start(
    job: Job, driver: Driver, callback: Callback | None, checkpoint: Checkpoint | None
) -> State:
    """Run the starts that remain, and return the best of all."""
    settings = job.settings
    run = (checkpoint and checkpoint.read(driver)) or Run(_started(job, settings.seed(), 0))
    progress = Progress(settings.progress, settings.n_init * driver.n_rows)
    try:
        while True:
            was_stopped = _run(job, driver, run, progress, callback, checkpoint)
            seed, start = run.state.seed
            loss = _loss(_as_map(job, run.state, driver), job) if settings.n_init > 1 else 0.0
            best = run.best if run.best and run.best.loss <= loss else Finished(loss, run.state)
            if was_stopped or start + 1 == settings.n_init:
                if checkpoint is not None:
                    checkpoint.write(run)
                return best.state
            run = Run(_started(job, seed, start + 1), best)
    finally:
        progress.close()


def _started(job: Job, seed: int, start: int) -> State:
    state = State((seed, start))
    state.codebook = initialization.start(job, state)
    return state


def _run(
    job: Job,
    driver: Driver,
    run: Run,
    progress: Progress,
    callback: Callback | None,
    checkpoint: Checkpoint | None,
) -> bool:
    """Take one start through its steps; return whether the callback asked to stop."""
    state, start = run.state, run.state.seed[1]
    if checkpoint is not None:  # so that a path that cannot be written costs no training
        checkpoint.write_if_due(run)
    for index, _ in enumerate(driver.steps(state), len(state.history)):
        record = state.history[-1]
        if checkpoint is not None:
            checkpoint.write_if_due(run)
        progress.update(start * driver.n_rows + record.rows_seen, record.error)
        if callback is not None:
            codebook = job.publish(state)
            answer = callback(Step(index, driver.n_steps, start, *record, codebook, job.topology))
            # Not any truthy value: `lambda step: log.write(...)` returns a count.
            if answer is True or answer is np.True_:
                return True
    return False


def _loss(trained: Map, job: Job) -> float:
    """Rank starts by both errors, since a twisted map often has the lower QE."""
    quantization = trained.quantization_error(job.pool, job.n_threads)
    topographic = trained.topographic_error(job.pool, n_threads=job.n_threads)
    return quantization * (1 + TOPOGRAPHIC_WEIGHT * topographic)
