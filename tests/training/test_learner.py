import _thread
import math
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from csom import topology as topologies
from csom._training import neighborhoods
from csom._training.learner import OnlineLearner
from tests import grids, oracle


class Scattered(grids.Scattered):
    """Large enough to have too many distinct distances for a table of weights."""

    n_units = 70
    points = np.random.default_rng(0).random((n_units, 2))


class WithoutTable(Scattered):
    def distance_runs(self, dtype):
        return None


def mexican_hat(d, sigma):
    return (1 - (d / sigma) ** 2 / 3) * np.exp(-((d / sigma) ** 2) / 2)


def for_one_sigma(d, sigma):
    return 1 / (1 + d**2 / math.pow(sigma, 2))


def grid(shape, spec="rectangular"):
    return topologies.resolve(spec, shape)


TOPOLOGIES = {
    **{name: grid((6, 11), name) for name in ("rectangular", "hexagonal", "cylindrical")},
    **{name: grid((4, 19), name) for name in ("toroidal", "toroidal-hexagonal")},
    **{name: grid((1, 42), name) for name in ("chain", "ring", "spherical")},
    "whole-strips": grid((3, 64), "hexagonal"),
    "by-axes": grid((9, 19), "toroidal"),
    "whole-strips-square": grid((5, 64)),
    "function": grid((11, 7), grids.manhattan),
    "scattered": Scattered(),
    "without-table": WithoutTable(),
}


def textbook(codebook, topology, rows, rates, sigmas, neighborhood="gaussian", factors=1):
    weigh = oracle.NEIGHBORHOODS.get(neighborhood, neighborhood)
    codebook, units, total = codebook.astype(np.float64), np.arange(len(codebook)), 0
    for row, rate, sigma in zip(rows, rates, sigmas, strict=True):
        distances = np.linalg.norm((row - codebook) * factors, axis=1)
        weights = weigh(topology.distance(units, distances.argmin()) / topology.step, sigma)
        codebook += rate * weights[:, None] * (row - codebook)
        total += distances.min()
    return codebook, total


def learner(codebook, topology, neighborhood="gaussian", factors=None, **options):
    neighborhood = neighborhoods.resolve(neighborhood)
    options = {"float32": False, "n_threads": 0} | options
    return OnlineLearner(codebook, factors, topology, neighborhood, **options)


def learnt(codebook, topology, rows, rates, sigmas, **options):
    trained = learner(codebook, topology, float32=rows.dtype == np.float32, **options)
    steps = np.broadcast_arrays(np.arange(len(rows)), rates, sigmas)
    total = trained.learn(rows, *steps)
    return trained.codebook(), total


def problem(topology, n_features=5, n_steps=53, dtype=np.float64):
    rng = np.random.default_rng(0)
    codebook = rng.normal(size=(topology.n_units, n_features))
    rows = rng.normal(size=(n_steps, n_features)).astype(dtype)
    return (
        codebook,
        topology,
        rows,
        np.geomspace(0.3, 0.05, n_steps),
        np.geomspace(2.3, 0.4, n_steps),
    )


def assert_textbook(arguments, **options):
    codebook, total = learnt(*arguments, **options)
    expected, expected_total = textbook(*arguments, **options)
    tolerance = 1e-5 if arguments[2].dtype == np.float32 else 1e-7  # dropped weights
    assert_allclose(codebook, expected, atol=tolerance)
    assert total == pytest.approx(expected_total, rel=10 * tolerance)


both_precisions = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def test_one_step_checked_by_hand(simd_target):
    start = np.array([[0.9, 0.1, 0.1], [0.2, 0.8, 0.3], [0.1, 0.2, 0.9]])
    codebook, total = learnt(start, grid((1, 3)), np.array([[1.0, 0, 0]]), 0.5, 1)
    expected = [[0.95, 0.05, 0.05], [0.44261, 0.55739, 0.20902], [0.16090, 0.18647, 0.83910]]
    assert_allclose(codebook, expected, atol=1e-5)
    assert total == pytest.approx(math.sqrt(0.03))


@both_precisions
@pytest.mark.parametrize("name", TOPOLOGIES)
@pytest.mark.parametrize("n_features", [3, 5])
def test_every_topology_and_neighborhood_follows_the_textbook(simd_target, n_features, name, dtype):
    assert set(oracle.NEIGHBORHOODS) == set(neighborhoods.NEIGHBORHOODS)
    for neighborhood in [*oracle.NEIGHBORHOODS, mexican_hat, for_one_sigma]:
        assert_textbook(
            problem(TOPOLOGIES[name], n_features, dtype=dtype), neighborhood=neighborhood
        )


@both_precisions
@pytest.mark.parametrize("n_features", [1, 2, 3, 4, 15, 16, 33, 127])
def test_every_tile_width_follows_the_textbook(simd_target, n_features, dtype):
    assert_textbook(problem(grid((17, 5), "hexagonal"), n_features, 47, dtype))


@given(st.integers(1, 12), st.integers(1, 40), st.integers(1, 110), st.integers(1, 40))
def test_any_shape_follows_the_textbook(n_rows, n_cols, n_features, n_steps):
    assert_textbook(problem(grid((n_rows, n_cols)), n_features, n_steps), neighborhood="triangle")


def test_float64_steps_are_exact_to_rounding_over_many_chunks(simd_target):
    arguments = problem(grid((5, 6)), n_features=300, n_steps=700)
    codebook, _ = learnt(*arguments, neighborhood="epanechnikov")
    assert_allclose(codebook, textbook(*arguments, "epanechnikov")[0], atol=1e-13)


