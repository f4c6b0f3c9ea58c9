from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import csom
from csom import plot
from tests.plot import drawn


def visible_labels(ax):
    ax.figure.canvas.draw()
    return [text for text in drawn.artists(ax, "label") if text.get_visible()]


def test_marks_lie_in_their_units_cell(som):
    units = np.arange(len(som.codebook_))
    X = som.codebook_
    ax = plot.values(som, units, colorbar=False)
    plot.samples(som, np.tile(X, (5, 1)), np.tile(units + 0.5, 5), ax=ax)
    dots = drawn.artist(ax, "samples")
    np.testing.assert_array_equal(drawn.values_at(ax, dots.get_offsets()) + 0.5, dots.get_array())
    plot.pies(som, X, units % 2, ax=ax)
    hubs = [wedge[0] for wedge in drawn.polygons(ax, "pies")]
    assert drawn.values_at(ax, hubs).tolist() == units.tolist()
    plot.labels(som, X, units, ax=ax)
    texts = drawn.artists(ax, "label")
    found = drawn.values_at(ax, [text.get_position() for text in texts])
    assert found.tolist() == [int(text.get_text()) for text in texts] == units.tolist()
    plot.codebook(som, ax=ax)
    profiles = np.concatenate(drawn.artist(ax, "profiles").get_segments())
    assert drawn.values_at(ax, profiles).tolist() == np.repeat(units, 4).tolist()


def test_borders_enclose_a_cluster_of_one_unit(som):
    lone = len(som.codebook_) // 2
    ax = plot.values(som, np.arange(len(som.codebook_)), colorbar=False)
    plot.borders(som, np.arange(len(som.codebook_)) == lone, ax=ax)
    owners = drawn.artist(ax).get_array()
    own = np.concatenate([p for p, u in zip(drawn.polygons(ax), owners, strict=True) if u == lone])
    segments = drawn.artist(ax, "borders").get_segments()
    gaps = [np.linalg.norm(own - segment[0], axis=1).min() for segment in segments]
    # Both units that share a side draw it, and across a seam the other's copy lies elsewhere.
    assert 2 * sum(gap < 1e-6 for gap in gaps) >= len(segments) > 0


@pytest.mark.parametrize(
    ("topology", "lines"), [("rectangular", [2.5]), ("toroidal", [-0.5, 2.5, 6.5])]
)
def test_borders_run_between_clusters_and_along_a_seam(topology, lines):
    class Found:
        unit_labels = np.tile([0, 0, 0, 1, 1, 1, 1], 4)

    ax = plot.clusters(drawn.random_map(topology=topology), Found())
    segments = np.array(drawn.artist(ax, "borders").get_segments())
    assert np.unique(segments[..., 0]).tolist() == lines
    assert np.ptp(segments[..., 1]) == 4
    assert drawn.legend(ax) == ["0", "1"]


def test_units_in_no_cluster_stay_blank():
    som = drawn.random_map()
    ax = plot.clusters(som, [-1] + [5] * 27)
    assert drawn.legend(ax) == ["5"]
    assert drawn.pixels_at(ax, [(0, 0)]).tolist() == [[0xEC] * 3]


def test_samples_take_their_classs_colour():
    som = drawn.random_map()
    y = pd.Series(["_a", "$b^$", pd.NA, "_a"], dtype="string")
    ax = plot.samples(som, som.codebook_[:4], y)
    assert drawn.legend(ax) == ["$b^$", "_a", "no label"]
    dots, keys = drawn.artist(ax, "samples"), ax.get_legend().legend_handles
    for unit, colour in zip(
        drawn.units_at(som, dots.get_offsets()), dots.get_facecolor(), strict=True
    ):
        np.testing.assert_array_equal(colour, keys[[1, 0, 2, 1][unit]].get_color())
    assert drawn.is_unclipped(ax.figure)


def test_samples_say_when_rows_are_left_out():
    som = drawn.random_map()
    ax = plot.samples(som, som.codebook_, max_rows=10)
    assert len(drawn.artist(ax, "samples").get_offsets()) == 10
    assert ax.get_title("right") == "10 of 28 rows"


def test_too_many_classes_are_refused():
    som = drawn.random_map((5, 8))
    with pytest.raises(ValueError, match="40 classes"):
        plot.pies(som, som.codebook_, np.arange(40))


def test_a_slices_area_is_in_proportion_to_its_rows():
    som = drawn.random_map()
    ax = plot.pies(som, som.codebook_[[0, 0, 0, 0, 5, 5, 5]], [*"aaab", "b", "b", None])
    areas = np.array([drawn.area(wedge) for wedge in drawn.polygons(ax, "pies")])
    np.testing.assert_allclose(areas / areas[1], [3, 1, 2], rtol=0.02)


