import pickle

import numpy as np
import pytest

import csom
from csom.topology import Grid, Rectangular, Topology, TopologyError, _registry, check, resolve


def euclidean(a, b, shape):
    return np.sqrt(((a - b) ** 2).sum(axis=-1))


def torus(a, b, shape):
    apart = np.abs(a - b)
    return np.linalg.norm(np.minimum(apart, shape - apart), axis=-1)


def spoilt(value, both_ways=True, first=(1, 2), second=(3, 4)):
    """The Euclidean distance, but for one pair of cells."""

    def distance(a, b, shape):
        chosen = (a == first).all(axis=-1) & (b == second).all(axis=-1)
        if both_ways:
            chosen |= (b == first).all(axis=-1) & (a == second).all(axis=-1)
        return np.where(chosen, value, euclidean(a, b, shape))

    return distance


class Scattered(Topology):
    def __init__(self, points):
        self.n_units, self.positions = len(points), points

    def distance(self, i, j):
        return np.linalg.norm(self.positions[i] - self.positions[j], axis=-1)


class Hypercube(Topology):
    n_units = 16

    def distance(self, i, j):
        return sum((i ^ j) >> bit & 1 for bit in range(4))


class King(Grid):
    def distance(self, i, j):
        return np.abs(self.cells(i) - self.cells(j)).max(axis=-1)


@pytest.fixture(autouse=True)
def private_registry(monkeypatch):
    monkeypatch.setattr(_registry, "_registered", dict(_registry._registered))


@pytest.mark.parametrize("algorithm", ["auto", "batch", "online"])
@pytest.mark.parametrize(("function", "name"), [(euclidean, "rectangular"), (torus, "toroidal")])
@pytest.mark.parametrize("shape", [(5, 7), (16, 11)])
def test_a_function_equal_to_a_built_in_trains_the_same_map(rng, algorithm, function, name, shape):
    X = rng.normal(size=(400, 4)) * [3, 2, 1, 1]
    own, built_in = (
        csom.SOM(shape, topology, algorithm=algorithm, epochs=4).fit(X)
        for topology in (function, name)
    )
    np.testing.assert_allclose(own.codebook_, built_in.codebook_, atol=1e-9)
    np.testing.assert_allclose(own.u_matrix(), built_in.u_matrix(), atol=1e-9)


def test_the_unit_of_length_does_not_matter(rng):
    X = rng.random((300, 2))
    in_miles = csom.SOM((12, 12), lambda a, b, shape: 0.01 * euclidean(a, b, shape)).fit(X)
    np.testing.assert_allclose(in_miles.codebook_, csom.SOM((12, 12)).fit(X).codebook_, atol=1e-9)


@pytest.mark.parametrize("algorithm", ["auto", "online"])
def test_subclasses_need_only_a_distance(rng, algorithm):
    X = rng.random((300, 2))
    for topology in (Scattered(rng.random((40, 2))), Hypercube(), King):
        check(topology)
        som = csom.SOM(topology=topology, algorithm=algorithm).fit(X)
        assert som.quantization_error(X) < 0.3
        assert som.transform(X).shape == (300, 2)
        assert np.array_equal(pickle.loads(pickle.dumps(som)).u_matrix(), som.u_matrix())


def test_one_changed_pair_is_not_mistaken_for_a_lattice():
    shortcut = resolve(spoilt(1.0), (12, 12))
    check(shortcut)
    assert [14, 40] in shortcut.edges.tolist()


def test_overriding_a_built_in_distance_turns_its_shortcuts_off():
    class Stretched(Rectangular):
        def distance(self, i, j):
            return super().distance(i, j) + 3 * ((i < 5) != (j < 5))

    check(Stretched)
    assert Stretched(4, 5) != Rectangular(4, 5)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (spoilt(np.nan), "units 8 and 22.* finite"),
        (spoilt(np.inf), "units 8 and 22.* finite"),
        (spoilt(-1.0), "units 8 and 22.* negative"),
        (spoilt(9.0, both_ways=False), r"units 8 and 22 \(cells \(1, 2\).* symmetric"),
        (spoilt(1.0, second=(1, 2)), "units 8 and 8.* itself"),
        (lambda a, b, shape: (a - b).sum(axis=-1), r"units \d+ and \d+.* negative"),
        (lambda a, b, shape: 0 * euclidean(a, b, shape), "units 0 and 1"),
        (lambda a, b, shape: np.abs(a - b), "one real number per pair"),
        (lambda a, b, shape: np.linalg.norm(a - b), "one real number per pair"),
        (lambda a, b, shape: None, "gave None"),
        (lambda a, b, shape: max(abs(a[0] - b[0]), abs(a[1] - b[1])), r"a\[\.\.\., 0\]"),
        (lambda a, b: 0, r"f\(a, b, shape\)"),
    ],
)
def test_a_bad_function_is_refused_before_training(function, message):
    with pytest.raises(TopologyError, match=message):
        csom.SOM((5, 6), function).fit(np.eye(3))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"n_units": 0}, "n_units"),
        ({"shape": (3, 3)}, "its shape is"),
        ({"positions": np.zeros((16, 3))}, "positions"),
        ({"step": 0}, "step must be positive"),
        ({"step": 50}, "nearest neighbours"),
        ({"diameter": 2}, "largest distance is 4"),
        ({"default_sigma": -1}, "default_sigma"),
        ({"start_pattern": np.zeros((16, 5))}, "start_pattern"),
        ({"edges": np.array([[0, 1], [1, 0]])}, "units 0 and 1 is listed twice"),
        ({"edges": np.array([[0, 16]])}, "does not exist"),
        ({"edges": np.array([[0, 1]])}, "unit 2 has no edge"),
        ({"smooth": lambda self, values, *_: values}, "smooth disagrees"),
        ({"distance": lambda self, i, j: abs(i // 2 - j // 2)}, "units 0 and 1 is 0"),
        ({"distance_runs": lambda *_: (np.zeros(16), np.zeros(16, int), 16, 16)}, "units 0 and 1"),
    ],
)
def test_check_finds_a_faulty_override(overrides, message):
    with pytest.raises(TopologyError, match=message):
        check(type("Faulty", (Hypercube,), overrides)())


def test_a_registered_name_works_like_a_built_in():
    csom.register_topology("king", King)
    csom.register_topology("king", King)
    assert "king" in csom.topology.available_topologies()
    assert repr(csom.SOM((3, 4), "king").fit(np.eye(3)).topology_) == "King(3, 4)"


def test_a_name_is_taken_over_only_on_request():
    with pytest.raises(ValueError, match="replace=True"):
        csom.register_topology("hexagonal", euclidean)
    csom.register_topology("hexagonal", euclidean, replace=True)
    assert resolve("hexagonal", (2, 2)).function is euclidean


def test_wrong_arguments_say_what_would_be_right():
    with pytest.raises(ValueError, match="Did you mean 'hexagonal'"):
        resolve("Hexagon", (2, 2))
    with pytest.raises(TypeError, match="topology must be"):
        resolve(6, (2, 2))
    with pytest.raises(ValueError, match="disagrees"):
        resolve(Rectangular(2, 3), (3, 2))
    with pytest.raises(TopologyError, match="Pass an instance"):
        resolve(Scattered, (2, 2))
    with pytest.raises(TopologyError, match="too many to evaluate"):
        resolve(euclidean, (600, 600))
