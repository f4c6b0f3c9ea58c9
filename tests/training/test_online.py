import numpy as np
import pytest
from numpy.testing import assert_allclose

from csom import SOM
from tests import oracle
from tests.grids import SHAPE, TOPOLOGIES


def online(X, shape, topology="rectangular", **params):
    return SOM(shape, topology, algorithm="online", **params).fit(X)


def test_one_step_worked_by_hand():
    start = [[0.9, 0.1, 0.1], [0.2, 0.8, 0.3], [0.1, 0.2, 0.9]]
    row = [[1, 0, 0]]
    assert_allclose(SOM.from_codebook(start, (1, 3)).distances(row) ** 2, [[0.03, 1.37, 1.66]])
    som = online(row, (1, 3), epochs=1, sigma=1, learning_rate=0.5, init=start)
    expected = [[0.95, 0.05, 0.05], [0.44261, 0.55739, 0.20902], [0.16090, 0.18647, 0.83910]]
    assert_allclose(som.codebook_, expected, atol=1e-5)


@pytest.mark.parametrize("scale", [None, "range"])
@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_schedules_move_with_every_row_across_epochs(simd_target, topology, scale, rng):
    X, start = rng.normal(size=(60, 4)) * [1, 2, 3, 4], rng.normal(size=(24, 4))
    som = online(
        X, SHAPE, TOPOLOGIES[topology], epochs=2, sigma=(2, 1), init=start, shuffle=False,
        scale=scale,
    )  # fmt: skip
    rates, sigmas = np.geomspace(0.5, 0.01, 120), np.geomspace(2, 1, 120)
    factors = 1 / np.ptp(X, axis=0) if scale else 1
    expected = oracle.online([*X, *X], start, som.topology_, rates, sigmas, factors=factors)
    assert_allclose(som.codebook_, expected, atol=1e-6)
    assert_allclose(som.history_["learning_rate"], rates[[59, 119]])


def test_a_long_epoch_is_cut_into_steps_without_changing_the_algorithm(rng):
    X = rng.normal(size=(17_000, 70))
    som = online(
        X, (1, 2), epochs=1, sigma=1, learning_rate=(1e-3, 1e-4), init=X[:2], shuffle=False
    )
    rates = np.geomspace(1e-3, 1e-4, len(X))
    expected = oracle.online(X, X[:2], som.topology_, rates, np.ones(len(X)))
    assert_allclose(som.codebook_, expected, atol=1e-9)
    assert som.history_["rows_seen"].tolist() == [16_384, 17_000]


def test_a_narrow_bubble_moves_only_the_winner():
    som = online(
        [[0.0]], (1, 3), epochs=1, sigma=0.5, neighborhood="bubble", learning_rate=0.5,
        init=[[4.0], [2.0], [6.0]],
    )  # fmt: skip
    assert som.codebook_.ravel().tolist() == [4, 1, 6]


def test_shuffling_visits_every_row_once_an_epoch():
    X = np.arange(1.0, 13)[:, None]
    som = online(
        X, (1, 12), epochs=1, sigma=0.5, neighborhood="bubble", learning_rate=0.5, init=X + 0.25
    )
    assert_allclose(som.codebook_, X + 0.125)
