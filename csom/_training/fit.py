"""A whole fit: run each start to its end, and keep the best."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csom._data.sources import as_table, checked_weights
from csom._data.table import HELD_VALUES, Table
from csom._map import Map
from csom._training import initialization
from csom._training.batch import BatchDriver
from csom._training.job import Driver, Job, Record, State
from csom._training.progress import Progress
from csom._training.sampled import SampledDriver
from csom._training.sequential import OnlineDriver
from csom._training.settings import Settings
from csom.topology import Topology

# About the rate at which the final sigma trades one error for the other.
TOPOGRAPHIC_WEIGHT = 2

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


def history_columns(records: list[Record]) -> dict[str, NDArray[Any]]:
    """Turn one record per step into one array per quantity."""
    return {name: np.array([r[i] for r in records]) for i, name in enumerate(Record._fields)}


def with_weights(table: Table, sample_weight: Any) -> Table:
    """Return the rows with the user's weights, if there are any."""
    if sample_weight is None:
        return table
    return table.weighted(checked_weights(sample_weight, "sample_weight"))


def fit(
    X: Any, settings: Settings, sample_weight: Any = None, callback: Callback | None = None
) -> Fit:
    """Train a map on `X`."""
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of one csom.Step, not {callback!r}.")
    table = as_table(X, None, settings.masked, settings.n_threads).held()
    job = Job(with_weights(table, sample_weight), settings)
    driver = DRIVERS[settings.algorithm](job)
    seed = settings.seed()
    progress = Progress(settings.progress, settings.n_init * driver.n_rows)
    best: tuple[float, Map, State] | None = None
    try:
        for start in range(settings.n_init):
            state = State((seed, start))
            state.codebook = initialization.start(job, state)
            was_stopped = _run(job, driver, state, start, progress, callback)
            trained = _as_map(job, state, driver)
            loss = _loss(trained, job) if settings.n_init > 1 else 0.0
            if best is None or loss < best[0]:
                best = (loss, trained, state)
            if was_stopped:
                break
    finally:
        progress.close()
    assert best is not None
    _, trained, state = best
    is_on_disk = not table.is_in_memory or (isinstance(X, np.memmap) and X.size > HELD_VALUES)
    labels = None if is_on_disk else trained.nearest(table, job.n_threads)
    return Fit(trained, labels, history_columns(state.history))


def _as_map(job: Job, state: State, driver: Driver) -> Map:
    # Training on complete rows searched without a mask, which later rows may need.
    earlier = driver.search if job.space.masked == job.columns.has_gaps else None
    return Map(job.publish(state), job.topology, job.space, earlier)


def _run(
    job: Job,
    driver: Driver,
    state: State,
    start: int,
    progress: Progress,
    callback: Callback | None,
) -> bool:
    """Take one start through its steps; return whether the callback asked to stop."""
    for index, _ in enumerate(driver.steps(state)):
        record = state.history[-1]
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
