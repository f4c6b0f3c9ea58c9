import pickle

import numpy as np
import pytest
from scipy import sparse

import csom
from csom.topology import Graph, Rectangular, Spherical, TopologyError, _limits, check
from tests import manifolds


@pytest.mark.parametrize("n_units", [4, 5, 12, 42, 100, 362, 600])
def test_spheres_conform_and_are_closed_surfaces(n_units):
    sphere = Spherical(n_units)
    check(sphere)
    assert len(sphere.edges) == 3 * n_units - 6
    assert len(np.unique(sphere.positions.round(6), axis=0)) == n_units
    cosines = (sphere.points @ sphere.points[0]).clip(-1, 1)
    np.testing.assert_allclose(
        sphere.distance(0, np.arange(n_units)), np.arccos(cosines), atol=1e-7
    )


@pytest.mark.parametrize("n_units", [12, 42, 92, 642])
def test_a_geodesic_sphere_has_twelve_pentagons_among_hexagons(n_units):
    degrees = np.bincount(Spherical(n_units).edges.ravel())
    assert sorted(degrees) == [5] * 12 + [6] * (n_units - 12)


def test_an_automatic_sphere_is_geodesic():
    shapes = [csom.topology.automatic_shape("spherical", n) for n in (1, 100, 350, 10_000)]
    assert shapes == [(1, 12), (1, 92), (1, 362), (1, 9612)]


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.coo_array, np.ndarray.tolist])
def test_graph_distances_are_shortest_paths(rng, form):
    lengths = rng.uniform(1, 3, (20, 20)) * (rng.random((20, 20)) < 0.2)
    expected = np.where(lengths > 0, lengths, np.inf)
    expected = np.minimum(expected, expected.T)
    edges = np.argwhere(np.triu(np.isfinite(expected), 1))
    np.fill_diagonal(expected, 0)
    for via in range(20):
        expected = np.minimum(expected, expected[:, [via]] + expected[via])
    graph = Graph(form(lengths))
    check(graph)
    np.testing.assert_allclose(graph.distance(*np.indices((20, 20))), expected)
    assert np.array_equal(graph.edges, edges)


def test_a_graph_past_the_memory_cap_searches_in_blocks(monkeypatch, rng):
    monkeypatch.setattr(_limits, "TABLE_BYTES", 1000)
    grid = Rectangular(20, 30)
    graph = Graph.from_edges(grid.edges)
    i, j = rng.integers(600, size=(2, 2000))
    assert np.array_equal(graph.distance(i, j), np.abs(grid.cells(i) - grid.cells(j)).sum(axis=1))
    check(graph)
    assert len(pickle.dumps(graph)) < 100_000


@pytest.mark.parametrize("adjacency", [[[0]], [[0, 1], [0, 0]], np.ones((5, 5), bool)])
def test_degenerate_graphs_conform(adjacency):
    check(Graph(adjacency))


def test_bad_graphs_are_refused():
    with pytest.raises(TopologyError, match="no path between units 0 and 2"):
        Graph.from_edges([(0, 1), (2, 3)])
    with pytest.raises(TopologyError, match="between units 0 and 1 has length -1"):
        Graph([[0, -1], [1, 0]])
    with pytest.raises(ValueError, match="from_edges"):
        Graph([(0, 1), (1, 2), (2, 0)])
    with pytest.raises(ValueError, match="pairs of unit numbers"):
        Graph.from_edges([("a", "b")])
    with pytest.raises(ValueError, match="positions"):
        Graph.from_edges([(0, 1)], positions=[(0, 0)])


@pytest.mark.parametrize("algorithm", ["auto", "batch", "online"])
@pytest.mark.parametrize(
    ("topology", "data"),
    [
        (csom.Chain(30), manifolds.arc),
        (csom.Ring(30), manifolds.circle),
        (csom.Cylindrical(6, 20), manifolds.tube),
        (csom.Spherical(92), manifolds.sphere),
        (csom.Spherical(100), manifolds.sphere),
        (Graph.from_edges(csom.Ring(30).edges), manifolds.circle),
        (Graph.from_edges(csom.Hexagonal(9, 9).edges), manifolds.square),
    ],
    ids=repr,
)
def test_default_settings_unfold_the_map(topology, data, algorithm):
    X = data()
    assert csom.SOM(topology=topology, algorithm=algorithm).fit(X).topographic_error(X, 2) < 0.005
