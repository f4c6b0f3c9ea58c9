import copy
import pickle

import numpy as np
import pytest

from csom.topology import (
    Chain,
    Cylindrical,
    Hexagonal,
    Rectangular,
    Ring,
    Toroidal,
    automatic_shape,
    check,
    resolve,
)

LATTICES = ["rectangular", "hexagonal", "toroidal", "toroidal-hexagonal", "cylindrical"]


def all_distances(topology):
    units = np.arange(topology.n_units)
    return topology.distance(units[:, None], units)


@pytest.mark.parametrize("name", [*LATTICES, "chain", "ring"])
@pytest.mark.parametrize("shape", [(2, 1), (2, 2), (4, 6), (12, 7), (8, 1), (2, 300), (60, 50)])
def test_built_ins_conform(name, shape):
    check(name, shape)


@pytest.mark.parametrize("name", ["rectangular", "hexagonal", "toroidal", "chain", "ring"])
def test_a_single_unit_conforms(name):
    check(name, (1, 1))
    assert resolve(name, (1, 1)).edges.shape == (0, 2)


@pytest.mark.parametrize("name", LATTICES)
@pytest.mark.parametrize("shape", [(12, 7), (6, 11)])
def test_distance_is_the_shortest_way_between_positions(name, shape):
    topology = resolve(name, shape)
    row, col = np.divmod(np.arange(topology.n_units), shape[1])
    shift, height = (0.5, np.sqrt(3) / 2) if "hexagonal" in name else (0, 1)
    positions = np.column_stack([col + shift * (row % 2), row * height])
    turns_across = (-1, 0, 1) if name.startswith(("tor", "cyl")) else (0,)
    turns_down = (-1, 0, 1) if name.startswith("tor") else (0,)
    copies = [(x * shape[1], y * shape[0] * height) for x in turns_across for y in turns_down]
    gaps = positions[:, None, None] - positions[None, :, None] + copies
    expected = np.linalg.norm(gaps, axis=-1).min(axis=-1)
    np.testing.assert_allclose(topology.positions, positions)
    np.testing.assert_allclose(all_distances(topology), expected)
    assert np.array_equal(topology.edges, np.argwhere(np.triu(np.isclose(expected, 1))))
    assert topology.step == 1
    assert topology.diameter == pytest.approx(expected.max())


def test_interior_hexagonal_units_have_six_neighbours_at_exactly_one():
    grid = Hexagonal(7, 11)
    assert (grid.reshape((all_distances(grid) == 1).sum(axis=1))[1:-1, 1:-1] == 6).all()


def test_a_torus_joins_its_borders():
    assert [edge for edge in Toroidal(4, 6).edges.tolist() if edge[0] == 0] == [
        [0, 1],
        [0, 5],
        [0, 6],
        [0, 18],
    ]


def test_a_hexagonal_torus_needs_even_rows():
    with pytest.raises(ValueError, match="even number of rows"):
        Toroidal(5, 6, lattice="hexagonal")
    assert all(automatic_shape("toroidal-hexagonal", n, 1.7)[0] % 2 == 0 for n in range(1, 300))
    check(Cylindrical(5, 6, lattice="hexagonal"))


def test_automatic_shape_keeps_the_count_and_ratio():
    assert automatic_shape("rectangular", 100, 1.0) == (10, 10)
    assert automatic_shape("hexagonal", 300, 3.0) == (10, 30)
    assert automatic_shape("ring", 100, 2.0) == (1, 100)
    assert automatic_shape(Rectangular(3, 4), 100, 1.0) == (3, 4)


def test_lines_take_their_length_from_any_shape():
    assert resolve("chain", (3, 4)) == Chain(12)
    assert resolve("ring", (3, 4)) == Ring(12) != Chain(12)
    assert (Chain(12).distance(0, 11), Ring(12).distance(0, 11)) == (11, 1)


def test_the_start_puts_the_first_component_along_the_longer_side():
    wide, tall = Rectangular(3, 5), Rectangular(5, 3)
    np.testing.assert_allclose(wide.reshape(wide.start_pattern)[0, :, 0], np.linspace(-1, 1, 5))
    np.testing.assert_allclose(tall.reshape(tall.start_pattern)[:, 0, 0], np.linspace(-1, 1, 5))
    assert wide.default_sigma == tall.default_sigma == 2.5


def test_unsigned_unit_numbers_do_not_wrap_round():
    assert Rectangular(3, 3).distance(np.uint8(0), np.uint8(2)) == 2


@pytest.mark.parametrize("shape", [(0, 3), (3, -1), (2.5, 3), (3,), 9, "ab", (True, 2)])
def test_bad_shapes_are_refused(shape):
    with pytest.raises(ValueError, match="shape"):
        resolve("rectangular", shape)


@pytest.mark.parametrize("spec", ["hexagonal", "ring", "spherical", lambda a, b, shape: 0])
def test_a_grid_too_large_for_memory_is_refused(spec):
    with pytest.raises(MemoryError, match="smaller shape"):
        resolve(spec, (10**6, 10**6))


def test_reshape_needs_a_value_per_unit():
    assert Rectangular(2, 3).reshape(np.zeros((6, 4))).shape == (2, 3, 4)
    with pytest.raises(ValueError, match="each of 6 units"):
        Rectangular(2, 3).reshape(np.zeros(12))


def test_copies_are_equal_and_leave_the_table_behind():
    torus = Toroidal(100, 100, lattice="hexagonal")
    assert torus.step == 1
    assert len(pickle.dumps(torus)) < 1000
    assert pickle.loads(pickle.dumps(torus)) == copy.deepcopy(torus) == torus
    assert repr(torus) == "Toroidal(100, 100, lattice='hexagonal')"
