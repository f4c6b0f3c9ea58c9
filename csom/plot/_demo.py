"""A window in which a map trains as you watch."""

from __future__ import annotations

import time
import warnings
from dataclasses import replace
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox
from matplotlib.widgets import Button, RadioButtons, Slider

from csom import _checks
from csom._data.space import Space
from csom.plot import _canvas, _lesson, _views
from csom.plot._cells import cells_of
from csom.plot._mesh import draw_cloud

_FRAME_SECONDS = 1 / 35
_POLL_MILLISECONDS = 4
_STAGE = (0.03, 0.1, 0.54, 0.83)
_VIEWS = ("map", "U-matrix")
_CAPTIONS = {
    "colors": "each cell has the colour of its prototype",
    "half-sphere": "a dome seen from above; edges that cross are orange",
    "points": "prototypes joined along the grid; edges that cross are orange",
    "U-matrix": "dark ridges part light clusters",
}


def demo(preset: str = "colors", *, show: bool = True) -> Demo:
    """Open a window in which a map trains online, one row at a time.

    Parameters
    ----------
    preset : {"colors", "unfold", "chain", "twist"}, default "colors"
        Noise that sorts itself into patches; a mesh that unfolds over a square; 8 units that wrap
        round a ring; or a sigma that shrinks too fast and locks in a twist.
    show : bool, default True
        Start playing and call ``plt.show()``. With False, the paused demo is only returned.

    Returns
    -------
    Demo
        In a notebook, keep it in a variable, or its controls stop working.
    """
    import matplotlib.pyplot as plt

    window = Demo(preset)
    canvas = window.figure.canvas
    if show and canvas.required_interactive_framework is None and not _is_web(canvas):
        warnings.warn(
            f"matplotlib's backend {plt.get_backend()!r} has no window for the demo. Install Tk or "
            "Qt and use a screen, run '%matplotlib widget' in a notebook, or write a GIF with "
            "csom.plot.animate.",
            stacklevel=2,
        )
    elif show:
        window.play()
        plt.show()
    return window


def _is_web(canvas: Any) -> bool:
    return hasattr(canvas, "send_event")


