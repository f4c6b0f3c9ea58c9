"""Training on a stream: order the map on a reservoir while it is young, then only fold rows in."""

from __future__ import annotations

import copy
import math
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csom import _checks
from csom._core.search import UnmatchedRow
from csom._data.columns import summarize
from csom._data.reservoir import Reservoir
from csom._data.sources import as_table
from csom._data.streams import is_empty
from csom._data.table import Table
from csom._map import Map
from csom._training.fit import Fit, fit, history_columns, with_weights
from csom._training.folding import RunningMeans
from csom._training.job import Record
from csom._training.settings import Settings
from csom._training.stream import Ordering, Stream
from csom.topology import Topology, automatic_shape, resolve
from csom.topology._lattices import Lattice

KEPT_ROWS_PER_UNIT, FEWEST_KEPT_ROWS = 50, 8192
MOST_KEPT_VALUES, FEWEST_KEPT_ROWS_PER_UNIT = 8_000_000, 8  # for wide data
FREEZING_ROWS_PER_UNIT, FEWEST_FREEZING_ROWS = 1000, 100_000
FALLBACK_UNITS = 100
ASSUMED_ROWS_PER_UNIT = 10  # behind a map whose rows are not known

# Between orderings, brief training makes room for new kinds of rows, which folding cannot.
REFINING_GROWTH, REFINING_EPOCHS, REFINING_WIDTH = 9 / 8, 4, 2
# Each block moves the whole codebook, so large maps need longer ones for that to cost little.
FEWEST_BLOCK_ROWS, BLOCK_ROWS_PER_UNIT = 8192, 8
MOST_HISTORY_LINES = 1000


def partial_fit(
    earlier: Fit | None,
    X: Any,
    settings: Settings,
    sample_weight: Any,
    freeze_after: float | None,
    half_life: float | None,
) -> Fit | None:
    """Return what `earlier`, which is not changed, becomes after the rows of `X`."""
    _check_options(freeze_after, half_life)
    if is_empty(X):  # a quiet spell in the stream
        return earlier
    if earlier is None:
        grid, means = _given_grid(settings), None
        whole = as_table(X, None, settings.masked, settings.n_threads)
        stream = _new_stream(grid.n_units, whole.n_features, settings.seed())
    else:
        _check_unchanged(earlier.map, settings)
        grid, whole = earlier.map.topology, earlier.map.table(X, settings.n_threads)
        stream = earlier.stream or Stream(0, ASSUMED_ROWS_PER_UNIT * grid.n_units)
        means = RunningMeans(earlier.map, stream, settings)

    block_rows = max(FEWEST_BLOCK_ROWS, BLOCK_ROWS_PER_UNIT * grid.n_units)
    stream = _read(with_weights(whole, sample_weight), block_rows, stream, means, half_life)
    stream = replace(stream, rows_seen=stream.rows_seen + whole.n_rows)
    latest = means
    if (ordering := stream.ordering) is not None:
        if freeze_after is None:
            freeze_after = max(FREEZING_ROWS_PER_UNIT * grid.n_units, FEWEST_FREEZING_ROWS)
        n_rows, is_last = stream.rows_seen, stream.rows_seen >= freeze_after
        is_anew = is_last or n_rows >= 2 * ordering.ordered_at
        if is_anew or n_rows >= REFINING_GROWTH * ordering.refined_at:
            ordered_at = n_rows if is_anew else ordering.ordered_at
            ordering = Ordering(ordering.reservoir.compacted(), ordering.seed, ordered_at, n_rows)
            start = None if is_anew or means is None else means.codebook
            latest = _trained(ordering, whole, means, _training(settings, grid, ordering, start))
        stream = replace(stream, ordering=None if is_last else ordering)

    assert latest is not None
    record = Record(latest.sigma, math.nan, stream.rows_seen, (means or latest).error)
    stream = replace(stream, masses=latest.masses, precise=latest.precise)
    return Fit(latest.published(), None, _extended_history(earlier, record), stream)


