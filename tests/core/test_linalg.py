import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

from csom._core.linalg import matmul, principal_axes


@pytest.mark.parametrize("columns", [1, 3, 4, 8, 9, 17, 25, 32, 33, 131])
@pytest.mark.parametrize(("rows", "depth"), [(1, 1), (7, 96), (53, 200)])
def test_product_matches_numpy(simd_target, rng, rows, depth, columns):
    a, b = rng.normal(size=(rows, depth)), rng.normal(size=(depth, columns))
    assert_allclose(matmul(a, b), a @ b, atol=1e-12)


@given(st.tuples(*[st.integers(0, 40)] * 3), st.sampled_from([1, -1, 2]), st.booleans())
def test_product_of_views_touches_only_its_output(shape, step, add):
    rows, depth, columns = shape
    rng = np.random.default_rng(0)
    a = rng.normal(size=(80, 80)).T[::step, ::step][:rows, :depth]
    b = rng.normal(size=(80, 50))[::step][:depth, :columns]
    canvas = rng.normal(size=(42, 42))
    window = np.s_[1 : rows + 1, 1 : columns + 1]
    expected = canvas.copy()
    expected[window] = a @ b + add * canvas[window]
    matmul(a, b, canvas[window], add)
    assert_allclose(canvas, expected, atol=1e-12)


def test_one_matrix_serves_a_whole_batch(rng):
    toeplitz = sliding_window_view(rng.normal(size=19), 10)[::-1]
    batch = rng.normal(size=(5, 10, 10))
    assert_allclose(matmul(toeplitz, batch), toeplitz @ batch, atol=1e-12)
    assert_allclose(matmul(batch, toeplitz), batch @ toeplitz, atol=1e-12)
    assert_allclose(matmul(np.broadcast_to(toeplitz, batch.shape), batch), toeplitz @ batch)


def test_mismatched_operands_are_refused():
    square = np.ones((3, 3))
    for arguments in [
        (square, np.ones((4, 3))),
        (square, np.ones(3)),
        (square, square.T),
        (square, square, np.ones((3, 4))),
        (np.ones((2, 3, 3)), np.ones((3, 3, 3))),
    ]:
        with pytest.raises(ValueError, match="matmul"):
            matmul(*arguments)


@pytest.mark.parametrize("n_threads", [2, 3, 8])
def test_thread_count_does_not_change_the_bytes(rng, n_threads):
    a = rng.normal(size=(400, 300))
    assert_array_equal(matmul(a.T, a, n_threads=n_threads), matmul(a.T, a, n_threads=1))
    assert_array_equal(principal_axes(a, 9, 3, None, n_threads), principal_axes(a, 9, 3, None, 1))


def spread_along(rng, deviations, n_features):
    axes = np.linalg.qr(rng.normal(size=(n_features, len(deviations))))[0].T
    scores = np.linalg.qr(rng.normal(size=(200, len(deviations))))[0]
    return scores * deviations @ axes, axes


@pytest.mark.parametrize("n_features", [3, 20, 300])
@pytest.mark.parametrize("magnitude", [1, 1e-200, 1e200])
def test_axes_come_in_order_and_are_zero_past_the_rank(rng, n_features, magnitude):
    rows, expected = spread_along(rng, [100, 10, 0.1], n_features)
    axes = principal_axes(rows * magnitude, 5, 8)
    assert_allclose(np.abs(axes[:3] @ expected.T), np.eye(3), atol=1e-7)
    assert_allclose(axes[:3] @ axes[:3].T, np.eye(3), atol=1e-13)
    assert not axes[3:].any()


def test_rows_without_spread_have_no_axes():
    assert not principal_axes(np.zeros((4, 3)), 2, 3).any()


def test_earlier_axes_give_a_head_start(rng):
    rows, expected = spread_along(rng, [1.2, 1.1, 1], 30)
    assert_allclose(principal_axes(rows, 3, 1, start=expected[:2])[:2], expected[:2], atol=1e-5)


def test_a_start_orthogonal_to_the_rows_recovers():
    rows = np.array([[0.0, 1], [0, -1]])
    assert_allclose(np.abs(principal_axes(rows, 1, 1, start=np.array([[1.0, 0]]))), [[0, 1]])
