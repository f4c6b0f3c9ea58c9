import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import datasets
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.metrics import adjusted_rand_score

import csom
from csom._core.ward import ward
from tests.grids import SHAPE, TOPOLOGIES
from tests.outside import outside_file


def blobs(sizes=(150, 100, 50)):
    return datasets.make_blobs(sizes, centers=[[0, 0], [15, 0], [0, 15]], random_state=0)


@pytest.mark.parametrize("shape", [None, (30, 30)])
@pytest.mark.parametrize("name", ["hepta", "chainlink", "atom", "golfball"])
def test_default_settings_solve_the_fcps_sets(name, shape):
    data = np.loadtxt(outside_file(f"fcps_{name}.csv"), delimiter=",", skiprows=1)
    X, truth = data[:, :3], data[:, 3]
    found = (csom.cluster(csom.SOM(shape, random_state=seed).fit(X), X) for seed in range(5))
    assert np.median([adjusted_rand_score(truth, f.predict(X)) for f in found]) >= 0.95


@pytest.mark.parametrize("topology", TOPOLOGIES.values(), ids=TOPOLOGIES)
def test_blobs_are_found_and_numbered_by_size_on_any_topology(topology):
    X, truth = blobs()
    som = csom.SOM(SHAPE, topology).fit(X)
    assert (csom.cluster(som, X).predict(X) == truth).all()


def test_touching_blobs_part_at_the_valley_unless_only_gaps_count():
    X, truth = datasets.make_blobs(6000, centers=[[0, 0], [5, 0]], random_state=0)
    som = csom.SOM().fit(X)
    assert adjusted_rand_score(truth, csom.cluster(som, X).predict(X)) > 0.9
    assert csom.cluster(som, X, valley=0).n_clusters == 1


@pytest.mark.parametrize("features", [2, 6])
@pytest.mark.parametrize("draw", ["normal", "uniform"])
def test_data_without_groups_is_one_cluster(rng, draw, features):
    X = getattr(rng, draw)(size=(3000, features))
    assert csom.cluster(csom.SOM().fit(X), X).n_clusters == 1


def test_chance_breaks_do_not_split_thin_clusters():
    draws = (datasets.make_moons(1000, noise=0.05, random_state=seed)[0] for seed in range(6))
    assert sum(csom.cluster(csom.SOM().fit(X), X).n_clusters == 2 for X in draws) >= 5


@pytest.mark.parametrize(("distance", "n_clusters"), [(0, 1), (6, 2)])
def test_noise_features_neither_hide_a_valley_nor_make_one(rng, distance, n_clusters):
    draws = rng.normal(size=(6, 2000, 20))
    draws[:, ::2, 0] += distance
    assert sum(csom.cluster(csom.SOM().fit(X), X).n_clusters == n_clusters for X in draws) >= 5


def test_a_rare_group_is_a_cluster_unless_it_is_under_min_rows():
    X, _ = blobs((3000, 3000, 20))
    som = csom.SOM().fit(X)
    assert csom.cluster(som, X).n_clusters == 3
    assert csom.cluster(som, X, min_rows=50).n_clusters == 2


@pytest.mark.parametrize("shape", [(1, 1), (5, 5)])
@pytest.mark.parametrize("X", [[[1.0, 2.0]], np.ones((100, 2))], ids=["one row", "equal rows"])
def test_degenerate_data_is_one_cluster(X, shape):
    assert not csom.cluster(csom.SOM(shape).fit(X), X).unit_labels.any()


def test_repeated_rows_are_a_cluster_each():
    X = np.repeat([[0.0, 0], [1, 0], [0, 1]], 200, axis=0)
    assert csom.cluster(csom.SOM((4, 4)).fit(X), X).n_clusters == 3


def test_clusters_outlive_a_new_fit_of_the_estimator():
    X, truth = blobs()
    clusters = csom.cluster(som := csom.SOM().fit(X), X)
    som.fit(-X)
    assert (clusters.predict(X) == truth).all()


@given(st.integers(0, 1000), st.integers(1, 24))
def test_ward_agrees_with_scikit_learn(seed, n_groups):
    points, edges = np.random.default_rng(seed).random((24, 3)), csom.Hexagonal(4, 6).edges
    touching = np.zeros((24, 24))
    touching[tuple(edges.T)] = 1
    expected = AgglomerativeClustering(n_groups, connectivity=touching).fit_predict(points)
    assert adjusted_rand_score(expected, ward(points, np.ones(24), edges, n_groups)) == 1


def test_ward_joins_only_neighbours_and_weighs_by_hits():
    chain = csom.SOM.from_codebook([[0.0], [10], [0.1]], (1, 3), "chain")
    assert csom.cluster(chain, n_clusters=2).unit_labels.tolist() == [1, 0, 0]
    X, truth = blobs()
    assert (csom.cluster(csom.SOM((12, 12)).fit(X), X, 3).predict(X) == truth).all()


def test_a_clusterer_sees_scaled_prototypes_and_keeps_its_noise():
    X, truth = blobs()
    X *= (1, 1e-4)
    som, kmeans = csom.SOM(scale="standard").fit(X), KMeans(3, n_init=5, random_state=0)
    assert adjusted_rand_score(truth, csom.cluster(som, clusterer=kmeans).predict(X)) == 1
    assert not hasattr(kmeans, "labels_")
    assert csom.cluster(som, clusterer=DBSCAN(1e-9)).n_clusters == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": None}, "needs rows"),
        ({"X": [[0, np.nan]]}, "row 0, column 1"),
        ({"n_clusters": 0}, "n_clusters must"),
        ({"n_clusters": 99}, "too many"),
        ({"n_clusters": 2, "valley": 0.5}, "no effect"),
        ({"valley": 2}, "from 0 to 1"),
        ({"clusterer": KMeans}, "fit_predict"),
    ],
)
def test_bad_options_are_named(options, message):
    X, _ = blobs()
    with pytest.raises((TypeError, ValueError), match=message):
        csom.cluster(csom.SOM((4, 4)).fit(X), **{"X": X} | options)
