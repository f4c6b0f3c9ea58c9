import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from csom import SOM


def start_of(X, shape, **params):
    som = SOM(shape, algorithm="online", epochs=1, learning_rate=0, **params)
    return som.fit(X).codebook_


def rotated_cloud(rng, n_rows, n_features):
    rotation = np.linalg.qr(rng.normal(size=(n_features, n_features)))[0]
    deviations = np.sqrt([100, 10, *[1] * (n_features - 2)])
    return (rng.normal(size=(n_rows, n_features)) * deviations) @ rotation + 7


@pytest.mark.parametrize("n_features", [3, 40])
def test_pca_start_lies_in_the_plane_of_the_two_main_components(n_features, rng):
    X = rotated_cloud(rng, 2000, n_features)
    axes = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[2]
    scores = (start_of(X, (5, 8)) - X.mean(axis=0)) @ axes.T
    assert_allclose(scores[:, 2:], 0, atol=0.01)
    assert_allclose(scores[:, :2].max(axis=0), (X @ axes[:2].T).std(axis=0), rtol=0.01)


@pytest.mark.parametrize(("shape", "longer"), [((5, 8), 1), ((8, 5), 0)])
def test_pca_start_puts_the_first_component_along_the_longer_side(shape, longer, rng):
    X = rng.normal(size=(2000, 2)) * [1, 10]
    grid = start_of(X, shape).reshape(*shape, 2)
    assert (np.diff(grid[..., 1], axis=longer) > 2).all()


def test_pca_start_of_a_large_table_ignores_the_seed_and_the_order(rng):
    X = rotated_cloud(rng, 30_000, 3)
    start = start_of(X, (4, 4))
    assert_array_equal(start_of(X, (4, 4), random_state=1), start)
    assert_allclose(start_of(X[X[:, 0].argsort()], (4, 4)), start, atol=1)


def test_pca_start_follows_the_scaled_columns(rng):
    X = rotated_cloud(rng, 500, 3)
    stretch = np.array([1e6, 1, 1e-6])
    start = start_of(X * stretch, (4, 5), scale="standard")
    assert_allclose(start / stretch, start_of(X, (4, 5), scale="standard"), atol=1e-9)


def test_random_start_fills_the_range_of_each_column(rng):
    X = rng.random((100, 2)) * [1, 100] + [5, -50]
    start = start_of(X, (20, 20), init="random")
    assert ((X.min(axis=0) <= start) & (start <= X.max(axis=0))).all()
    assert_allclose(np.ptp(start, axis=0), np.ptp(X, axis=0), rtol=0.05)


def test_sample_start_takes_distinct_rows():
    X = np.arange(20.0)[:, None]
    assert_array_equal(np.sort(start_of(X, (4, 5), init="sample"), axis=0), X)


def test_a_given_start_may_be_a_grid_and_is_not_modified(rng):
    X, grid = rng.random((50, 3)), rng.random((2, 4, 3))
    original = grid.copy()
    assert_array_equal(start_of(X, None, init=grid), grid.reshape(8, 3))
    SOM((2, 4), init=grid).fit(X)
    assert_array_equal(grid, original)
    assert grid.flags.writeable


@pytest.mark.parametrize(
    ("shape", "init", "message"),
    [
        ((2, 4), np.zeros((7, 3)), "7 prototypes.*8 units"),
        ((2, 4), np.zeros((8, 2)), "init has 2 features, but X has 3"),
        ((2, 4), np.zeros((4, 2, 3)), r"grid of \(4, 2\)"),
        ((2, 4), np.full((8, 3), np.nan), "init contains NaN at row 0, column 0"),
        (None, np.zeros((8, 3)), "Pass shape"),
    ],
)
def test_a_start_that_does_not_fit_is_refused(shape, init, message):
    with pytest.raises(ValueError, match=message):
        SOM(shape, init=init).fit(np.eye(3))
