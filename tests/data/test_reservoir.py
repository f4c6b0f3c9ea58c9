import numpy as np
import pytest
from scipy import sparse

from csom._data.reservoir import MOST_PIECES, SLACK, Reservoir


def filled(capacity, weights, n_chunks, seed=0):
    reservoir, rng = Reservoir(capacity), np.random.default_rng(seed)
    for part in np.array_split(np.arange(len(weights)), n_chunks):
        reservoir = reservoir.offered(part[:, None].astype(float), weights[part], rng)
        assert sum(len(piece.weights) for piece in reservoir.pieces) <= SLACK * capacity
        assert len(reservoir.pieces) <= MOST_PIECES
    return reservoir


def test_a_short_stream_is_kept_whole_but_for_rows_of_no_weight():
    rows, weights = filled(500, np.arange(400.0), 400).sample()
    assert rows.ravel().tolist() == weights.tolist() == list(range(1, 400))


@pytest.mark.parametrize("n_chunks", [1, 7, 3000])
def test_the_sample_is_the_rows_of_highest_priority_however_the_stream_is_cut(n_chunks):
    weights = 1.0 + np.arange(3000) % 5
    priorities = weights / (1 - np.random.default_rng(0).random(3000))
    ranked = np.argsort(-priorities)
    rows, stands_for = filled(100, weights, n_chunks).sample()
    assert rows.ravel().tolist() == sorted(ranked[:100])
    assert (stands_for == np.maximum(weights[np.sort(ranked[:100])], priorities[ranked[100]])).all()


def test_early_and_late_light_and_heavy_rows_get_their_share():
    weights = np.repeat([1.0, 200.0, 1.0], [2000, 20, 2000])
    totals = np.zeros(3)
    for seed in range(100):
        rows, stands_for = filled(200, weights, 9, seed).sample()
        totals += np.bincount(np.searchsorted([2000, 2020], rows.ravel(), "right"), stands_for)
    assert totals / 100 == pytest.approx([2000, 4000, 2000], rel=0.03)


def test_sparse_rows_stay_sparse_beside_dense_ones(rng):
    reservoir = Reservoir(10).offered(sparse.csr_array(np.eye(3)), np.ones(3), rng)
    rows, _ = reservoir.offered(np.eye(3), np.ones(3), rng).sample()
    assert (rows.toarray() == np.vstack([np.eye(3)] * 2)).all()
