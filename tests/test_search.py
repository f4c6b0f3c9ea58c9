import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from csom._core.index import Index
from csom._core.prototypes import Prototypes
from csom._core.search import UnmatchedRow, match
from csom._search import Search
from tests import oracle
from tests.codebooks import KINDS, trained, untrained


def every_route(prototypes, groups):
    centred = prototypes.centred()
    axes = np.zeros((groups * prototypes.group, centred.shape[1]))
    main = np.linalg.svd(centred, full_matrices=False)[2][: len(axes)]
    axes[: len(main)] = main
    yield None
    for balls in (False, True):
        yield Index(prototypes, balls=balls)
        yield Index(prototypes, axes, centred @ axes.T, balls)


def best_units(X, codebook, k, factors=1.0):
    squared = oracle.squared_distances(X, codebook, factors)
    units = np.argsort(squared, axis=1, kind="stable")[:, :k]
    return units, np.sqrt(np.take_along_axis(squared, units, axis=1))


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    seed=st.integers(0, 2**32),
    n=st.integers(1, 150),
    units=st.sampled_from([1, 2, 7, 8, 9, 49, 130, 401]),
    features=st.sampled_from([1, 2, 3, 7, 8, 15, 16, 17, 33, 64, 65, 150]),
    dtype=st.sampled_from([np.float32, np.float64]),
    k=st.sampled_from([1, 1, 1, 2, 5, 40]),
    groups=st.integers(1, 2),
    scaled=st.booleans(),
)
def test_every_route_gives_the_oracles_bits(
    simd_target, kind, seed, n, units, features, dtype, k, groups, scaled
):
    rng = np.random.default_rng(seed)
    X, codebook = (part.astype(dtype) for part in kind(rng, n, units, features))
    factors = 10.0 ** rng.uniform(-2, 2, features) if scaled else np.ones(features)
    k = min(k, units)
    expected_units, expected_distances = best_units(X, codebook, k, factors)

    prototypes = Prototypes(codebook, factors)
    for index in every_route(prototypes, groups):
        found, distances = np.empty((n, k), np.intp), np.empty((n, k))
        match(prototypes, index, X, k, found, distances, 1)
        np.testing.assert_array_equal(found, expected_units)
        np.testing.assert_array_equal(distances, expected_distances)
        for row in range(min(n, 8)):
            match(prototypes, index, X[row : row + 1], k, found[:1], None, 1)
            np.testing.assert_array_equal(found[0], expected_units[row])


