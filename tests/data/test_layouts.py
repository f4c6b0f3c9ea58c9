"""Arrays that the core cannot read in place give the bytes of a plain copy."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from csom import SOM

FORMS = {
    "uint8": lambda X: X.astype(np.uint8),
    "int64": lambda X: X.astype(np.int64),
    "by column": np.asfortranarray,
    "every other column": lambda X: X.repeat(2, axis=1)[:, ::2],
    "upside down": lambda X: X[::-1].copy()[::-1],
    "frame in one block": pd.DataFrame,
    "frame of bytes": lambda X: pd.DataFrame(X.astype(np.uint8)),
    "frame in many blocks": lambda X: pd.concat(map(pd.Series, X.T), axis=1),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("n_rows", [50, 30_000])
def test_the_layout_changes_no_byte(form, n_rows, rng):
    X = rng.integers(256, size=(n_rows, 37)).astype(float)
    plain, other = (
        SOM((3, 4), algorithm="batch", epochs=2, scale="robust").fit(rows)
        for rows in (X, FORMS[form](X))
    )
    assert_array_equal(other.codebook_, plain.codebook_, strict=True)
    assert_array_equal(other.match(FORMS[form](X), 2), plain.match(X, 2))
