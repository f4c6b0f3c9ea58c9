import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest

import csom
from csom import plot
from tests.plot import drawn


def test_u_matrix_hits_and_components_show_each_units_value(som):
    X, places = (
        np.repeat(som.codebook_, np.arange(len(som.codebook_)) % 3, axis=0),
        drawn.places(som),
    )
    _, (first, second, third) = plt.subplots(3)
    assert plot.u_matrix(som, colorbar=False, ax=first) is first
    np.testing.assert_array_equal(drawn.values_at(first, places), som.u_matrix())
    counts = drawn.values_at(plot.hits(som, X, colorbar=False, ax=second), places)
    np.testing.assert_array_equal(counts.filled(0), som.hits(X))
    np.testing.assert_array_equal(counts.mask, som.hits(X) == 0)
    assert plot.components(som, 2, ax=third) is third.figure
    np.testing.assert_array_equal(drawn.values_at(third, places), som.codebook_[:, 2])


def test_ridges_are_dark_and_valleys_light():
    som = csom.SOM.from_codebook([[0], [0], [0], [9], [9], [9]], (1, 6), "chain")
    brightness = drawn.pixels_at(plot.u_matrix(som), som.topology_.positions).mean(axis=1)
    assert brightness[[2, 3]].max() < 30
    assert brightness[[0, 1, 4, 5]].min() > 220


@pytest.mark.parametrize("topology", ["rectangular", "hexagonal", "toroidal-hexagonal", "ring"])
def test_cells_between_units_show_the_distance_of_the_pair(topology):
    som = drawn.random_map(topology=topology)
    ax, positions = plot.u_matrix(som, between=True), som.topology_.positions
    np.testing.assert_allclose(drawn.values_at(ax, positions), som.u_matrix())
    i, j = som.topology_.edges.T
    towards = positions[j] - positions[i]
    if topology == "toroidal-hexagonal":
        towards -= (7, 12**0.5) * np.round(towards / (7, 12**0.5))
    expected = np.linalg.norm(som.codebook_[i] - som.codebook_[j], axis=1)
    for inside in (positions[i] + 0.45 * towards, positions[j] - 0.45 * towards):
        np.testing.assert_allclose(drawn.values_at(ax, inside), expected)


@pytest.mark.parametrize("shape", [(11, 7), (7, 11)])
@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
def test_the_first_rows_last_unit_is_top_right_in_every_plot(topology, shape):
    corner = shape[1] - 1
    codebook = np.zeros((77, 3))
    codebook[corner] = 1
    som = csom.SOM.from_codebook(codebook, shape, topology)
    for ax in (
        plot.hits(som, codebook[[corner]]),
        plot.components(som, 0).axes[0],
        plot.codebook(som),
        plot.samples(som, codebook[[corner]], size=3000),
    ):
        ax.figure.canvas.draw()
        x, y = (ax.transData + ax.transAxes.inverted()).transform(
            som.transform(codebook[[corner]])
        )[0]
        assert min(x, y) > 0.85
        marked, plain = drawn.pixels_at(ax, som.topology_.positions[[corner, 70]]).astype(int)
        assert np.abs(marked - plain).max() > 50


def test_components_are_named_and_in_the_users_units(rng):
    X = rng.random((200, 3)) * (1, 1000, 1) + (0, 0, 1e9)
    som = csom.SOM((4, 6), scale="standard").fit(X)
    names = ["a $x^$ b", "_mass", "time < 5"]
    figure = plot.components(som, names=names)
    assert drawn.is_unclipped(figure)
    panels, bars = figure.axes[::2], figure.axes[1::2]
    assert [panel.get_title() for panel in panels] == names
    for bar, column in zip(bars, som.codebook_.T, strict=True):
        np.testing.assert_allclose(bar.get_ylim(), (column.min(), column.max()))
        ticks = [text.get_text() for text in bar.get_yticklabels()]
        assert len(set(ticks)) == len(ticks)
    assert plot.components(som, ["_mass"], names=names).axes[0].get_title() == "_mass"


def test_values_take_a_grid_with_gaps_and_mark_a_clipped_scale():
    som = drawn.random_map()
    grid = np.arange(28.0).reshape(4, 7)
    grid[1, 2] = np.nan
    ax = plot.values(som, grid, label="$a_$", vmax=20)
    assert np.flatnonzero(drawn.values_at(ax, drawn.places(som)).mask).tolist() == [9]
    assert drawn.artist(ax).colorbar.extend == "max"
    assert drawn.is_unclipped(ax.figure)


def test_text_values_get_a_legend():
    ax = plot.values(drawn.random_map(), ["_b", "$a^$", None, "_b"] * 7)
    assert drawn.legend(ax) == ["$a^$", "_b"]
    assert drawn.is_unclipped(ax.figure)


@pytest.mark.parametrize("shape", [(3, 40), (30, 4), (1, 20), (9, 9), (6, 16)])
def test_nothing_is_clipped_at_any_proportions(shape):
    som = drawn.random_map(shape)
    X = som.codebook_[::2]
    assert drawn.is_unclipped(plot.hits(som, X).figure)
    ax = plot.samples(som, X, [f"class {i % 7}" for i in range(len(X))], ax=plot.u_matrix(som))
    assert drawn.is_unclipped(ax.figure)
    bar = drawn.artist(ax).colorbar.ax
    assert not ax.get_legend().get_window_extent().overlaps(bar.get_tightbbox())


@pytest.mark.parametrize(
    ("draw", "error", "message"),
    [
        (
            lambda som: plot.values(som, np.zeros((7, 4))),
            ValueError,
            r"one value per unit.*\(7, 4\)",
        ),
        (lambda som: plot.components(som, ["mass"]), ValueError, "no feature 'mass'"),
        (lambda som: plot.components(som, [4]), ValueError, "from 0 to 3"),
        (lambda som: plot.components(som, names="abcd"), ValueError, "list of 4 names"),
        (lambda som: plot.u_matrix(som.codebook_), TypeError, "fitted csom.SOM"),
        (lambda som: plot.u_matrix(csom.SOM()), ValueError, "not fitted"),
        (lambda som: plot.u_matrix(som, ax=[1]), TypeError, "one matplotlib Axes"),
        (lambda som: plot.samples(som, som.codebook_, [1]), ValueError, "each of the 28 rows"),
    ],
)
def test_mistakes_are_explained_and_leave_no_figure(draw, error, message):
    with pytest.raises(error, match=message):
        draw(drawn.random_map())
    assert not plt.get_fignums()


def test_matplotlib_is_imported_late_and_may_be_missing():
    script = """
import sys, csom
assert "matplotlib" not in sys.modules
sys.modules["matplotlib"] = None
assert "<table>" in csom.SOM((2, 2)).fit([[0.0], [1.0]])._repr_html_()
csom.plot
"""
    failure = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "pip install '.[plot]'" in failure.splitlines()[-1]
