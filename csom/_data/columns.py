"""What one pass over a table tells about its columns."""

from __future__ import annotations

import math
import zlib
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from csom._core.stats import column_stats, observed_stats, weighted_sums
from csom._data.partitions import DaskTable
from csom._data.sampling import Thinner
from csom._data.table import VIEWED_ROWS, Rows, Table, Weights
from csom._types import Floats


@dataclass
class Columns:
    """Each column's range and weighted moments over its observed values, ``(n_features,)`` each."""

    low: Floats
    high: Floats
    mean: Floats
    squares: Floats  # about the mean
    weight: Floats
    has_gaps: bool = False
    checksum: int = 0  # of the rows in their order, if asked for

    @property
    def deviation(self) -> Floats:
        """The standard deviations."""
        return np.sqrt(self.squares / _positive(self.weight))

    def merged(self, later: Columns) -> Columns:
        """Return the summary of both sets of rows."""
        weight = self.weight + later.weight
        with np.errstate(over="ignore", invalid="ignore"):
            share, step = later.weight / _positive(weight), later.mean - self.mean
            return Columns(
                np.minimum(self.low, later.low),
                np.maximum(self.high, later.high),
                self.mean + step * share,
                self.squares + later.squares + step * (self.weight * share) * step,
                weight,
                self.has_gaps or later.has_gaps,
                zlib.crc32(later.checksum.to_bytes(4), self.checksum),
            )


def summarize(table: Table, n_threads: int, checksum: bool = False) -> Columns:
    """Read the table once, and reject it if a value is neither finite nor a permitted gap."""
    return table.reduce(partial(_summarize, checksum=checksum), Columns.merged, n_threads)


def survey(table: Table, n_threads: int, checksum: bool = False) -> tuple[Columns, Table]:
    """Return the summary, and a table in memory to draw samples from, in as few reads as can be."""
    if table.is_in_memory:
        return summarize(table, n_threads, checksum), table
    if isinstance(table, DaskTable):
        return table.reduce_and_sample(partial(_summarize, checksum=checksum), Columns.merged)
    thinner = Thinner(table)
    return _summarize(table, n_threads, checksum, thinner), thinner.sample()


def _summarize(
    table: Table, n_threads: int, checksum: bool, thinner: Thinner | None = None
) -> Columns:
    columns, crc = None, 0
    # The chunk size is fixed so that the sums round alike for every memory layout.
    size = VIEWED_ROWS if table.is_sparse else table.rows_per_copy
    for first, rows in (table if checksum else table.compact()).chunks(size):
        more = _of_chunk(rows, table.weights_of(first, rows), table.masked, n_threads)
        columns = more if columns is None else columns.merged(more)
        # Rows are at most twice as far from each other as from the mean.
        if not math.isfinite(4 * float(columns.squares.max()) * table.n_features) or (
            columns.has_gaps and not table.masked
        ):
            table.reject()
        if checksum:
            parts = (
                [rows] if isinstance(rows, np.ndarray) else [rows.data, rows.indices, rows.indptr]
            )
            for part in parts:
                crc = zlib.crc32(np.ascontiguousarray(part).data, crc)
        if thinner is not None:
            thinner.add(first, rows)
    assert columns is not None
    columns.checksum = crc
    return columns


def _of_chunk(rows: Rows, weights: Weights, masked: bool, n_threads: int) -> Columns:
    with np.errstate(over="ignore", invalid="ignore"):
        if not isinstance(rows, np.ndarray):
            return _of_sparse(rows, weights)
        # Sums about a real row keep their precision when the data lie far from zero.
        shift, has_gaps = rows[0].astype(np.float64), False
        low, high, total, squares = column_stats(rows, shift, n_threads)
        if masked and not math.isfinite(squares.sum()):  # gaps, or else an error to come
            low, high, total, squares, weight, shift = observed_stats(rows, weights)
            offset, has_gaps = total / _positive(weight), True
        else:
            if weights is not None:
                total, squares = weighted_sums(rows, shift, weights, n_threads)
            weight = np.full(len(shift), float(len(rows)) if weights is None else weights.sum())
            offset = total / weight
        squares = np.maximum(squares - total * offset, 0)
        return Columns(low, high, shift + offset, squares, weight, has_gaps)


def _of_sparse(rows: Any, weights: Weights) -> Columns:
    n_rows, n_features = rows.shape
    weights = np.ones(n_rows) if weights is None else weights
    values, places = rows.data.astype(np.float64), rows.indices.astype(np.intp)
    shares = np.repeat(weights, np.diff(rows.indptr))
    has_zeros = np.bincount(places, minlength=n_features) < n_rows
    zeros = np.maximum(weights.sum() - np.bincount(places, shares, n_features), 0) * has_zeros
    if has_gaps := bool((is_gap := np.isnan(values)).any()):
        values, places, shares = values[~is_gap], places[~is_gap], shares[~is_gap]
    low, high = np.where(has_zeros, 0, np.inf), np.where(has_zeros, 0, -np.inf)
    np.minimum.at(low, places, values)
    np.maximum.at(high, places, values)
    weight = zeros + np.bincount(places, shares, n_features)
    mean = np.bincount(places, shares * values, n_features) / _positive(weight)
    mean = np.where(low == high, low, mean)  # a constant column must have no spread
    squares = np.bincount(places, shares * (values - mean[places]) ** 2, n_features)
    return Columns(low, high, mean, squares + zeros * mean**2, weight, has_gaps)


def _positive(weight: Floats) -> Floats:
    return np.where(weight > 0, weight, 1)
