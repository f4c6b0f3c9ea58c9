import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from csom._search import Search
from tests import oracle
from tests.training.test_learner import (
    TOPOLOGIES,
    both_precisions,
    grid,
    learner,
    learnt,
    mexican_hat,
    problem,
)

METRICS = ["euclidean", "cosine", "manhattan"]
every_metric = pytest.mark.parametrize("metric", METRICS)


def with_gaps(arguments, share=0.2):
    rows = arguments[2]
    rows[np.random.default_rng(1).random(rows.shape) < share] = np.nan
    return arguments


def assert_oracle(arguments, metric, masked=False, factors=None):
    start, topology, rows, rates, sigmas = arguments
    codebook, total = learnt(*arguments, metric=metric, masked=masked, factors=factors)
    expected, distances = oracle.online_in_metric(
        rows, start, topology, rates, sigmas, 1 if factors is None else factors, metric
    )
    tolerance = 1e-5 if rows.dtype == np.float32 else 1e-7  # dropped weights
    assert_allclose(codebook, expected, atol=tolerance)
    assert total == pytest.approx(np.nansum(distances), rel=10 * tolerance)


@both_precisions
@every_metric
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("factors", [None, [1, 3, 0.2, 1, 2, 1, 1], [0, 3, 0.2, 0, 2, 1, 1]])
def test_every_combination_follows_the_oracle(simd_target, metric, masked, factors, dtype):
    arguments = with_gaps(problem(grid((7, 11)), 7, dtype=dtype), 0.15 * masked)
    arguments[2][[0, 20, -1]] = 0
    if masked:
        arguments[2][[1, 21, -2]] = np.nan
    assert_oracle(arguments, metric, masked, factors and np.array(factors, float))


@every_metric
@pytest.mark.parametrize("name", TOPOLOGIES)
def test_every_topology_follows_the_oracle(name, metric):
    assert_oracle(with_gaps(problem(TOPOLOGIES[name], 9)), metric, masked=True)


@given(st.integers(1, 9), st.integers(1, 40), st.integers(10, 600), st.sampled_from(METRICS))
def test_any_shape_follows_the_oracle(n_rows, n_cols, n_features, metric):
    assert_oracle(with_gaps(problem(grid((n_rows, n_cols)), n_features, 20)), metric, masked=True)


@pytest.mark.parametrize("neighborhood", ["bubble", "triangle", mexican_hat])
def test_masking_changes_nothing_without_gaps(neighborhood):
    arguments = problem(grid((5, 6)))
    codebook, total = learnt(*arguments, neighborhood=neighborhood, masked=True)
    expected, expected_total = learnt(*arguments, neighborhood=neighborhood)
    assert_allclose(codebook, expected, atol=1e-13)
    assert total == pytest.approx(expected_total)


@every_metric
def test_distances_are_those_of_the_search_and_skipped_rows_weigh_nothing(metric, rng):
    start, topology, rows, rates, sigmas = with_gaps(problem(grid((5, 6)), n_steps=9000), 0.6)
    factors, weights = np.array([1, 0, 2, 0.5, 1]), rng.random(len(rows))
    trained = learner(start, topology, factors=factors, metric=metric, masked=True)
    total = trained.learn(rows, np.arange(len(rows)), 0 * rates, sigmas, weights)
    distances = Search(start, factors, metric=metric, masked=True).match(rows, 1)[1][:, 0]
    assert total == pytest.approx(np.nansum(distances * weights))
    assert trained.weight_seen == pytest.approx(weights[~np.isnan(distances)].sum())
    assert_array_equal(trained.codebook(), start)


def test_rows_that_are_all_skipped_change_nothing():
    start, topology, rows, *schedules = problem(grid((2, 2)))
    codebook, total = learnt(start, topology, rows * np.nan, *schedules, masked=True)
    assert_array_equal(codebook, start)
    assert total == 0


@both_precisions
def test_gaps_leave_constant_and_unobserved_columns_exact(dtype):
    arguments = problem(grid((5, 6)), n_steps=500, dtype=dtype)
    start, _, rows, _, _ = arguments
    start[:, 0] = rows[:, 0] = 10
    rows[:, 1] = np.nan
    assert_array_equal(learnt(*with_gaps(arguments), masked=True)[0][:, :2], start[:, :2])


@both_precisions
@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_a_column_with_no_factor_is_learnt_at_any_magnitude(dtype, scale):
    start, topology, rows, *schedules = problem(grid((5, 6)), dtype=dtype)
    factors, scales = np.array([1.0, 1, 0, 1, 1]), np.array([1, 1, scale, 1, 1], dtype)
    codebook, _ = learnt(start * scales, topology, rows * scales, *schedules, factors=factors)
    expected = oracle.online(rows, start, topology, *schedules, factors=factors)
    assert_allclose(codebook / scales, expected, atol=1e-5)


def test_float32_tells_small_angles_apart(simd_target):
    start = np.column_stack([np.ones(40), np.arange(40) * 1e-5])
    row = np.array([[5, 5 * 17.2e-5]], np.float32)
    codebook, _ = learnt(start, grid((1, 40)), row, 0.5, 0, metric="cosine")
    assert np.flatnonzero((codebook != start).any(axis=1)).tolist() == [17]


@both_precisions
def test_a_prototype_with_no_direction_lies_at_a_right_angle(simd_target, dtype):
    start, row = np.array([[-1.0, 0], [0, 1]]), np.array([[3, np.nan]], dtype)
    codebook, total = learnt(start, grid((1, 2)), row, 1, 0, metric="cosine", masked=True)
    assert_allclose(codebook, [[-1, 0], [np.sqrt(0.5), 1]], rtol=1e-6)
    assert total == 1


@every_metric
def test_thread_count_does_not_change_the_bytes(metric):
    arguments = with_gaps(problem(grid((45, 47)), n_features=500, n_steps=50, dtype=np.float32))
    alone, shared = (learnt(*arguments, metric=metric, masked=True, n_threads=n) for n in (1, 3))
    assert_array_equal(alone[0], shared[0])
    assert alone[1] == shared[1]


@every_metric
@pytest.mark.parametrize(("masked", "value"), [(False, np.nan), (False, np.inf), (True, -np.inf)])
def test_non_finite_row_is_named(metric, masked, value):
    arguments = with_gaps(problem(grid((2, 2))), 0.5 * masked)
    arguments[2][40, 3] = value
    with pytest.raises(ValueError, match=f"Row 40, column 3 is {value}"):
        learnt(*arguments, metric=metric, masked=masked, factors=np.array([1.0, 1, 1, 0, 1]))


@every_metric
def test_divergence_is_an_error(simd_target, metric):
    start, topology, rows, _, _ = problem(grid((5, 6)), n_steps=2000)
    with pytest.raises(ValueError, match="diverged"):
        learnt(start, topology, rows, 9, 50, metric=metric, masked=True)
