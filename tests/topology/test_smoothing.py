import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csom.topology import Spherical, _limits, resolve


def manhattan(a, b, shape):
    return np.abs(a - b).sum(axis=-1)


def brick_wall(a, b, shape):
    across = a[..., 1] - b[..., 1] + 0.5 * (a[..., 0] % 2 - b[..., 0] % 2)
    return 3 * (np.abs(across) + np.abs(a[..., 0] - b[..., 0]))


def fan(a, b, shape):
    return np.linalg.norm(a**1.2 - b**1.2, axis=-1)


SPECS = ["rectangular", "hexagonal", "toroidal", "toroidal-hexagonal", "cylindrical", "ring"]
SPECS += [manhattan, brick_wall, fan]


def neighbourhood(sigma, gaussian):
    if gaussian:
        return (lambda d: np.exp(-(d**2) / (2 * sigma**2))), sigma
    return (lambda d: np.maximum(1 - d / sigma, 0)), None


def assert_smooths_like_a_full_table(topology, sigma, gaussian, n_columns=3):
    weigh, promise = neighbourhood(sigma, gaussian)
    units = np.arange(topology.n_units)
    values = np.random.default_rng(0).normal(size=(topology.n_units, n_columns))
    expected = weigh(topology.distance(units[:, None], units) / topology.step) @ values
    smoothed = topology.smooth(values.copy(), weigh, promise, 1)
    np.testing.assert_allclose(smoothed, expected, atol=1e-6)
    assert np.array_equal(smoothed, topology.smooth(values, weigh, promise, 3))


@pytest.mark.parametrize("spec", SPECS)
@given(st.integers(1, 19), st.integers(1, 19), st.floats(0.2, 12), st.booleans(), st.integers(1, 9))
def test_smoothing_equals_the_full_product(spec, rows, cols, sigma, gaussian, n_columns):
    rows += spec == "toroidal-hexagonal" and rows % 2
    assert_smooths_like_a_full_table(resolve(spec, (rows, cols)), sigma, gaussian, n_columns)


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize("shape", [(2, 300), (300, 2), (700, 1)])
@pytest.mark.parametrize("gaussian", [True, False])
def test_long_thin_grids(spec, shape, gaussian):
    topology = resolve(spec, shape)
    for sigma in (1.5, 25, 200):
        assert_smooths_like_a_full_table(topology, sigma, gaussian)


@pytest.mark.parametrize("gaussian", [True, False])
def test_tiles_past_the_memory_cap_are_evaluated_again(monkeypatch, gaussian):
    monkeypatch.setattr(_limits, "TABLE_BYTES", 8 * 900 * 300)
    sphere = Spherical(900)
    assert sphere.distance_runs(np.float64) is None
    for sigma in (0.6, 8):
        assert_smooths_like_a_full_table(sphere, sigma, gaussian)


@pytest.mark.parametrize(
    ("spec", "shape"),
    [("hexagonal", (200, 200)), ("ring", (1, 20_000)), ("toroidal", (20_000, 1))],
)
@pytest.mark.parametrize("gaussian", [True, False])
def test_lattices_hold_no_units_by_units_table(spec, shape, gaussian):
    values = np.ones((shape[0] * shape[1], 2))
    tracemalloc.start()
    topology = resolve(spec, shape)
    topology.smooth(values, *neighbourhood(3.0, gaussian))
    topology.distance_runs(np.float32)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6
