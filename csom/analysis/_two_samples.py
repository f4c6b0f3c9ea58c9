"""Tests of whether two samples differ, from sums that one pass gathers."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csom._data.columns import Columns, summarize
from csom._data.sources import as_table
from csom._types import Floats, Units
from csom.analysis._common import ratio

FEWEST_EXPECTED = 5  # the usual condition of the chi-squared test


class Moments:
    """The count, mean and variance of each column's observed values; NaN if too few."""

    n_rows = 0
    _columns: Columns | None = None

    def add(self, rows: Any, n_threads: int) -> None:
        """Take in dense or sparse rows, in which NaN is a gap."""
        more = summarize(as_table(rows, masked=True), n_threads)
        self._columns = columns = self._columns.merged(more) if self._columns else more
        self.n_rows += rows.shape[0]
        self.counts, self.gaps = columns.weight, self.n_rows - columns.weight
        self.means = np.where(self.counts > 0, columns.mean, np.nan)
        self.variances = ratio(columns.squares, self.counts - 1)


def mean_p_values(old: Moments, new: Moments, tolerated: Any = 0.0) -> Floats:
    """Test each column for a change of its mean by more than `tolerated`, in either direction."""
    from scipy.special import stdtr

    change = np.maximum(np.abs(new.means - old.means) - tolerated, 0)
    # If nothing changed, both samples have the pooled variance. A small sample that happens to
    # miss a skewed column's rare values underestimates its own, so the larger error is used.
    counts, variances = np.array([old.counts, new.counts]), np.array([old.variances, new.variances])
    freedom = counts.sum(axis=0) - 2
    pooled = ratio(np.nansum(variances * (counts - 1), axis=0), freedom)
    error = np.sqrt(
        np.fmax(ratio(variances, counts).sum(axis=0), ratio(pooled, counts).sum(axis=0))
    )
    with np.errstate(divide="ignore", invalid="ignore"):  # a constant column has no error
        return np.nan_to_num(2 * stdtr(freedom, -change / error), nan=1.0)


def histogram_p_value(old: Units, new: Units) -> float:
    """Test whether two histograms have the same shares; bins with few rows count as one."""
    from scipy.special import chdtrc

    counts = np.array([old, new], np.float64)
    sizes = counts.sum(axis=1, keepdims=True)
    is_sparse = counts.sum(axis=0) * sizes.min() / sizes.sum() < FEWEST_EXPECTED
    counts = np.column_stack([counts[:, ~is_sparse], counts[:, is_sparse].sum(axis=1)])
    expected = counts.sum(axis=0) * sizes / sizes.sum()
    is_used = expected.min(axis=0) >= 1
    if is_used.sum() < 2:
        return 1.0
    statistic = ((counts - expected)[:, is_used] ** 2 / expected[:, is_used]).sum()
    return float(chdtrc(is_used.sum() - 1, statistic))


def count_p_values(old: NDArray[Any], new: NDArray[Any], n_old: int, n_new: int) -> Floats:
    """Test each kind of row: if nothing changed, it splits between the samples like coin tosses."""
    from scipy.special import betainc

    # Only the sample that has more than its share can have too many.
    has_risen = new * n_old > old * n_new
    more, fewer = np.where(has_risen, [new, old], [old, new])
    chance = np.where(has_risen, n_new, n_old) / (n_old + n_new)
    return np.where(more > 0, np.minimum(2 * betainc(np.maximum(more, 1), fewer + 1, chance), 1), 1)


def corrected(p_values: Floats, n_tests: int) -> Floats:
    """Return Bonferroni's p-values, which bound the chance of any false finding in `n_tests`."""
    return np.minimum(p_values * n_tests, 1)
