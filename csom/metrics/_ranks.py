"""Measures that compare who is near whom in the data and on the grid."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from csom import _checks
from csom._core.ranks import excess_rank
from csom._data.columns import summarize
from csom._data.sampling import fixed_sample, spread_indices
from csom._data.table import Rows
from csom._map import Map
from csom._som import SOM, Data
from csom._types import Floats, Units
from csom.metrics._common import Estimate, opened

_VALUES_PER_BLOCK = 1 << 17
_TIE_DECIMALS = 9


def trustworthiness(som: SOM, X: Data, k: int = 5, sample_size: int | None = 2000) -> Estimate:
    """Return how far rows that are neighbours on the map are neighbours in the data, 0 to 1.

    This is Venna and Kaski's measure: each of a row's `k` nearest rows on the map is charged by
    how far past `k` it ranks in the data. Rows that tie, as those on one unit do, count with the
    average over all their orders. 1 is best, and a random map scores about 0.5.

    Parameters
    ----------
    som : SOM
    X : array of shape (n_rows, n_features)
    k : int, default 5
        Less than half the number of rows used.
    sample_size : int or None, default 2000
        The cost is quadratic, so larger inputs are sampled, the same way each time, and `k`
        then counts neighbours within the sample. None uses every row.

    Returns
    -------
    Estimate
        A float with ``sampled``, ``n_used`` and ``n_total``.
    """
    return _rank_agreement(som, X, k, sample_size, neighbors_from_map=True)


def neighborhood_preservation(
    som: SOM, X: Data, k: int = 5, sample_size: int | None = 2000
) -> Estimate:
    """Return how far rows that are neighbours in the data stay so on the map, 0 to 1.

    Also called continuity. It is `trustworthiness` with the two spaces swapped, and takes the
    same parameters.
    """
    return _rank_agreement(som, X, k, sample_size, neighbors_from_map=False)


def topographic_product(som: SOM, sample_size: int | None = 1000) -> Estimate:
    """Return Bauer and Pawelzik's topographic product, which needs no data.

    It is near 0 when the grid suits the prototypes, negative when the grid has too few
    dimensions and folds, and positive when it has too many. Units that tie on the grid are
    ordered by their prototypes, and the other way round.

    Parameters
    ----------
    som : SOM
    sample_size : int or None, default 1000
        On a larger map, average over this many units, each still ranked against all others.

    Returns
    -------
    Estimate
        A float with ``sampled``, ``n_used`` and ``n_total``.
    """
    fitted, n_threads = opened(som)
    n_units = len(fitted.codebook)
    units = np.arange(n_units)
    chosen, size = units, _size(sample_size, n_units)
    if size < n_units:
        chosen = spread_indices(n_units, size, np.random.default_rng(0))
    total = 0.0
    for in_data, on_grid in _both_distances(fitted, fitted.codebook, units, chosen, n_threads):
        lines, by_data = np.arange(len(in_data))[:, None], np.lexsort((on_grid, in_data))[:, :-1]
        in_data, on_grid = in_data[lines, by_data], on_grid[lines, by_data]
        logs = _floored_log(in_data) + _floored_log(on_grid)
        ratios = (logs[lines, on_grid.argsort(kind="stable")] - logs).sum(axis=0)
        total += float((ratios.cumsum() / (2 * units[1:])).sum())
    return Estimate(total / (size * max(n_units - 1, 1)), size, n_units, "units")


def _floored_log(distances: Floats) -> Floats:
    """Identical prototypes have no logarithm; count them as very close."""
    floor = 1e-12 * distances.max(axis=1, keepdims=True, initial=0.0)
    return np.log(np.maximum(distances, np.where(floor > 0, floor, 1.0)))


def _size(sample_size: int | None, available: int) -> int:
    if sample_size is None:
        return available
    return min(_checks.count("sample_size", sample_size), available)


def _both_distances(
    fitted: Map, points: Rows, units: Units, chosen: Units, n_threads: int
) -> Iterator[tuple[Floats, Floats]]:
    """Yield, in blocks, the data and grid distances from the chosen points to all points.

    A point is infinitely far from itself, so that it ranks last.
    """
    search, topology = fitted.space.search(points, prune=False), fitted.topology
    size = max(1, _VALUES_PER_BLOCK // len(points))
    used, places = np.unique(units, return_inverse=True)  # many rows may share a unit
    for first in range(0, len(chosen), size):
        block = chosen[first : first + size]
        in_data = search.distances(points[block], n_threads)
        # Rounding restores the ties between equal grid distances that were computed differently.
        steps = topology.distance(units[block, None], used) / topology.step
        on_grid = steps.astype(np.float64, copy=False).round(_TIE_DECIMALS).take(places, axis=1)
        itself = np.arange(len(block)), block
        in_data[itself] = on_grid[itself] = np.inf
        yield in_data, on_grid


def _rank_agreement(
    som: SOM, X: Data, k: int, sample_size: int | None, neighbors_from_map: bool
) -> Estimate:
    fitted, n_threads = opened(som)
    table, k = fitted.table(X, n_threads), _checks.count("k", k)
    columns = summarize(table, n_threads)  # rejects a NaN by its row number, in the sample or not
    rows = fixed_sample(table, _size(sample_size, table.n_rows))
    units = fitted.search.nearest(rows, n_threads)
    n_total = table.n_rows - int((units < 0).sum())
    rows, units = rows[units >= 0], units[units >= 0]
    if columns.has_gaps:  # Filling them from the map would flatter it.
        rows = np.where(np.isnan(rows), columns.mean, rows)
    if 2 * k >= (n := len(rows)):
        raise ValueError(f"k={k} must be less than half of the {n} rows used. Lower k.")
    penalty = 0.0
    for in_data, on_grid in _both_distances(fitted, rows, units, np.arange(n), n_threads):
        near, judged = (on_grid, in_data) if neighbors_from_map else (in_data, on_grid)
        penalty += excess_rank(near, judged, k, n_threads)
    return Estimate(1 - 2 * penalty / (n * k * (2 * n - 3 * k - 1)), n, n_total)