def test_factors_weigh_the_search_but_not_the_prototypes():
    assert_textbook(problem(grid((5, 6))), factors=np.array([1, 100, 0.01, 3, 1e-9]))


def test_steps_follow_the_order_across_calls_on_strided_read_only_rows(rng):
    start, topology, rows, rates, sigmas = problem(grid((5, 6)))
    view, order = rows[::-2], rng.integers(20, size=len(rates))
    view.flags.writeable = False
    trained = learner(start, topology)
    for steps in np.split(np.arange(len(order)), [0, 7, 8]):
        trained.learn(view, order[steps], rates[steps], sigmas[steps])
    expected, _ = textbook(start, topology, view[order], rates, sigmas)
    assert_allclose(trained.codebook(), expected, atol=1e-7)


@both_precisions
@pytest.mark.parametrize("n_features", [2, 5])
def test_lowest_of_equal_units_wins_and_the_others_stay_exact(simd_target, n_features, dtype):
    start = np.full((99, n_features), 7.1)
    start[[37, 38, 53, 64, 98]] = 1
    codebook, _ = learnt(start, grid((9, 11)), np.zeros((1, n_features), dtype), 0.5, 0)
    start[37] = 0.5
    assert_array_equal(codebook, start)


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        (np.float32, 1, 1e6),
        (np.float32, 1e30, 0),
        (np.float32, 1e-30, 0),
        (np.float64, 1, -1e9),
        (np.float64, 1e300, 0),
        (np.float64, 1e-300, 0),
    ],
)
def test_offset_and_magnitude_do_not_change_the_map(dtype, scale, offset):
    start, topology, rows, *schedules = problem(grid((5, 6)))
    rows = (rows * scale + offset).astype(dtype)
    codebook, _ = learnt(start * scale + offset, topology, rows, *schedules)
    expected, _ = textbook(start, topology, (rows.astype(float) - offset) / scale, *schedules)
    assert_allclose((codebook - offset) / scale, expected, atol=1e-5)


def test_later_rows_may_dwarf_the_first():
    start, topology, rows, rates, sigmas = problem(grid((5, 6)), n_steps=4, dtype=np.float32)
    trained = learner(start, topology, "bubble", float32=True)
    trained.learn(rows, np.arange(4), rates, sigmas)
    before = trained.codebook()
    trained.learn(rows * 1e25, np.arange(1), np.array([0.5]), np.array([99.0]))
    assert_allclose(trained.codebook(), (before + rows[0] * 1e25) / 2, rtol=1e-6)


@both_precisions
def test_constant_columns_stay_constant_and_non_negative_ones_non_negative(dtype):
    start, topology, rows, *schedules = problem(grid((5, 6)), n_steps=3000, dtype=dtype)
    start, rows = np.abs(start), np.where(rows > 3, rows, 0)
    start[:, 0] = rows[:, 0] = dtype(0.3)
    codebook, _ = learnt(start, topology, rows, *schedules, factors=np.full(5, 0.7))
    assert (codebook[:, 0] == start[:, 0]).all()
    assert codebook.min() >= 0


@both_precisions
@pytest.mark.parametrize("n_threads", [2, 3, 8])
def test_thread_count_does_not_change_the_bytes(n_threads, dtype):
    arguments = problem(grid((25, 27)), n_features=500, n_steps=200, dtype=dtype)
    codebook, total = learnt(*arguments, n_threads=n_threads)
    expected, expected_total = learnt(*arguments, n_threads=1)
    assert_array_equal(codebook, expected)
    assert total == expected_total


@pytest.mark.parametrize("n_features", [3, 5])
def test_denormals_still_work_afterwards(simd_target, n_features):
    learnt(*problem(grid((5, 6)), n_features))
    assert np.float32(1e-38) / np.float32(100) > 0


def test_ctrl_c_stops_a_call_that_would_take_minutes():
    start, topology, rows, _, _ = problem(grid((100, 100)), n_features=500, n_steps=1)
    n_steps = 500_000
    trained = learner(start, topology)
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        trained.learn(rows, np.zeros(n_steps, np.intp), np.full(n_steps, 0.1), np.ones(n_steps))
    assert np.isfinite(trained.codebook()).all()


@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_non_finite_row_is_named(value):
    arguments = problem(grid((2, 2)), n_steps=9000)
    arguments[2][8999, 3] = value
    with pytest.raises(ValueError, match=f"Row 8999, column 3 is {value}"):
        learnt(*arguments)


@both_precisions
@pytest.mark.parametrize("n_features", [3, 5])
def test_divergence_is_an_error(simd_target, n_features, dtype):
    start, topology, rows, _, _ = problem(grid((5, 6)), n_features, 2000, dtype)
    with pytest.raises(ValueError, match="diverged"):
        learnt(start, topology, rows, 9, 50)


def test_fault_in_own_neighborhood_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        learnt(*problem(WithoutTable()), neighborhood=lambda d, sigma: 1 // 0)


def test_order_outside_the_rows_is_refused():
    start, topology, rows, rates, sigmas = problem(grid((2, 2)), n_steps=2)
    with pytest.raises(IndexError, match="outside the 2"):
        learner(start, topology).learn(rows, np.array([0, 2]), rates, sigmas)


def test_distance_table_that_is_too_short_is_refused():
    class Faulty(Scattered):
        def distance_runs(self, dtype):
            table, *layout = super().distance_runs(dtype)
            return table[:-1], *layout

    with pytest.raises(ValueError, match="distance_runs"):
        learnt(*problem(Faulty()))
