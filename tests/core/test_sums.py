import numpy as np
import pytest

from csom._search import Search
from tests import oracle


def totals(codebook, factors, origin, X, weights, n_threads, cuts=(), units=None):
    search = Search(codebook, factors)
    sums = search.sums(origin, len(X))
    for part in np.split(np.arange(len(X)), cuts):
        shares, known = (None if each is None else each[part] for each in (weights, units))
        search.add(sums, X[part], shares, n_threads, known)
    return np.column_stack(sums.finish())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("features", [1, 3, 8, 21, 300])
@pytest.mark.parametrize("n_units", [5, 23, 200])
@pytest.mark.parametrize("weighted", [False, True])
def test_sums_have_the_same_bytes_however_the_work_is_shared(
    simd_target, rng, dtype, features, n_units, weighted
):
    n = 200_000 // (features + 10)
    X = rng.normal(size=(n, features)).astype(dtype)
    codebook, origin = rng.normal(size=(n_units, features)), rng.random(features)
    weights, factors = (rng.random(n), rng.random(features)) if weighted else (None, None)
    scale = factors if weighted else 1.0
    units = Search(codebook, factors).nearest(X)
    np.testing.assert_array_equal(units[:50], oracle.nearest(X[:50], codebook, scale))
    terms = np.c_[X - origin, np.ones(n), np.linalg.norm((X - codebook[units]) * scale, axis=1)]
    expected = np.zeros((n_units, features + 2))
    np.add.at(expected, units, terms * weights[:, None] if weighted else terms)

    given = codebook, factors, origin, X, weights
    found = totals(*given, 1)
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-10)
    for n_threads in (2, 5):
        np.testing.assert_array_equal(totals(*given, n_threads), found)
    np.testing.assert_array_equal(totals(*given, 2, cuts=[1, 34, n // 3]), found)
    np.testing.assert_array_equal(totals(*given, 3, cuts=[n // 2], units=units), found)


def test_finished_sums_take_no_more_rows(rng):
    search = Search(rng.random((4, 2)))
    sums = search.sums(np.zeros(2), 9)
    sums.finish()
    with pytest.raises(ValueError, match="finished"):
        search.add(sums, rng.random((9, 2)))