def _new_stream(n_units: int, n_features: int, seed: int) -> Stream:
    wanted = max(KEPT_ROWS_PER_UNIT * n_units, FEWEST_KEPT_ROWS)
    affordable = max(MOST_KEPT_VALUES // n_features, FEWEST_KEPT_ROWS_PER_UNIT * n_units)
    return Stream(0, 0.0, ordering=Ordering(Reservoir(min(wanted, affordable)), seed))


def _read(
    table: Table,
    block_rows: int,
    stream: Stream,
    means: RunningMeans | None,
    half_life: float | None,
) -> Stream:
    """Fold each block of rows in and offer it to the reservoir, where there is either."""
    ordering, weight = stream.ordering, stream.weight
    if means is None:
        summarize(table, n_threads=1)  # rejects bad values, as folding otherwise does
    for first, rows in table.chunks(block_rows):
        n_rows, weights = rows.shape[0], table.weights_of(first, rows)
        weight += n_rows if weights is None else float(weights.sum())
        if means is not None:
            fading = 0.5 ** (n_rows / half_life) if half_life and ordering is None else 1.0
            try:
                means.fold(rows, weights, fading)
            except UnmatchedRow as error:
                table.reject(first + error.row)
        if ordering is not None:
            rng = np.random.default_rng((ordering.seed, stream.rows_seen + first))
            weights = np.ones(n_rows) if weights is None else weights
            ordering = replace(ordering, reservoir=ordering.reservoir.offered(rows, weights, rng))
    return replace(stream, weight=weight, ordering=ordering)


def _training(
    settings: Settings, grid: Topology, ordering: Ordering, start: NDArray[Any] | None
) -> Settings:
    """Return the settings that order the map anew, or that refine the prototypes `start`."""
    settings = copy.copy(settings)
    settings.topology, settings.shape, settings.random_state = grid, None, ordering.seed
    if start is not None:
        end = settings.sigma_schedule(grid)(1.0)
        settings.algorithm, settings.epochs, settings.n_init = "batch", REFINING_EPOCHS, 1
        settings.init, settings.sigma = start, (REFINING_WIDTH * end, end)
    return settings


def _trained(
    ordering: Ordering, chunk: Table, means: RunningMeans | None, settings: Settings
) -> RunningMeans:
    """Return a map fitted to the reservoir, ready for later rows."""
    rows, weights = ordering.reservoir.sample()
    table = as_table(_all_observed(rows, means) if settings.masked else rows, None, settings.masked)
    table.names = chunk.names if means is None else means.space.names
    trained = fit(table, settings, weights if np.ptp(weights) else None).map
    means = RunningMeans(trained, Stream(len(weights), 0.0), settings)
    means.weigh(rows, weights)
    return means


def _all_observed(rows: Any, means: RunningMeans | None) -> Any:
    """Give one value to each column that has none, which fit refuses but a stream may yet fill."""
    if not isinstance(rows, np.ndarray) or not (is_blank := np.isnan(rows).all(axis=0)).any():
        return rows
    rows = rows.copy()
    rows[0, is_blank] = 0 if means is None else means.codebook[:, is_blank].mean(axis=0)
    return rows


def _extended_history(earlier: Fit | None, record: Record) -> dict[str, NDArray[Any]]:
    history = history_columns([record])
    if earlier is None or not len(earlier.history["sigma"]):
        return history
    return {
        name: np.concatenate([earlier.history[name][1 - MOST_HISTORY_LINES :], line])
        for name, line in history.items()
    }


def _given_grid(settings: Settings) -> Topology:
    shape = settings.shape
    if shape is None and np.ndim(settings.init) == 3:
        shape = np.shape(settings.init)[:2]
    if shape is None and not isinstance(settings.topology, Topology):
        # Not an error, since scikit-learn requires partial_fit to work with default parameters.
        shape = automatic_shape(settings.topology, FALLBACK_UNITS)
        warnings.warn(
            "partial_fit needs a shape, as it cannot know how many rows will come. "
            f"It uses {shape}; pass your own, such as SOM((20, 20)).",
            stacklevel=4,
        )
    return resolve(settings.topology, shape)


def _check_options(freeze_after: float | None, half_life: float | None) -> None:
    if freeze_after not in (None, math.inf):
        _checks.number("freeze_after", freeze_after)
    if half_life not in (None, math.inf) and not _checks.number("half_life", half_life):
        raise ValueError("half_life must be a number of rows above 0, or None to forget nothing.")


def _check_unchanged(fitted: Map, settings: Settings) -> None:
    space, grid, shape = fitted.space, fitted.topology, settings.shape
    # Only the product of scaling and feature weights is kept, so with a scale the rest is unknown.
    weights = settings.space(space.n_features, space.names).factors
    is_scaled = bool(np.any(space.factors != weights))
    is_changed = {
        "shape": shape is not None and grid.shape not in (tuple(shape), (1, math.prod(shape))),
        "topology": isinstance(grid, Lattice)
        and isinstance(settings.topology, str)
        and resolve(settings.topology, grid.shape) != grid,
        "metric": settings.metric != space.metric,
        "missing": settings.masked != space.masked,
        "scale or feature_weights": is_scaled if settings.scale is None else space.factors is None,
    }
    for name in filter(is_changed.get, is_changed):
        raise ValueError(
            f"partial_fit cannot change a map's {name} setting. Set it back, or start a new SOM."
        )