@pytest.mark.parametrize("kind", KINDS)
def test_the_chosen_route_gives_the_oracles_units_on_any_threads(simd_target, kind, rng):
    X, codebook = (part.astype(np.float32) for part in kind(rng, 250, 500, 40))
    repeats = rng.integers(0, len(X), 6000)
    expected = oracle.nearest(X, codebook)[repeats]
    for n_threads in (1, 3):
        np.testing.assert_array_equal(Search(codebook).nearest(X[repeats], n_threads), expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("k", [1, 3, 12, 50])
def test_rows_that_come_again_get_the_same_bits(simd_target, kind, k, rng):
    X, codebook = kind(rng, 40, 200, 9)
    X = np.vstack([X, -X])  # mirror images may have equal norms
    repeats = rng.integers(0, len(X), 1500)
    units, distances = Search(codebook).match(X[repeats], k)
    expected_units, expected_distances = best_units(X, codebook, k)
    np.testing.assert_array_equal(units, expected_units[repeats])
    np.testing.assert_array_equal(distances, expected_distances[repeats])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("k", [1, 2, 9])
def test_units_that_float32_cannot_tell_apart_are_ranked_exactly(simd_target, dtype, k, rng):
    X, codebook = rng.normal(size=(700, 13)).astype(dtype), rng.normal(size=(301, 13))
    codebook[100:, 0] += 999999
    codebook[50:100] = codebook[:50]
    found = Search(codebook).match(X, k)
    np.testing.assert_array_equal(found, best_units(X, codebook, k))


@pytest.mark.parametrize("features", [1, 7, 8, 9, 128, 129, 300, 1031])
@pytest.mark.parametrize("scaled", [False, True])
def test_all_or_most_distances_have_the_oracles_bits(simd_target, features, scaled, rng):
    X, codebook = rng.normal(size=(67, features)), rng.normal(size=(19, features))
    factors = rng.random(features) if scaled else None
    for rows in (X, X.astype(np.float32)):
        squared = oracle.squared_distances(rows, codebook, factors if scaled else 1.0)
        np.testing.assert_array_equal(Search(codebook, factors).distances(rows), np.sqrt(squared))
        found = Search(codebook, factors).match(rows, 12)
        np.testing.assert_array_equal(found[0], np.argsort(squared, axis=1, kind="stable")[:, :12])
    X[41, -1] = np.inf
    with pytest.raises(UnmatchedRow, match="Row 41"):
        Search(codebook, factors).distances(X)


def test_most_units_of_a_smooth_codebook_are_skipped(simd_target, rng):
    X, codebook = trained(rng, 20_000, 2500, 100)
    search = Search(codebook)
    units = search.nearest(X)
    index = search._router.index
    _, scored, measured = match(index.prototypes, index, X, 1, units, None, 1)
    assert 0 < index.rank <= 16
    assert scored < 0.3 * len(X) * len(codebook)
    assert measured < 2 * len(X)


def test_a_route_that_stops_fitting_the_rows_is_chosen_again(rng):
    X, codebook = trained(rng, 5000, 400, 200)
    codebook += rng.normal(0, 0.2, codebook.shape)
    search = Search(codebook)
    search.nearest(codebook[rng.integers(0, 400, 5000)])
    first = search._router.index
    strangers = rng.normal(0, 100, X.shape)
    for _ in range(2):
        units = search.nearest(strangers)
        np.testing.assert_array_equal(units[:50], oracle.nearest(strangers[:50], codebook))
    assert first.rank > 0
    assert search._router.index is not first


def test_a_row_gets_the_same_answer_alone_and_among_many(rng):
    X, codebook = trained(rng, 100_000, 300, 20)
    search = Search(codebook)
    alone, among_five = search.match(X[-1:], 2), search.match(X[-5:], 2)
    among_all, alone_again = search.match(X, 2), search.match(X[-1:], 2)
    for other in (among_five, among_all, alone_again):
        np.testing.assert_array_equal(other[0][-1], alone[0][0])
        np.testing.assert_array_equal(other[1][-1], alone[1][0])


def test_distances_are_those_of_the_definition(simd_target, rng):
    X, codebook = untrained(rng, 9, 11, 300)
    factors = rng.random(300)
    expected = np.sqrt(oracle.squared_distances(X, codebook, factors))
    np.testing.assert_array_equal(Search(codebook, factors).distances(X), expected)


@pytest.mark.parametrize("n", [3, 20_000])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e200])
def test_the_first_row_without_a_distance_is_named(simd_target, rng, n, value):
    X, codebook = trained(rng, n, 300, 40)
    X[[1, n - 1, 0 if n > 3 else 2], 17] = value
    for query in (Search(codebook).nearest, Search(codebook[:5]).distances):
        with pytest.raises(UnmatchedRow) as caught:
            query(X)
        assert caught.value.row == (0 if n > 3 else 1)


def test_a_codebook_whose_squares_overflow_is_refused(rng):
    with pytest.raises(ValueError, match="Rescale"):
        Search(rng.normal(size=(9, 2)) * 1e164)


@pytest.mark.parametrize("scale", [1e-145, 1e-160, 1e-170, 1e-320])
def test_prototypes_that_decay_to_a_point_are_still_ranked_as_defined(simd_target, rng, scale):
    codebook = rng.normal(size=(40, 3)) * scale
    X = np.vstack([rng.normal(size=(400, 3)) * size for size in (scale, 1e-140, 1, 0)])
    np.testing.assert_array_equal(Search(codebook).nearest(X), oracle.nearest(X, codebook))


@pytest.mark.parametrize("k", [70, 99, 100])
def test_most_units_are_ranked_beside_an_equal_one_and_a_far_one(simd_target, rng, k):
    codebook = rng.normal(size=(100, 4))
    codebook[7] = 1e4
    X = np.vstack([codebook[:9], rng.normal(size=(9, 4))])
    np.testing.assert_array_equal(Search(codebook).match(X, k), best_units(X, codebook, k))


def test_a_moved_search_keeps_axes_only_while_they_serve(rng):
    X, codebook = trained(rng, 3000, 150, 200)
    search = Search(codebook)
    search.nearest(X)
    nearby = search.moved(codebook * 1.01)
    nearby.nearest(X)
    turned = search.moved(codebook[:, ::-1])
    units = turned.nearest(X[:, ::-1].copy())
    np.testing.assert_array_equal(units[:99], oracle.nearest(X[:99, ::-1], codebook[:, ::-1]))
    assert nearby._router.axes is search._router.axes is not None
    assert turned._router.axes is not search._router.axes
