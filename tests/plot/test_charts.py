from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import csom
from csom import plot
from csom.plot._crossings import Crossings
from tests.plot import drawn


def segments(ax, gid):
    return drawn.artist(ax, gid).get_xydata().reshape(-1, 3, 2)[:, :2]


def crossing_edges(points, edges):
    """Solve for the meeting point of every pair of edges."""
    i, j = np.array(list(combinations(range(len(edges)), 2))).T
    is_apart = (edges[i, :, None] != edges[j, None]).all(axis=(1, 2))
    i, j = i[is_apart], j[is_apart]
    a, b = points[edges[i]], points[edges[j]]
    system = np.stack([a[:, 1] - a[:, 0], b[:, 0] - b[:, 1]], axis=2)
    shares = np.linalg.solve(system, (b[:, 0] - a[:, 0])[..., None])
    meet = ((shares > 0) & (shares < 1)).all(axis=(1, 2))
    return np.isin(np.arange(len(edges)), [i[meet], j[meet]])


def test_a_mesh_draws_every_edge_once_over_the_rows(som, rng):
    X = rng.random((30, 4))
    ax = plot.mesh(som, X, features=(3, 1))
    lines = np.concatenate([segments(ax, "edges"), segments(ax, "crossings")])
    assert sorted(lines.tolist()) == sorted(som.codebook_[:, [3, 1]][som.topology_.edges].tolist())
    np.testing.assert_array_equal(drawn.artist(ax, "rows").get_xydata(), X[:, [3, 1]])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("feature 3", "feature 1")


@settings(max_examples=8)
@given(st.sampled_from([0.2, 0.5, 30]), st.integers(0, 99))
def test_crossings_are_those_of_a_test_of_every_pair(noise, seed):
    grid = csom.Hexagonal(13, 17)
    points = grid.positions + np.random.default_rng(seed).normal(0, noise, (221, 2))
    np.testing.assert_array_equal(Crossings(grid)(points), crossing_edges(points, grid.edges))


def test_only_a_twist_is_marked():
    twisted = csom.SOM.from_codebook([[0, 0], [1, 1], [0, 1], [1, 0]], (2, 2))
    ax = plot.mesh(twisted)
    assert segments(ax, "crossings").tolist() == [[[0, 0], [1, 1]], [[0, 1], [1, 0]]]
    assert drawn.legend(ax) == ["2 edges cross"]
    assert drawn.is_unclipped(ax.figure)

    def kings(a, b, shape):
        return np.abs(a - b).max(axis=-1)

    flat = csom.SOM.from_codebook(csom.Rectangular(4, 5).positions / 3, (4, 5), kings)
    assert not len(segments(plot.mesh(flat), "crossings"))


def test_many_features_are_shown_on_their_principal_plane(rng):
    flat = rng.normal(size=(300, 2)) * (5, 2)
    X = flat @ np.linalg.qr(rng.normal(size=(6, 2)))[0].T + 100
    som = csom.SOM((3, 4)).fit(X)
    ax = plot.mesh(som, X)
    rows, knots = (drawn.artist(ax, gid).get_xydata() for gid in ("rows", "prototypes"))
    np.testing.assert_allclose(np.linalg.norm(rows[:, None] - knots, axis=2), som.distances(X))
    assert rows[:, 0].std() > 2 * rows[:, 1].std()


@pytest.mark.parametrize(("algorithm", "n_panels"), [("batch", 2), ("online", 3)])
def test_history_draws_the_record(algorithm, n_panels, rng):
    X = rng.random((100, 2))
    som = csom.SOM((3, 4), algorithm=algorithm, epochs=5).fit(X)
    figure = plot.history(som, X)
    assert len(figure.axes) == n_panels
    for ax, key in zip(figure.axes, ("error", "sigma", "learning_rate"), strict=False):
        np.testing.assert_array_equal(ax.lines[0].get_ydata(), som.history_[key])
    assert figure.axes[0].lines[1].get_ydata()[0] == csom.metrics.kmeans_error(som, X)
    assert drawn.is_unclipped(figure)
    with pytest.raises(ValueError, match="no training history"):
        plot.history(drawn.random_map())


def test_the_neighborhood_curve_is_the_maps_own(rng):
    distances, weights = plot.neighborhood(csom.SOM(), 2).lines[0].get_data()
    np.testing.assert_allclose(weights, np.exp(-(distances**2) / 8), atol=1e-7)
    som = csom.SOM((3, 4), algorithm="batch", epochs=3, sigma=(4, 1), neighborhood="bubble")
    ax = plot.neighborhood(som.fit(rng.random((50, 2))))
    assert drawn.legend(ax) == ["sigma 4", "sigma 2", "sigma 1"]
    assert set(ax.lines[0].get_ydata()) == {0, 1}


def test_a_comparison_shows_every_seed_with_the_best_on_top(rng):
    result = csom.compare(rng.random((80, 3)), {"$a^$": "rectangular", "_b": "ring"}, (3, 4), 2)
    figure = plot.comparison(result)
    assert drawn.is_unclipped(figure)
    ax = figure.axes[0]
    assert [text.get_text() for text in ax.get_yticklabels()] == result.ranking
    assert ax.yaxis_inverted()
    scores = [result.scores[name]["kaski_lagus"] for name in result.ranking]
    np.testing.assert_array_equal(ax.lines[0].get_data(), [np.ravel(scores), [0, 0, 1, 1]])
