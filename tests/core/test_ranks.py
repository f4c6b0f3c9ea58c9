import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csom._core.ranks import excess_rank


def plain_excess(near, judged, k):
    total = 0
    for nearness, values in zip(near, judged, strict=True):
        border, excesses = np.sort(nearness)[k - 1], np.maximum(np.arange(len(values)) + 1 - k, 0)
        charges = np.array([excesses[np.sort(values) == value].mean() for value in values])
        inside = nearness < border
        total += charges[inside].sum() + charges[nearness == border].mean() * (k - inside.sum())
    return total


@given(st.integers(0, 2**32), st.integers(1, 70), st.sampled_from([1, 3, 20, 10**9]))
def test_excess_ranks_equal_those_of_full_sorts(seed, n, n_levels):
    rng = np.random.default_rng(seed)
    near, judged = rng.integers(n_levels, size=(2, 3, n)).astype(float)
    k = int(rng.integers(1, n + 1))
    assert excess_rank(near, judged, k) == pytest.approx(plain_excess(near, judged, k))


def test_excess_ranks_do_not_depend_on_the_threads(rng):
    near, judged = rng.integers(50, size=(2, 300, 900)).astype(float)
    assert excess_rank(near, judged, 7, 1) == excess_rank(near, judged, 7, 3)
