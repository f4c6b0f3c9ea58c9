import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.path import Path

import csom
from csom import plot
from csom.plot import _polygons, _stamps
from tests.plot import drawn


def torus(a, b, shape):
    gap = np.abs(a - b)
    return np.minimum(gap, np.subtract(shape, gap)).sum(axis=-1)


def test_every_unit_has_one_cell_at_its_position(som):
    units = np.arange(len(som.codebook_))
    ax = plot.values(som, units)
    assert drawn.values_at(ax, drawn.places(som)).tolist() == units.tolist()
    if not isinstance(som.topology_, csom.Spherical):
        assert len(drawn.polygons(ax)) == len(units)
    corners = np.concatenate(drawn.polygons(ax))
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    assert (corners >= (left, top)).all()
    assert (corners <= (right, bottom)).all()


def test_hexagons_are_regular_and_tile():
    ax = plot.u_matrix(drawn.random_map())
    for hexagon in drawn.polygons(ax):
        sides = np.linalg.norm(hexagon - np.roll(hexagon, 1, axis=0), axis=1)
        np.testing.assert_allclose(sides, np.full(6, 3**-0.5))
        assert drawn.area(hexagon) == pytest.approx(0.75**0.5)
    assert ax.get_aspect() == 1


@pytest.mark.parametrize("n_units", [4, 12, 42, 57, 162])
def test_sphere_cells_fill_the_ellipse_with_their_true_areas(n_units):
    from scipy.spatial import SphericalVoronoi

    som = drawn.random_map((1, n_units), "spherical")
    ax = plot.values(som, np.arange(n_units))
    areas = np.bincount(drawn.artist(ax).get_array(), [drawn.area(p) for p in drawn.polygons(ax)])
    expected = SphericalVoronoi(som.topology_.points).calculate_areas()
    np.testing.assert_allclose(areas * som.topology_.step**2, expected, rtol=0.02)


@settings(max_examples=20)
@given(st.integers(1, 30), st.integers(0, 99))
def test_voronoi_cells_hold_only_their_nearest_points(n_points, seed):
    rng = np.random.default_rng(seed)
    points, probes = rng.random((n_points, 2)), rng.random((200, 2))
    nearest = np.linalg.norm(probes[:, None] - points, axis=2).argmin(axis=1)
    for index, cell in enumerate(_polygons.voronoi(points)):
        assert Path(cell).contains_point(points[index])
        assert (nearest[Path(cell).contains_points(probes)] == index).all()


@pytest.mark.parametrize(
    ("topology", "shifts"),
    [
        ("toroidal", [(0, 0), (7, 0), (0, 4), (7, 4)]),
        (torus, [(0, 0), (7, 0), (0, 4), (7, 4)]),
        ("toroidal-hexagonal", [(0, 0), (7, 0), (0, 12**0.5), (7, 12**0.5)]),
        ("cylindrical", [(0, 0), (7, 0)]),
    ],
)
def test_tiling_repeats_the_map_along_the_axes_that_wrap(topology, shifts):
    som = drawn.random_map(topology=topology)
    ax = plot.u_matrix(som, tiled=True)
    assert len(drawn.polygons(ax)) == 28 * len(shifts)
    for shift in shifts:
        shown = drawn.values_at(ax, som.topology_.positions + shift)
        np.testing.assert_array_equal(shown, som.u_matrix())


@pytest.mark.parametrize("topology", ["hexagonal", "spherical", "ring"])
def test_tiling_needs_a_wrapped_lattice(topology):
    with pytest.raises(ValueError, match="not a lattice that wraps"):
        plot.u_matrix(drawn.random_map(topology=topology), tiled=True)


@pytest.mark.parametrize("topology", ["toroidal", "toroidal-hexagonal", "cylindrical"])
def test_looking_pixels_up_draws_what_polygons_do(topology, monkeypatch):
    som = drawn.random_map((50, 70), topology)
    figure = plot.values(som, som.topology_.positions @ (1, 2), tiled=True).figure
    figure.set_dpi(90)
    images = []
    for limit in (0, 0, np.inf):  # the first draw settles the layout
        monkeypatch.setattr(_stamps, "_MOST_PIXELS_PER_CELL", limit)
        images.append(drawn.pixels(figure).astype(int))
    assert (np.abs(images[1] - images[2]).max(axis=2) > 12).mean() < 0.015


def test_a_map_loaded_without_its_plugin_is_drawn_alike(tmp_path):
    som = drawn.random_map((6, 12), lambda a, b, shape: torus(a, b, shape))
    som.save(tmp_path / "map.csom")
    pictures = []
    for each in (som, csom.load(tmp_path / "map.csom")):
        ax = plot.trajectory(each, som.codebook_[[0, 11, 42]], ax=plot.u_matrix(each, between=True))
        pictures.append(drawn.pixels(ax.figure))
    np.testing.assert_array_equal(*pictures)


@pytest.mark.parametrize("topology", ["rectangular", "hexagonal", "toroidal", "chain", "ring"])
@pytest.mark.parametrize("shape", [(1, 1), (2, 1)])
def test_the_smallest_maps_are_drawn(topology, shape):
    som = drawn.random_map(shape, topology)
    ax = plot.u_matrix(som, between=True)
    plot.borders(som, np.arange(shape[0]), ax=ax)
    plot.trajectory(som, som.codebook_, ax=ax).figure.canvas.draw()
    plot.mesh(som)
