"""Each measure against its definition, written out slowly."""

import itertools
import pickle

import numpy as np
import pytest
from sklearn import manifold
from sklearn.cluster import KMeans

import csom
from csom import metrics

OF_ROWS = [
    metrics.dead_units,
    metrics.distortion,
    metrics.explained_variance,
    metrics.kaski_lagus_error,
    metrics.kmeans_error,
    metrics.neighborhood_preservation,
    metrics.trustworthiness,
    metrics.unit_errors,
]


def warped(a, b, shape):
    return np.linalg.norm(a**1.1 - b**1.1, axis=-1)


def between(a, b):
    return np.linalg.norm(a[:, None] - b, axis=-1)


def chain(*prototypes):
    return csom.SOM.from_codebook(np.c_[list(prototypes)], (1, len(prototypes)), "chain")


class Case:
    def __init__(self, topology):
        self.X = np.random.default_rng(0).normal(size=(120, 4)) * [1, 10, 100, 1] + 1e6
        self.som = csom.SOM((6, 8), topology, scale="standard").fit(self.X)
        self.rows, self.prototypes = (
            (values - 1e6) / self.X.std(axis=0) for values in (self.X, self.som.codebook_)
        )
        self.distances = between(self.rows, self.prototypes)
        self.best, self.second = np.argsort(self.distances, axis=1).T[:2]
        self.errors = self.distances.min(axis=1)
        grid = self.som.topology_
        self.steps = grid.distance(*np.indices((48, 48))) / grid.step


@pytest.fixture(
    scope="module", params=["rectangular", "toroidal-hexagonal", "ring", "spherical", warped]
)
def case(request):
    return Case(request.param)


@pytest.mark.parametrize("sigma", [None, 2.0])
def test_distortion(case, sigma):
    weights = np.exp(-(case.steps[case.best] ** 2) / (2 * (sigma or 0.6) ** 2))
    expected = (weights * case.distances**2).sum(axis=1).mean()
    assert metrics.distortion(case.som, case.X, sigma) == pytest.approx(expected)
    assert metrics.distortion(case.som, case.X, 0) == pytest.approx((case.errors**2).mean())


def test_kaski_lagus_error(case):
    paths, (i, j) = np.full((48, 48), np.inf), case.som.topology_.edges.T
    paths[i, j] = paths[j, i] = between(case.prototypes, case.prototypes)[i, j]
    for via in range(48):
        paths = np.minimum(paths, paths[:, [via]] + paths[via])
    expected = (case.errors + paths[case.best, case.second]).mean()
    assert metrics.kaski_lagus_error(case.som, case.X) == pytest.approx(expected)


def test_kaski_lagus_error_by_hand():
    assert metrics.kaski_lagus_error(chain(0, 10, 1), [[0.25]]) == 0.25 + 10 + 9
    assert metrics.kaski_lagus_error(chain(0, 10, 10, 1), [[0.25]]) == 0.25 + 10 + 0 + 9
    assert metrics.kaski_lagus_error(chain(0), [[3]]) == 3


def test_kaski_lagus_error_joins_rows_that_share_no_edge():
    def spaced(a, b, shape):
        return np.linalg.norm((a - b) * [3, 1], axis=-1)

    som = csom.SOM.from_codebook([[0, 0], [9, 0], [0, 1], [9, 1]], (2, 2), spaced)
    assert metrics.kaski_lagus_error(som, [[0, 0.25]]) == 1.25


def test_explained_variance(case):
    expected = 1 - (case.errors**2).mean() / case.rows.var(axis=0).sum()
    assert metrics.explained_variance(case.som, case.X) == pytest.approx(expected)


def test_dead_units_and_unit_errors(case):
    dead = sorted(set(range(48)) - set(case.best))
    expected = [np.nan if u in dead else case.errors[case.best == u].mean() for u in range(48)]
    assert metrics.dead_units(case.som, case.X).tolist() == dead
    np.testing.assert_allclose(metrics.unit_errors(case.som, case.X), expected)


def test_topographic_product(case):
    in_data, on_grid, total = between(case.prototypes, case.prototypes), case.steps.round(9), 0
    for v, a in zip(in_data, on_grid, strict=True):
        by_grid = sorted(range(48), key=lambda u: (a[u], v[u]))[1:]
        by_data = sorted(range(48), key=lambda u: (v[u], a[u]))[1:]
        q1, q2 = v[by_grid] / v[by_data], a[by_grid] / a[by_data]
        total += sum(np.log(np.prod(q1[:k] * q2[:k]) ** (1 / (2 * k))) for k in range(1, 48))
    assert metrics.topographic_product(case.som) == pytest.approx(total / (48 * 47))


