import numpy as np
import pytest

from csom._core.stats import column_stats

pytestmark = [
    pytest.mark.parametrize("dtype", [np.float32, np.float64]),
    pytest.mark.parametrize("features", [1, 3, 8, 21, 300]),
]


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
