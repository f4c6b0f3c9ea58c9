import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from csom._core.quantiles import quartiles


@given(
    st.integers(0, 2**32),
    st.integers(1, 12) | st.integers(1, 3000),
    st.sampled_from([1, 2, 5, 10**6]),
    st.sampled_from(["f4", "f8"]),
    st.sampled_from([0, 0.5, 1]),
)
def test_quartiles_equal_numpys(seed, length, n_levels, dtype, gaps):
    rng = np.random.default_rng(seed)
    lines = (rng.integers(n_levels, size=(3, length)) / 7 - 1).astype(dtype)
    lines[:, :-1][rng.random((3, length - 1)) < gaps] = np.nan
    expected = np.nanquantile(lines.astype(float), (0.25, 0.75), axis=1).T
    assert_allclose(quartiles(lines), expected, atol=1e-14, rtol=1e-14)


@pytest.mark.parametrize("n_threads", [1, 3])
def test_quartiles_of_long_lines_that_are_sorted_tied_or_empty(n_threads):
    line = np.arange(400_001.0)
    lines = np.array([line, line[::-1], line * 0, line % 2, line * np.nan])
    expected = [[1e5, 3e5], [1e5, 3e5], [0, 0], [0, 1], [np.nan, np.nan]]
    assert_array_equal(quartiles(lines, n_threads), expected)