def test_the_topographic_product_tells_too_few_dimensions_from_too_many(rng):
    perfect = csom.SOM.from_codebook(csom.Rectangular(5, 5).positions, (5, 5))
    assert metrics.topographic_product(perfect) == pytest.approx(0)
    assert metrics.topographic_product(csom.SOM((1, 64)).fit(rng.random((999, 2)))) < -0.02
    assert metrics.topographic_product(csom.SOM((8, 8)).fit(rng.random((999, 1)))) > 0.02


def test_without_ties_the_rank_measures_equal_scikit_learns(rng):
    X, places = rng.normal(size=(2, 60, 2))

    def scattered(a, b, shape):
        return np.linalg.norm(places[a[..., 1]] - places[b[..., 1]], axis=-1)

    som = csom.SOM.from_codebook(X, (1, 60), scattered)
    for k in (1, 7):
        trust = manifold.trustworthiness(X, places, n_neighbors=k)
        continuity = manifold.trustworthiness(places, X, n_neighbors=k)
        assert metrics.trustworthiness(som, X, k) == pytest.approx(trust)
        assert metrics.neighborhood_preservation(som, X, k) == pytest.approx(continuity)


def test_tied_rows_count_with_the_average_over_their_orders():
    X, som, k, n = np.c_[[0.0, 0.1, 0.35, 1.1, 1.9, 2.15]], chain(0, 2, 1), 2, 6
    units, intrusion, extrusion = som.predict(X), 0, 0
    for row in range(n):
        others = [other for other in range(n) if other != row]
        by_data = sorted(others, key=lambda j: abs(X[j, 0] - X[row, 0]))
        orders = [
            sorted(shuffled, key=lambda j: abs(units[j] - units[row]))
            for shuffled in itertools.permutations(others)
        ]
        for by_map in orders:
            intrusion += sum(max(by_data.index(j) + 1 - k, 0) for j in by_map[:k]) / len(orders)
            extrusion += sum(max(by_map.index(j) + 1 - k, 0) for j in by_data[:k]) / len(orders)
    worst = n * k * (2 * n - 3 * k - 1) / 2
    assert metrics.trustworthiness(som, X, k) == pytest.approx(1 - intrusion / worst)
    assert metrics.neighborhood_preservation(som, X, k) == pytest.approx(1 - extrusion / worst)


def test_sampled_results_say_so(rng):
    X = rng.random((600, 3))
    som = csom.SOM((10, 10)).fit(X)
    whole, part = (metrics.trustworthiness(som, X, sample_size=size) for size in (None, 200))
    assert not whole.sampled
    assert repr(whole) == repr(float(whole))
    assert part.sampled
    assert part == pytest.approx(whole, abs=0.02)
    assert str(pickle.loads(pickle.dumps(part))).endswith("(from a sample of 200 of 600 rows)")
    product = metrics.topographic_product(som, 50)
    assert (product.n_used, product.n_total) == (50, 100)
    assert product == pytest.approx(metrics.topographic_product(som), abs=0.003)


def test_the_kmeans_error_is_a_floor_as_low_as_scikit_learns(rng):
    X = rng.normal(size=(3000, 3)) + 8 * rng.integers(2, size=(3000, 3))
    som = csom.SOM((8, 8)).fit(X)
    reference = KMeans(64, n_init=1, random_state=0).fit(X).transform(X).min(axis=1).mean()
    assert metrics.kmeans_error(som, X) < som.quantization_error(X)
    assert metrics.kmeans_error(som, X) == pytest.approx(reference, rel=0.03)
    assert metrics.kmeans_error(chain(0, 50, 99), [[0], [1], [4]]) == 0


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (6, 6)])
def test_identical_rows_give_finite_measures(shape):
    X = np.ones((12, 2))
    som = csom.SOM(shape).fit(X)
    assert all(np.isfinite(np.atleast_1d(measure(som, X))[:1]).all() for measure in OF_ROWS)
    assert metrics.topographic_product(som) == 0
    assert metrics.explained_variance(som, X) == 1


@pytest.mark.parametrize("measure", [*OF_ROWS, csom.diagnose])
def test_bad_input_is_named(measure, rng):
    X = rng.random((3000, 2))
    som = csom.SOM((3, 3)).fit(X)
    with pytest.raises(TypeError, match="first argument"):
        measure(X, som)
    with pytest.raises(ValueError, match="not fitted"):
        measure(csom.SOM(), X)
    with pytest.raises(ValueError, match="1 features"):
        measure(som, X[:, :1])
    X[2345, 1] = np.nan
    with pytest.raises(ValueError, match="row 2345, column 1"):
        measure(som, X)


def test_distortion_keeps_small_distances_between_far_clusters(rng):
    X = rng.normal(size=(400, 2)) + np.repeat([[0], [1e8]], 200, axis=0)
    som = csom.SOM.from_codebook(X[::100], (2, 2))
    expected = (som.match(X)[1] ** 2).mean()
    assert csom.metrics.distortion(som, X, 0.05) == pytest.approx(expected, rel=1e-9)