class Demo:
    """The window of `demo`. Space plays and pauses, and N takes one step.

    Attributes
    ----------
    figure : Figure
    controls : dict
        The matplotlib widgets by name.
    run
        The training under way, with its ``step``, ``codebook`` and ``topology``.
    is_playing : bool
    """

    def __init__(self, preset: str = "colors") -> None:
        self.choices = _lesson.PRESETS[_checks.choice("preset", preset, _lesson.PRESETS)]
        self.figure = figure = _canvas.new_figure(10, 6.2, "none")
        if figure.canvas.manager is not None:
            figure.canvas.manager.set_window_title("csom")
        self.is_playing = self._is_syncing = False
        self._background: Any = None
        self._status = figure.text(0.03, 0.035, "", family="monospace", animated=True)
        self._caption = figure.text(0.03, 0.955, "")
        self.controls: dict[str, Any] = {}
        self._add_controls()
        self._n_control_axes = len(figure.axes)
        self.timer = figure.canvas.new_timer(interval=_POLL_MILLISECONDS)
        self.timer.add_callback(self._on_timer)
        self._frame_due = 0.0
        figure.canvas.mpl_connect("draw_event", self._on_draw)
        figure.canvas.mpl_connect("key_press_event", self._on_key)
        figure.canvas.mpl_connect("close_event", lambda _: self.pause())
        self._restart()

    def play(self) -> None:
        """Train on; a finished run starts again from new noise."""
        if self.run.is_finished:
            self.reset()
        self.is_playing = True
        self.timer.start()

    def pause(self) -> None:
        """Stop after the current frame."""
        self.is_playing = False
        self.timer.stop()

    def step(self) -> None:
        """Pause, and learn from one row, which a mesh marks with a star."""
        self.pause()
        self.run.advance(1)
        self._refresh(mark_row=True)

    def reset(self) -> None:
        """Go back to step 0, with new noise."""
        self.choices = replace(self.choices, seed=self.choices.seed + 1)
        self._restart()

    def tick(self) -> None:
        """Train and draw one frame, if playing."""
        if self.is_playing:
            self.run.advance(self.run.pace)
            self._refresh()
            if self.run.is_finished:
                self.pause()

    def _add_controls(self) -> None:
        actions = {"play": self.play, "pause": self.pause, "step": self.step, "reset": self.reset}
        self._add_buttons(0.9, actions)
        self._add_radio("data", (0.62, 0.62, 0.17, 0.21), tuple(_lesson.DATA))
        self._add_radio("topology", (0.8, 0.58, 0.17, 0.25), _lesson.TOPOLOGIES)
        self._add_radio("decay", (0.62, 0.36, 0.17, 0.17), _lesson.DECAYS)
        self._add_radio("view", (0.8, 0.43, 0.17, 0.1), _VIEWS)
        self._add_slider("size", "grid size", 0.29, (3, 60, 1))
        self._add_slider("rate", "starting rate", 0.24, (0.01, 1, 0.01))
        self._add_slider("sigma", "starting sigma", 0.19, (0.5, 30, 0.5))
        self.figure.text(0.62, 0.115, "presets", weight="bold")
        self._add_buttons(0.04, {name: partial(self._load, name) for name in _lesson.PRESETS})

    def _add_buttons(self, bottom: float, actions: dict[str, Any]) -> None:
        for place, (name, action) in enumerate(actions.items()):
            ax = self.figure.add_axes((0.62 + 0.09 * place, bottom, 0.083, 0.06))
            self.controls[name] = Button(ax, name, useblit=False, color="0.92", hovercolor="0.92")
            self.controls[name].on_clicked(lambda _, action=action: action())

    def _add_radio(self, name: str, box: Any, options: tuple[str, ...]) -> None:
        ax = self.figure.add_axes(box, frame_on=False)
        ax.set_title(name, loc="left", fontsize="medium", weight="bold", y=1, pad=0)
        active = options.index(getattr(self.choices, name, options[0]))
        self.controls[name] = RadioButtons(ax, options, active, useblit=False)
        self.controls[name].on_clicked(partial(self._choose, name))

    def _add_slider(self, name: str, label: str, bottom: float, steps: tuple[float, ...]) -> None:
        ax, (low, high, step) = self.figure.add_axes((0.73, bottom, 0.2, 0.035)), steps
        start = getattr(self.choices, name)
        slider = Slider(ax, label, low, high, valinit=start, valstep=step, initcolor="none")
        slider.on_changed(partial(self._choose, name))
        self.controls[name] = slider

    def _choose(self, name: str, value: Any) -> None:
        if name == "view":
            self._stage()
        elif not self._is_syncing:
            change: dict[str, Any] = {name: int(value) if name == "size" else value}
            self.choices = replace(self.choices, **change)
            self._restart()

    def _load(self, preset: str) -> None:
        self.choices, self._is_syncing = _lesson.PRESETS[preset], True
        for name, control in self.controls.items():
            if (value := getattr(self.choices, name, None)) is None:
                continue
            control.drawon = False  # one redraw at the end is enough
            if isinstance(control, Slider):
                control.set_val(value)
            else:
                control.set_active([label.get_text() for label in control.labels].index(value))
            control.drawon = True
        self._is_syncing = False
        self._restart()
        self.play()

    def _restart(self) -> None:
        self.run = _lesson.Run(self.choices)
        self._stage()

    def _stage(self) -> None:
        """Replace the picture by the one that the controls ask for."""
        for old in self.figure.axes[: self._n_control_axes - 1 : -1]:
            old.remove()
        self.ax = ax = self.figure.add_axes(_STAGE)
        self._row = Line2D([], [], marker="*", ms=16, color="black", mec="white", gid="row")
        self._view, caption = self._new_view(ax)
        self._caption.set_text(_CAPTIONS[caption])
        self._moving = [*self._view.artists, ax.add_line(self._row), self._status]
        for artist in self._moving:
            artist.set_animated(self.figure.canvas.supports_blit)
        self._background = None
        self._refresh()

    def _new_view(self, ax: Axes) -> tuple[_views.View, str]:
        topology, rows, data = self.run.topology, self.run.rows, self.choices.data
        self._shows_mesh = False
        if self.controls["view"].value_selected == "U-matrix":
            ax.set_position(Bbox.from_bounds(*_STAGE).shrunk(0.93, 1))  # room for the bar's label
            return _views.ridge_view(ax, cells_of(topology), Space(rows.shape[1])), "U-matrix"
        if data == "colors":
            return _views.colour_view(ax, cells_of(topology), 1.0), data
        self._shows_mesh = True
        draw_cloud(ax, rows[:, :2])
        ax.set(xlim=(0, 1), ylim=(0, 1), xticks=[], yticks=[], aspect="equal")
        view = _views.mesh_view(ax, topology, lambda codebook: codebook[:, :2])
        return view, data if data in _CAPTIONS else "points"

    def _refresh(self, mark_row: bool = False) -> None:
        run, canvas = self.run, self.figure.canvas
        last = max(run.step - 1, 0)
        self._view.show(run.codebook)
        self._row.set_data(run.rows[run.order[last], :2, None])
        self._row.set_visible(mark_row and self._shows_mesh)
        self._status.set_text(
            _views.status(run.step, run.n_steps, run.rates[last], run.sigmas[last])
        )
        if self._background is None:
            canvas.draw_idle()
            return
        # Drawing the controls takes longer than a frame, so only what moves is drawn again.
        canvas.restore_region(self._background)  # type: ignore[attr-defined]
        self._draw_moving()
        canvas.blit(self.figure.bbox)

    def _on_timer(self) -> None:
        # Some timers count from the end of a frame, so the timer only polls.
        if (now := time.perf_counter()) >= self._frame_due:
            self._frame_due = now + _FRAME_SECONDS
            self.tick()

    def _on_draw(self, event: Any) -> None:
        if event.canvas.is_saving():
            self._background = None
            self._status.draw(event.renderer)  # axes save their animated artists; figures do not
        elif event.canvas.supports_blit:
            self._background = event.canvas.copy_from_bbox(self.figure.bbox)
            self._draw_moving()

    def _draw_moving(self) -> None:
        for artist in self._moving:
            self.figure.draw_artist(artist)

    def _on_key(self, event: Any) -> None:
        if event.key == " ":
            (self.pause if self.is_playing else self.play)()
        elif event.key == "n":
            self.step()
