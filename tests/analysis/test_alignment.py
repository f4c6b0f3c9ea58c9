import numpy as np
import pytest

import csom
from tests.grids import SHAPE, TOPOLOGIES


def slide_down_one_hexagonal_row(grid):
    moved = np.roll(grid, 1, axis=0)
    moved[0::2] = np.roll(moved[0::2], 1, axis=1)
    return moved


@pytest.mark.parametrize(
    ("topology", "shape", "move"),
    [
        ("rectangular", (5, 5), np.rot90),
        ("rectangular", (4, 7), np.fliplr),
        ("hexagonal", (4, 7), lambda grid: grid[::-1, ::-1]),
        ("hexagonal", (5, 7), np.flipud),
        ("toroidal", (6, 6), lambda grid: np.roll(np.rot90(grid), (1, 4), (0, 1))),
        ("toroidal-hexagonal", (6, 5), lambda grid: np.roll(grid, (4, 3), (0, 1))),
        ("toroidal-hexagonal", (6, 5), slide_down_one_hexagonal_row),
        ("cylindrical", (4, 7), lambda grid: np.roll(grid[::-1], 3, 1)),
        ("ring", (1, 9), lambda grid: np.roll(grid[:, ::-1], 4, 1)),
    ],
)
def test_a_symmetry_is_undone(rng, topology, shape, move):
    grid = rng.random((*shape, 3)) + 1e6
    first, second = (csom.SOM.from_codebook(g, shape, topology) for g in (grid, move(grid)))
    assert csom.diff(second, first).distance.max() > 0
    assert (csom.align(second, first).codebook_ == first.codebook_).all()


@pytest.mark.parametrize("topology", TOPOLOGIES.values(), ids=TOPOLOGIES)
def test_aligning_keeps_the_map_and_never_moves_it_away(rng, topology):
    X = rng.random((500, 2)) * (3, 2)
    for seed in range(1, 4):
        a, b = (csom.SOM(SHAPE, topology, init="random", random_state=s).fit(X) for s in (0, seed))
        aligned = csom.align(b, a)
        np.testing.assert_allclose(np.sort(aligned.u_matrix()), np.sort(b.u_matrix()))
        assert aligned.topographic_error(X) == b.topographic_error(X)
        after, before = ((csom.diff(som, a).distance ** 2).sum() for som in (aligned, b))
        assert after <= before + 1e-9


@pytest.mark.parametrize("algorithm", ["auto", "batch", "online"])
def test_retraining_keeps_units_in_place_and_follows_the_data(rng, algorithm):
    old, new = rng.random((2, 3000, 2))
    new += 0.1
    som = csom.SOM((8, 8), init="random", algorithm=algorithm).fit(old)
    later = csom.retrain(som, new, random_state=5)
    changes = csom.diff(later, som)
    np.testing.assert_allclose(changes[["x0", "x1"]].mean(), 0.1, atol=0.04)
    assert changes.distance.max() < 0.25
    assert later.quantization_error(new) < 1.1 * som.quantization_error(old)


def test_maps_must_share_grid_and_features(rng):
    som = csom.SOM((4, 4)).fit(X := rng.random((50, 3)))
    with pytest.raises(ValueError, match="different grids"):
        csom.align(csom.SOM((4, 4), "hexagonal").fit(X), som)
    with pytest.raises(ValueError, match="different features"):
        csom.diff(csom.SOM((4, 4)).fit(X[:, :2]), som)
