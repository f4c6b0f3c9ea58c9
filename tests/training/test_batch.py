import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from csom import SOM
from tests import oracle
from tests.grids import SHAPE, TOPOLOGIES


def batch(X, shape, topology="rectangular", **params):
    return SOM(shape, topology, algorithm="batch", **params).fit(X)


@pytest.mark.parametrize("neighborhood", oracle.NEIGHBORHOODS)
@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_epochs_match_the_oracle(simd_target, topology, neighborhood, rng):
    X, start = rng.normal(size=(300, 5)), rng.normal(size=(24, 5))
    som = batch(
        X, SHAPE, TOPOLOGIES[topology], epochs=3, sigma=(1.9, 1.1), init=start,
        neighborhood=neighborhood,
    )  # fmt: skip
    expected = oracle.batch(X, start, som.topology_, np.geomspace(1.9, 1.1, 3), neighborhood)
    assert_allclose(som.codebook_, expected, atol=1e-6)


@settings(max_examples=40)
@given(
    n_rows=st.integers(1, 200),
    n_features=st.integers(1, 40),
    shape=st.tuples(st.integers(1, 7), st.integers(1, 7)),
    dtype=st.sampled_from([np.float32, np.float64]),
    offset=st.sampled_from([0, -50, 1000]),
)
def test_one_epoch_matches_the_oracle_at_any_size(n_rows, n_features, shape, dtype, offset):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(n_rows, n_features)) + offset).astype(dtype)
    start = rng.normal(size=(shape[0] * shape[1], n_features)) + offset
    som = batch(X, shape, epochs=1, sigma=2, init=start)
    assert som.codebook_.dtype == dtype
    expected = oracle.batch(X, start, som.topology_, [2])
    assert_allclose(som.codebook_, expected, rtol=4 * np.finfo(dtype).eps, atol=1e-10)


def test_scaled_training_matches_the_oracle(rng):
    X = rng.normal(size=(200, 3)) * [1, 100, 0.01]
    som = batch(X, SHAPE, epochs=2, sigma=1.5, init=X[:24], scale="standard")
    expected = oracle.batch(X, X[:24], som.topology_, [1.5, 1.5], factors=1 / X.std(axis=0))
    assert_allclose(som.codebook_, expected, rtol=1e-6)


def test_a_neighborhood_function_equals_its_built_in(rng):
    X = rng.normal(size=(200, 3))
    own = batch(X, SHAPE, neighborhood=oracle.NEIGHBORHOODS["triangle"])
    assert_allclose(own.codebook_, batch(X, SHAPE, neighborhood="triangle").codebook_, atol=1e-9)


@pytest.mark.parametrize("narrow", [{"neighborhood": "bubble", "sigma": 0.5}, {"sigma": 0}])
def test_a_neighborhood_of_one_unit_is_a_lloyd_step(narrow, rng):
    X = rng.normal(size=(200, 2))
    units = oracle.nearest(X, X[:6])
    som = batch(X, (2, 3), epochs=1, init=X[:6], **narrow)
    assert_allclose(som.codebook_, [X[units == unit].mean(axis=0) for unit in range(6)])


def test_far_units_keep_their_prototypes(rng):
    start = np.indices((100, 100)).reshape(2, -1).T.astype(float)
    som = batch(rng.random((50, 2)), (100, 100), epochs=1, sigma=0.5, init=start)
    assert np.isfinite(som.codebook_).all()
    is_far = start.max(axis=1) > 10
    assert_array_equal(som.codebook_[is_far], start[is_far])


@pytest.mark.parametrize("algorithm", ["auto", "batch"])
def test_prototypes_stay_inside_the_range_of_the_data(algorithm, rng):
    X = rng.exponential(size=(500, 6)) * (rng.random((500, 6)) < 0.3)
    codebook = SOM((7, 7), algorithm=algorithm).fit(X).codebook_
    assert (codebook >= 0).all()
    assert (codebook <= X.max(axis=0)).all()


def test_a_torus_pulls_across_its_seams():
    start = np.arange(24.0)[:, None]
    som = batch([[-1.0]], SHAPE, "toroidal", epochs=1, sigma=1, neighborhood="bubble", init=start)
    assert np.flatnonzero(som.codebook_ == -1).tolist() == [0, 1, 5, 6, 18]


def test_history_holds_the_error_before_each_epoch(rng):
    X = rng.normal(size=(100, 3))
    history = batch(X, SHAPE, epochs=3, sigma=(4, 1), init=X[:24]).history_
    assert_allclose(history["sigma"], [4, 2, 1])
    assert history["rows_seen"].tolist() == [100, 200, 300]
    assert np.isnan(history["learning_rate"]).all()
    before = SOM.from_codebook(X[:24], SHAPE).quantization_error(X)
    assert history["error"][0] == pytest.approx(before)
