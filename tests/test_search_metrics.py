import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import sparse

from csom._core.search import UnmatchedRow
from csom._search import Search
from tests import oracle
from tests.codebooks import KINDS, trained

METRICS = ["euclidean", "cosine", "manhattan"]
few_examples = settings(
    max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
problems = given(
    seed=st.integers(0, 2**32),
    kind=st.sampled_from(KINDS),
    units=st.sampled_from([1, 5, 33, 250]),
    features=st.sampled_from([1, 3, 16, 21, 140]),
    dtype=st.sampled_from([np.float32, np.float64]),
    k=st.sampled_from([1, 1, 2, 4]),
)


def problem(seed, kind, units, features, dtype):
    rng = np.random.default_rng(seed)
    X, codebook = (part.astype(dtype) for part in kind(rng, 40, units, features))
    codebook[~codebook.any(axis=1)] = 1
    return rng, X, codebook, 10.0 ** rng.uniform(-1, 1, features)


@pytest.mark.parametrize("metric", METRICS)
@few_examples
@problems
def test_rows_with_gaps_get_the_nearest_units(
    simd_target, metric, seed, kind, units, features, dtype, k
):
    rng, X, codebook, factors = problem(seed, kind, units, features, dtype)
    X[::2][rng.random(X[::2].shape) < 0.3] = np.nan
    X[0], X[1], k = np.nan, 0, min(k, units)
    search = Search(codebook, factors, metric=metric, masked=True)
    table = search.distances(X)
    tolerance = 1e-14 if metric == "cosine" else 0
    expected = oracle.distances(X, codebook, factors, metric)
    np.testing.assert_allclose(table, expected, rtol=0, atol=tolerance)

    many = np.tile(X, (30, 1))
    for found, distances in (search.match(X, k), [a[-40:] for a in search.match(many, k)]):
        np.testing.assert_array_equal(distances, np.sort(table, axis=1)[:, :k])
        np.testing.assert_array_equal(distances, np.take_along_axis(table, found, axis=1))
        np.testing.assert_array_equal(found < 0, np.isnan(distances))
    np.testing.assert_array_equal(search.nearest(many)[:40], found[:, 0])


@pytest.mark.parametrize("metric", METRICS)
@few_examples
@problems
def test_sparse_rows_get_the_bits_of_dense_ones(
    simd_target, metric, seed, kind, units, features, dtype, k
):
    rng, X, codebook, factors = problem(seed, kind, units, features, dtype)
    X[rng.random(X.shape) > rng.choice([0.05, 0.5])] = 0
    search, k = Search(codebook, factors, metric=metric), min(k, units)
    expected = search.match(X, k)
    np.testing.assert_array_equal(search.match(sparse.csr_array(X), k), expected)
    np.testing.assert_array_equal(search.nearest(sparse.csr_array(X)), expected[0][:, 0])
    np.testing.assert_array_equal(search.distances(sparse.csr_array(X)), search.distances(X))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("form", ["dense", "masked", "sparse"])
def test_totals_follow_the_metric_and_the_gaps(simd_target, rng, metric, form):
    X, codebook = trained(rng, 3000, 12, 50)
    X[rng.random(X.shape) > 0.06] = np.nan if form == "masked" else 0
    X[::30] = rng.random((100, 50))
    factors, weights = rng.random(50), rng.random(len(X))
    search = Search(codebook, factors, metric=metric, masked=form == "masked")
    units, distances = (answer[:, 0] for answer in search.match(X, 1))

    observed = ~np.isnan(X)
    values = X
    if metric == "cosine":
        values = oracle.directions(X, factors) * np.sqrt(observed.mean(axis=1, keepdims=True))
    counts = observed if form == "masked" else np.empty((len(X), 0))
    terms = np.c_[np.nan_to_num(values), np.ones(len(X)), counts, distances] * weights[:, None]
    expected = np.zeros((12, terms.shape[1]))
    np.add.at(expected, units[units >= 0], terms[units >= 0])

    rows, totals = sparse.csr_array(X) if form == "sparse" else X, []
    for n_threads in (1, 3):
        sums = search.sums(np.zeros(50), len(X))
        search.add(sums, rows, weights, n_threads)
        totals.append(np.column_stack(sums.finish()))
    np.testing.assert_allclose(totals[0], expected, rtol=1e-10, atol=1e-12)
    np.testing.assert_array_equal(totals[0], totals[1])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_infinity_is_never_a_gap(rng, metric, masked, form):
    X = np.eye(2000, 600)
    X[1900, 5] = np.inf
    with pytest.raises(UnmatchedRow) as caught:
        Search(rng.random((40, 600)), metric=metric, masked=masked).nearest(form(X))
    assert caught.value.row == 1900


def test_cosine_sees_the_direction_of_a_tiny_row():
    units, distances = Search(np.array([[10.0, 0], [1, 1]]), metric="cosine").match(
        np.array([[1e-300, 0], [1e-300, 1e-300]]), 1
    )
    assert units.ravel().tolist() == [0, 1]
    np.testing.assert_allclose(distances, 0, atol=1e-15)


def test_a_zero_prototype_has_no_cosine_distance():
    with pytest.raises(ValueError, match="Prototype 1 is zero"):
        Search(np.array([[1.0, 0], [0, 0]]), metric="cosine")


def test_sparse_rows_far_from_huge_prototypes_are_refused():
    codebook = np.eye(3, 40)
    codebook[:, -1] = 1e200
    with pytest.raises(UnmatchedRow):
        Search(codebook).nearest(sparse.csr_array(np.eye(5, 40)))


def test_infinity_is_no_gap_in_a_column_without_weight(simd_target, rng):
    X = rng.normal(size=(3000, 4))
    X[::3, 0], X[5, 3] = np.nan, np.inf
    with pytest.raises(UnmatchedRow, match="Row 5"):
        Search(rng.random((100, 4)), np.array([1.0, 1, 1, 0]), masked=True).nearest(X)
