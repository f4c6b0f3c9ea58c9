import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from csom import SOM

X = np.random.default_rng(0).normal(size=(60, 3))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"algorithm": "bacth"}, "algorithm='bacth'.*'batch'"),
        ({"topology": "hexagnal"}, "hexagnal.*hexagonal"),
        ({"neighborhood": "gauss"}, "neighborhood='gauss'.*'gaussian'"),
        ({"decay": "exp"}, "decay='exp'.*'exponential'"),
        ({"init": "PCA"}, "init='PCA'.*'pca'"),
        ({"scale": True}, "scale=True.*'standard'"),
        ({"progress": "yes"}, "progress='yes'"),
        ({"shape": (0, 3)}, "shape"),
        ({"shape": (2.5, 3)}, "shape"),
        ({"shape": 5}, "shape"),
        ({"epochs": 0}, "epochs must be"),
        ({"epochs": 2.5}, "epochs must be"),
        ({"n_init": True}, "n_init must be"),
        ({"n_threads": 0}, "n_threads must be"),
        ({"random_state": "seed"}, "random_state"),
        ({"sigma": -1}, "sigma must be"),
        ({"sigma": np.nan}, "sigma must be"),
        ({"sigma": (3, 2, 1)}, "sigma must be a number or a pair"),
        ({"sigma": (3, 0)}, "decay='linear'"),
        ({"algorithm": "online", "shuffle": "no"}, "shuffle must be"),
        ({"algorithm": "online", "learning_rate": 2}, "learning_rate=2"),
        ({"learning_rate": 0.1}, "learning_rate has no effect"),
        ({"algorithm": "batch", "shuffle": False}, "shuffle=False has no effect"),
        ({"algorithm": "batch", "n_init": 2}, "same map each time"),
        ({"shape": (5, 4), "topology": "toroidal-hexagonal"}, "even number of rows"),
    ],
)
def test_a_bad_parameter_is_named_and_leaves_the_map_as_it_was(params, message):
    som = SOM((3, 3)).fit(X)
    codebook = som.codebook_
    with pytest.raises((ValueError, TypeError), match=message):
        som.set_params(**params).fit(X)
    assert som.codebook_ is codebook


@pytest.mark.parametrize(("shape", "n_features"), [((10**6, 10**6), 3), ((1000, 1000), 10**6)])
def test_a_grid_too_large_for_memory_is_refused(shape, n_features):
    with pytest.raises((MemoryError, ValueError), match="memory"):
        SOM(shape).fit(np.zeros((1, n_features)))


@pytest.mark.parametrize(
    ("sigma", "ends"),
    [
        (None, [5, 0.6]),
        (2, [2, 2]),
        ((3, None), [3, 0.6]),
        ((None, 1), [5, 1]),
        ((0.3, None), [0.3, 0.3]),
        ((None, 7), [7, 7]),
    ],
)
@pytest.mark.parametrize("algorithm", ["auto", "batch"])
def test_sigma_runs_between_its_ends(algorithm, sigma, ends):
    sigmas = SOM((6, 10), algorithm=algorithm, sigma=sigma).fit(X).history_["sigma"]
    assert_allclose(sigmas[[0, -1]], ends)


@pytest.mark.parametrize(
    ("decay", "middle"),
    [("exponential", 2), ("linear", 2.5), ("inverse", 1.6), (lambda a, b, p: a + (b - a) * p, 2.5)],
)
def test_decay_shapes_the_schedule(decay, middle):
    som = SOM((3, 3), algorithm="batch", epochs=3, sigma=(4, 1), decay=decay).fit(X)
    assert_allclose(som.history_["sigma"], [4, middle, 1])


def test_a_single_epoch_uses_the_final_sigma():
    som = SOM((3, 3), algorithm="batch", epochs=1, sigma=(4, 1)).fit(X)
    assert som.history_["sigma"].tolist() == [1]


@pytest.mark.parametrize("make", [int, np.random.default_rng, np.random.RandomState])
def test_the_seed_decides_the_map(make):
    first, again, other = (SOM(random_state=make(seed)).fit(X).codebook_ for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_no_seed_gives_a_new_map_each_time():
    som = SOM(random_state=None, init="random", algorithm="online", epochs=1)
    assert not np.array_equal(som.fit(X).codebook_, som.fit(X).codebook_)


@pytest.mark.parametrize(("stretch", "ratio"), [(1, 1), (2, 2), (50, 3), (np.inf, 3)])
def test_automatic_shape_follows_the_rows_and_their_spread(stretch, ratio, rng):
    rows, cols = SOM().fit(rng.normal(size=(400, 2)) / [1, stretch]).topology_.shape
    assert rows * cols == pytest.approx(100, abs=10)
    assert cols / rows == pytest.approx(ratio, rel=0.25)


@pytest.mark.parametrize("n_rows", [1, 7, 25, 60])
def test_an_automatic_hexagonal_torus_has_even_rows(n_rows):
    assert SOM(topology="toroidal-hexagonal").fit(X[:n_rows]).topology_.shape[0] % 2 == 0
