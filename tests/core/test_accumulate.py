import numpy as np
import pytest

from csom._core.accumulate import column_stats
from csom._search import Search

pytestmark = [
    pytest.mark.parametrize("dtype", [np.float32, np.float64]),
    pytest.mark.parametrize("features", [1, 3, 8, 21, 300]),
]


@pytest.mark.parametrize("n_threads", [1, 2, 5])
def test_totals_are_added_in_row_order(simd_target, rng, dtype, features, n_threads):
    n = 300_000 // (features + 10)
    X = rng.normal(size=(n, features)).astype(dtype)
    units, weights = rng.integers(0, 23, n), rng.random(n)
    codebook, factors, origin = rng.random((23, features)), *rng.random((2, features))
    distances = np.sqrt((((X - codebook[units]) * factors) ** 2).sum(axis=1))
    expected = np.zeros((23, features + 2))
    np.add.at(expected, units, np.c_[X - origin, np.ones(n), distances] * weights[:, None])

    sums, errors = np.zeros((23, features + 1)), np.zeros(23)
    Search(codebook, factors).accumulate(X, units, origin, sums, errors, weights, n_threads)
    np.testing.assert_array_equal(np.c_[sums, errors], expected)


def test_column_stats_match_numpy_on_any_threads(simd_target, rng, dtype, features):
    X = rng.normal(5, 2, (800_000 // (features + 8), features)).astype(dtype)
    shift = rng.random(features)
    stats = column_stats(X, shift, 1)
    expected = [X.min(0), X.max(0), (X - shift).sum(0), ((X - shift) ** 2).sum(0)]
    np.testing.assert_allclose(stats, expected, rtol=1e-10)
    np.testing.assert_array_equal(column_stats(X, shift, 3), stats)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_column_sums_show_a_value_that_is_not_finite(simd_target, dtype, features, value):
    X = np.ones((50, features), dtype)
    X[20, -1] = value
    sums = column_stats(X, np.zeros(features))[2]
    assert np.flatnonzero(~np.isfinite(sums)).tolist() == [features - 1]
