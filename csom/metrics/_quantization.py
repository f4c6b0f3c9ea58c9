"""How closely the prototypes stand in for the rows."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from csom import _checks
from csom._core.search import UnmatchedRow
from csom._data.columns import summarize
from csom._data.table import Table
from csom._map import Map
from csom._som import SOM, Data
from csom._training import batch, neighborhoods
from csom._types import Floats, Units
from csom.metrics._common import final_sigma, opened, placed_matches, require_euclidean

_KMEANS_TOLERANCE = 1e-3


def explained_variance(som: SOM, X: Data) -> float:
    """Return the share of the variance of `X` that survives replacing rows by their prototypes.

    This is ``1 - sum |x - w_bmu|**2 / sum |x - mean|**2`` in the map's scaled space. 1 is best.
    For rows that are all equal it is 1 if a prototype matches them, and 0 otherwise.
    """
    fitted, n_threads = opened(som)
    require_euclidean(fitted, "explained_variance")
    table, lost, n_rows = fitted.table(X, n_threads), 0.0, 0
    variance = float((fitted.space.scaled(summarize(table, n_threads).deviation) ** 2).sum())
    for _, distances in placed_matches(fitted, table, 1, n_threads):
        lost, n_rows = lost + float((distances**2).sum()), n_rows + len(distances)
    lost = lost / n_rows if n_rows else np.nan
    return 1 - lost / variance if variance else float(lost == 0)


def dead_units(som: SOM, X: Data) -> Units:
    """Return the numbers of the units that win no row of `X`, in ascending order."""
    fitted, n_threads = opened(som)
    return np.flatnonzero(fitted.hits(fitted.table(X, n_threads), n_threads) == 0)


def unit_errors(som: SOM, X: Data) -> Floats:
    """Return each unit's mean distance to the rows it wins, ``(n_units,)``; NaN if it has none."""
    fitted, n_threads = opened(som)
    n_units = len(fitted.codebook)
    totals, hits = np.zeros(n_units), np.zeros(n_units)
    for units, distances in placed_matches(fitted, fitted.table(X, n_threads), 1, n_threads):
        totals += np.bincount(units[:, 0], distances[:, 0], n_units)
        hits += np.bincount(units[:, 0], minlength=n_units)
    return np.divide(totals, hits, out=np.full(n_units, np.nan), where=hits > 0)


def distortion(som: SOM, X: Data, sigma: float | None = None) -> float:
    """Return Kohonen's distortion: the mean over rows of ``sum_k h(bmu, k) |x - w_k|**2``.

    Lower is better, but it grows with the number of neighbours, so it cannot rank topologies.

    Parameters
    ----------
    som : SOM
        A fitted map, whose neighbourhood function is `h`.
    X : array of shape (n_rows, n_features)
    sigma : float, optional
        In grid steps; by default the sigma at which training ended.
    """
    fitted, n_threads = opened(som)
    fitted, table = _for_complete_rows(fitted, X, "distortion", n_threads)
    width = final_sigma(som) if sigma is None else _checks.number("sigma", sigma)
    neighborhood = neighborhoods.resolve(som.neighborhood)
    cells = _sum_cells(fitted, table, n_threads)
    # Expanding the square leaves three sums per unit: of x, of 1, and of |x|^2. Smoothing those
    # takes the place of a rows-by-units table.
    prototypes = fitted.space.scaled(fitted.codebook - cells.origin)
    sums, lengths = fitted.space.scaled(cells.sums), _dots(prototypes, prototypes)
    squares = cells.squared_errors + 2 * _dots(prototypes, sums) - cells.hits * lengths
    totals = np.column_stack([sums, cells.hits, squares])
    others = batch.smoothed(totals.copy(), fitted.topology, neighborhood, width, n_threads)
    # A unit's own rows are counted apart, as their small distances would cancel in that expansion.
    own_weight = float(neighborhood(np.zeros(1), width)[0])
    others -= own_weight * totals
    total = (others[:, -1] - 2 * _dots(prototypes, others[:, :-2]) + others[:, -2] * lengths).sum()
    total += own_weight * cells.squared_errors.sum()
    return max(float(total), 0.0) / table.n_rows


def kmeans_error(som: SOM, X: Data, max_iterations: int = 20) -> float:
    """Return the quantization error that as many prototypes reach when freed from the grid.

    It is a floor for ``som.quantization_error(X)``, and the gap is the price of the map's order.
    Lloyd's k-means starts from the codebook, moves unused prototypes to badly served rows, and
    stops once an iteration gains under 0.1%. Like any k-means it finds a local optimum.

    Parameters
    ----------
    som : SOM
    X : array of shape (n_rows, n_features)
    max_iterations : int, default 20
    """
    fitted, n_threads = opened(som)
    fitted, table = _for_complete_rows(fitted, X, "kmeans_error", n_threads)
    least = np.inf
    for _ in range(_checks.count("max_iterations", max_iterations) + 1):
        cells = _sum_cells(fitted, table, n_threads)
        error = float(cells.errors.sum()) / table.n_rows
        has_settled = error >= least * (1 - _KMEANS_TOLERANCE)
        least = min(least, error)
        if has_settled:
            break
        codebook, used = fitted.codebook.astype(np.float64), cells.hits > 0
        codebook[used] = cells.origin + cells.sums[used] / cells.hits[used, None]
        # Each unused prototype splits one of the costliest cells, at its farthest row.
        costliest = np.argsort(-cells.errors, kind="stable")[: min(used.sum(), (~used).sum())]
        codebook[np.flatnonzero(~used)[: len(costliest)]] = table.take(cells.farthest[costliest])
        fitted = Map(codebook, fitted.topology, fitted.space, fitted.search)
    return least


def _dots(a: Floats, b: Floats) -> Floats:
    return np.einsum("ij,ij->i", a, b)


def _for_complete_rows(fitted: Map, X: Data, measure: str, n_threads: int) -> tuple[Map, Table]:
    require_euclidean(fitted, measure)
    table = fitted.table(X, n_threads).held()
    if not fitted.space.masked:
        return fitted, table
    if summarize(table, n_threads).has_gaps:
        raise ValueError(
            f"{measure} is not defined for the gaps that missing='mask' allows. "
            "Pass the complete rows of X."
        )
    return Map(fitted.codebook, fitted.topology, replace(fitted.space, masked=False)), table


class _Cells(NamedTuple):
    """Per unit, over the rows it wins."""

    origin: Floats
    sums: Floats  # of x - origin
    hits: Floats
    errors: Floats
    squared_errors: Floats
    farthest: Units  # a row number


def _sum_cells(fitted: Map, table: Table, n_threads: int) -> _Cells:
    n_units, origin = len(fitted.codebook), fitted.codebook.mean(axis=0, dtype=np.float64)
    if table.is_sparse:  # which any other origin would fill in
        origin.fill(0)
    totals = fitted.search.sums(origin, table.known_rows or 0)
    squared_errors, largest = np.zeros((2, n_units))
    farthest = np.zeros(n_units, np.intp)
    for first, rows in table.chunks():
        try:
            matches = fitted.search.match(rows, 1, n_threads)
        except UnmatchedRow as error:
            table.reject(first + error.row)
        units, distances = matches[0][:, 0], matches[1][:, 0]
        fitted.search.add(totals, rows, None, n_threads, units)
        squared_errors += np.bincount(units, distances**2, n_units)
        np.maximum.at(largest, units, distances)
        records = np.flatnonzero(distances == largest[units])
        farthest[units[records]] = first + records
    sums, errors = totals.finish()
    return _Cells(origin, sums[:, :-1], sums[:, -1], errors, squared_errors, farthest)