@pytest.mark.parametrize("inches", [(3, 2.5), (9, 6)])
def test_labels_never_overlap_and_hidden_ones_are_counted(inches):
    som = drawn.random_map((6, 9))
    ax = plot.labels(som, som.codebook_, [f"$name_^{unit}$ <b>" for unit in range(54)])
    ax.figure.canvas.draw()
    ax.figure.set_size_inches(inches)
    boxes = [text.get_window_extent() for text in visible_labels(ax)]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(ax.bbox.padded(1).contains(*p) for box in boxes for p in (box.min, box.max))
    note = drawn.artist(ax, "note").get_text()
    assert note == (
        f"no room for the labels of {54 - len(boxes)} unit(s)" if inches == (3, 2.5) else " "
    )


def test_a_moved_label_is_joined_to_its_unit():
    som = drawn.random_map((6, 9), "rectangular")
    ax = plot.labels(
        som, som.codebook_[[22, 23]], ["a name wider than two cells", "and one more such"]
    )
    assert len(visible_labels(ax)) == 2
    (leader,) = drawn.artist(ax, "leaders").get_segments()
    np.testing.assert_allclose(leader[0], (5, 2))


def test_classes_show_the_commonest_and_names_are_listed():
    som = drawn.random_map()
    X = som.codebook_[[3] * 6]
    for names, options, expected in (
        ("abbbba", {}, "b"),
        ("abbbba", {"per_unit": 1}, "b\n+1"),
        ("abcdef", {}, "a\nb\nc\nd\n+2"),
    ):
        (text,) = drawn.artists(plot.labels(som, X, list(names), **options), "label")
        assert text.get_text() == expected


def test_a_trajectory_visits_the_rows_units_in_order(som):
    path = [0, 0, 1, 4, 2]
    ax = plot.trajectory(
        som, som.codebook_[path], ax=plot.values(som, np.arange(len(som.codebook_)))
    )
    stops = ax.collections[-1]
    assert drawn.values_at(ax, stops.get_offsets()).tolist() == [0, 1, 4, 2]
    assert stops.get_array().tolist() == [0, 2, 3, 4]


@pytest.mark.parametrize("topology", ["toroidal", "toroidal-hexagonal", "cylindrical", "spherical"])
def test_no_line_is_drawn_across_the_seam(topology):
    som = drawn.random_map((10, 12), topology)
    ax = plot.trajectory(som, som.codebook_[:1])
    cells = csom.plot._cells.cells_of(som.topology_)
    lines = [line for i, j in som.topology_.edges for line in cells.route(i, j)]
    assert len(lines) > len(som.topology_.edges)
    longest = max(np.linalg.norm(np.diff(line, axis=0), axis=1).max(initial=0) for line in lines)
    assert longest < 0.2 * np.ptp(ax.get_xlim())


def test_a_plugins_twisted_seam_is_not_drawn_across():
    def moebius(a, b, shape):
        flipped = np.stack([shape[0] - 1 - b[..., 0], b[..., 1]], axis=-1)
        gap = np.abs(a - flipped)
        return np.minimum(np.abs(a - b).sum(axis=-1), gap[..., 0] + shape[1] - gap[..., 1])

    som = drawn.random_map((4, 9), moebius)
    ax = plot.trajectory(som, som.codebook_[[1, 0, 35]])
    assert np.array(drawn.artist(ax, "trajectory").get_segments()).tolist() == [[[1, 0], [0, 0]]]


@pytest.mark.parametrize("white", [1, 255])
def test_rgb_prototypes_are_drawn_in_their_colours(white):
    colours = drawn.random_map(n_features=3).codebook_
    som = csom.SOM.from_codebook(colours * white, (4, 7), "hexagonal")
    shown = drawn.pixels_at(plot.codebook(som), som.topology_.positions)
    np.testing.assert_allclose(shown, 255 * colours, atol=1)


def test_thumbnails_stand_upright_in_their_cells():
    images = np.zeros((28, 8, 8))
    images[9, :4, :4] = 1
    som = csom.SOM.from_codebook(images.reshape(28, 64), (4, 7), "hexagonal")
    quarters = np.array([(-0.2, -0.2), (0.2, -0.2), (-0.2, 0.2), (0.2, 0.2)])
    points = (som.topology_.positions[:, None] + quarters).reshape(-1, 2)
    ax = plot.codebook(som)
    assert np.flatnonzero(drawn.pixels_at(ax, points).mean(axis=1) < 99).tolist() == [4 * 9]
    assert ax.yaxis_inverted()


def test_profiles_rise_with_the_value():
    som = csom.SOM.from_codebook([[0, 1, 4, 2]], (1, 1))
    (line,) = drawn.artist(plot.codebook(som), "profiles").get_segments()
    np.testing.assert_allclose((line[0, 1] - line[:, 1]) / np.ptp(line[:, 1]), [0, 0.25, 1, 0.5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "colors"}, "need 3 features"),
        ({"image_shape": (3, 3)}, "4 values"),
        ({"kind": "profiles", "image_shape": (2, 2)}, "no effect"),
        ({"kind": "bars"}, "not known"),
    ],
)
def test_codebook_mistakes_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        plot.codebook(drawn.random_map(), **options)
