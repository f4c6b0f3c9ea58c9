import io
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.backend_bases import KeyEvent, MouseEvent
from PIL import Image

import csom
from csom import plot
from csom.plot import _lesson
from csom.plot._crossings import Crossings
from tests.plot import drawn


@pytest.fixture
def demo():
    window = plot.demo("unfold", show=False)
    window.figure.canvas.draw()
    window.figure.canvas.draw_idle = lambda: None  # Agg would redraw at once, for every click
    return window


def click(demo, name, where=0.5):
    """Click a button, a radio button's option, or a share of the way along a slider."""
    control, canvas = demo.controls[name], demo.figure.canvas
    if isinstance(where, str):
        (label,) = (label for label in control.labels if label.get_text() == where)
        x, y = label.get_window_extent().get_points().mean(axis=0)
    else:
        x, y = control.ax.transAxes.transform((where, 0.5))
    for event in ("button_press_event", "button_release_event"):
        canvas.callbacks.process(event, MouseEvent(event, canvas, x, y, button=1))


def press(demo, key):
    canvas = demo.figure.canvas
    canvas.callbacks.process("key_press_event", KeyEvent("key_press_event", canvas, key))


def status(demo):
    return next(t.get_text() for t in demo.figure.texts if t.get_text().startswith("step"))


def finished(preset, **changes):
    run = _lesson.Run(replace(_lesson.PRESETS[preset], **changes))
    run.advance(run.n_steps)
    return run


def test_play_pause_and_reset(demo):
    start = demo.run.codebook
    demo.tick()
    assert status(demo) == "step 0 of 12,000   rate 0.500   sigma 6.00"
    click(demo, "play")
    demo.timer._on_timer()
    demo.tick()
    click(demo, "pause")
    demo.tick()
    assert demo.run.step == 2
    np.testing.assert_array_equal(
        drawn.artist(demo.ax, "prototypes").get_xydata(), demo.run.codebook
    )
    click(demo, "reset")
    assert demo.run.step == 0
    assert not np.array_equal(demo.run.codebook, start)


def test_one_step_is_the_textbook_update(demo):
    before = demo.run.codebook
    click(demo, "step")
    (row,) = drawn.artist(demo.ax, "row").get_xydata()
    winner = np.linalg.norm(before - row, axis=1).argmin()
    weights = np.exp(-(demo.run.topology.distance(np.arange(144), winner) ** 2) / 72)
    np.testing.assert_allclose(demo.run.codebook, before + 0.5 * weights[:, None] * (row - before))


def test_keys_play_pause_and_step(demo):
    press(demo, " ")
    assert demo.is_playing
    press(demo, "n")
    assert (demo.is_playing, demo.run.step) == (False, 1)


def test_a_finished_run_stops_and_play_starts_another(demo):
    demo.run.advance(demo.run.n_steps - 1)
    click(demo, "play")
    demo.tick()
    assert not demo.is_playing
    click(demo, "step")
    assert status(demo) == "step 12,000 of 12,000   rate 0.010   sigma 0.60"
    click(demo, "play")
    assert (demo.is_playing, demo.run.step) == (True, 0)


def test_each_control_restarts_with_its_choice(demo):
    n_axes = len(demo.figure.axes)
    for name, options in (
        ("topology", _lesson.TOPOLOGIES),
        ("data", _lesson.DATA),
        ("decay", _lesson.DECAYS),
    ):
        for option in options:
            click(demo, "step")
            click(demo, name, option)
            assert (getattr(demo.choices, name), demo.run.step) == (option, 0)
    for name in ("size", "rate", "sigma"):
        click(demo, name, 1 / 3)
    assert repr(demo.run.topology) == "Ring(22)"
    assert demo.run.rows.shape[1] == 3
    assert status(demo).endswith("rate 0.340   sigma 10.50")
    assert demo.run.sigmas[100] == 0.35
    assert len(demo.figure.axes) == n_axes


def test_the_u_matrix_view_keeps_the_run(demo):
    n_axes = len(demo.figure.axes)
    click(demo, "step")
    click(demo, "view", "U-matrix")
    assert demo.run.step == 1
    heights = csom.SOM.from_codebook(demo.run.codebook, (12, 12)).u_matrix()
    np.testing.assert_allclose(drawn.artist(demo.ax).get_array(), heights / heights.max())
    click(demo, "view", "map")
    assert len(demo.figure.axes) == n_axes


def test_a_preset_sets_the_controls_and_plays(demo):
    click(demo, "chain")
    assert demo.is_playing
    assert repr(demo.run.topology) == "Chain(8)"
    assert (demo.controls["data"].value_selected, demo.controls["size"].val) == ("ring", 8)


def test_a_quick_frame_and_a_saved_one_equal_a_full_redraw(demo):
    click(demo, "step")
    quick = np.array(demo.figure.canvas.buffer_rgba())
    np.testing.assert_array_equal(quick, drawn.pixels(demo.figure))
    demo.figure.savefig(saved := io.BytesIO(), format="png")
    assert (np.asarray(Image.open(saved)) != quick).mean() < 0.002


def test_the_presets_show_what_they_promise():
    for preset, is_twisted in (("unfold", False), ("twist", True), ("chain", False)):
        run = finished(preset)
        assert (Crossings(run.topology)(run.codebook).sum() > 20) == is_twisted
    angles = np.unwrap(np.arctan2(*(run.codebook - 0.5).T))
    assert abs(np.sign(np.diff(angles)).sum()) == 7
    assert np.ptp(angles) > 1.4 * np.pi
    np.testing.assert_allclose(np.linalg.norm(run.codebook - 0.5, axis=1), 0.4, atol=0.06)
    assert csom.SOM.from_codebook(finished("colors").codebook, (40, 40)).u_matrix().mean() < 0.1


def test_without_a_window_the_demo_says_so():
    with pytest.warns(UserWarning, match="no window"):
        assert not plot.demo("chain").is_playing
