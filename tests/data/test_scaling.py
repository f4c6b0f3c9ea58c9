import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from csom import SOM
from csom._data.columns import summarize
from csom._data.scaling import scale_factors
from csom._data.sources import as_table


def factors(X, scale):
    table = as_table(X, masked=True)
    return scale_factors(table, summarize(table, 1), scale, 1)


@given(st.integers(0, 2**32), st.integers(2, 40), st.sampled_from(["f4", "f8"]), st.booleans())
def test_robust_scaling_divides_by_numpys_interquartile_range(seed, n_rows, dtype, has_gaps):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3)).astype(dtype)
    X[2:][rng.random((n_rows - 2, 3)) < 0.4 * has_gaps] = np.nan
    lower, upper = np.nanpercentile(X.astype(float), (25, 75), axis=0)
    assert_allclose(factors(X, "robust"), 1 / (upper - lower), rtol=1e-9)


@pytest.mark.parametrize("scale", ["standard", "range", "robust"])
def test_a_column_that_varies_only_by_rounding_is_not_magnified(scale):
    assert_array_equal(factors(np.array([[0.3], [0.1 + 0.2]] * 9), scale), 1)


def test_a_column_whose_squares_vanish_is_named(rng):
    with pytest.raises(ValueError, match=r"column 1 of X .* scale='range'"):
        SOM((2, 2), scale="standard").fit(rng.normal(size=(20, 2)) * [1, 1e-170])
