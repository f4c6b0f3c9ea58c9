"""A training run as a GIF."""

from __future__ import annotations

import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from csom import _checks
from csom._atomic import replacing
from csom._map import Map
from csom._som import SOM
from csom._training.fit import Step
from csom.plot import _codebook, _views
from csom.plot._cells import cells_of
from csom.plot._mesh import Plane

_VIEWS = ("auto", "colors", "mesh", "u_matrix")
_LAST_FRAME_MILLISECONDS = 1500


def animate(
    som: SOM,
    X: Any,
    path: str | os.PathLike[str],
    *,
    view: str = "auto",
    max_frames: int = 60,
    fps: float = 10,
    dpi: float = 80,
    **fit_params: Any,
) -> SOM:
    """Fit `som` on `X`, write the run to a GIF, and return `som`. No screen is needed.

    A frame shows the map after one step of `SOM.history_`. With ``n_init``, the start that won
    is shown.

    Parameters
    ----------
    som : SOM
    X : data, as for `SOM.fit`
    path : str or path
        A name ending in ".gif".
    view : {"auto", "colors", "mesh", "u_matrix"}, default "auto"
        "auto" is the mesh for two features, colours for RGB, and otherwise the U-matrix.
    max_frames : int, default 60
        Of a longer run, evenly spaced steps are shown, ending with the last.
    fps : float, default 10
    dpi : float, default 80
        The picture is 5 by 4.5 inches.
    **fit_params
        Passed to `SOM.fit`.
    """
    if not isinstance(som, SOM):
        raise TypeError(f"The first argument must be a csom.SOM, not {type(som).__name__}.")
    _checks.choice("view", view, _VIEWS)
    if not (0 < _checks.number("fps", fps) <= 50 and _checks.number("dpi", dpi) >= 10):
        raise ValueError(f"A GIF needs 0 < fps <= 50 and dpi >= 10, not fps={fps}, dpi={dpi}.")
    path = Path(path)
    if path.suffix.lower() != ".gif":
        raise ValueError(f"animate writes a GIF, but the path is {str(path)!r}. End it in '.gif'.")
    if not path.parent.is_dir():  # found out now, not after a long fit
        raise FileNotFoundError(f"There is no folder {str(path.parent)!r}. Create it first.")
    steps = _record(som, X, _checks.count("max_frames", max_frames), fit_params)

    figure = Figure((5, 4.5), dpi=dpi, layout="compressed")
    canvas, ax = FigureCanvasAgg(figure), figure.add_subplot()
    picture = _view(ax, view, som._fitted_map(), X, steps)
    title, frames = figure.suptitle("", fontsize="medium"), []
    for step in steps:
        picture.show(step.codebook)
        title.set_text(_views.status(step.index + 1, step.n_steps, step.learning_rate, step.sigma))
        canvas.draw()
        figure.set_layout_engine("none")  # later frames keep the first one's layout
        frames.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    _write(frames, path, fps)
    return som


def _write(frames: list[Image.Image], path: Path, fps: float) -> None:
    # With one palette, what does not move neither flickers nor is stored again.
    some = [np.asarray(frame) for frame in frames[:: -max(1, len(frames) // 8)]]
    palette = Image.fromarray(np.vstack(some)).quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=8)
    frames = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    # Pillow matches colours coarsely, which would turn the white page grey.
    colours = np.array(palette.getpalette(), dtype=np.uint8).reshape(-1, 3)
    colours[colours.min(axis=1) >= 248] = 255
    for frame in frames:
        frame.putpalette(colours.tobytes())
    durations = [round(1000 / fps)] * (len(frames) - 1) + [_LAST_FRAME_MILLISECONDS]
    timing = durations if len(frames) > 1 else durations[0]
    with replacing(path) as file:
        frames[0].save(
            file, "GIF", save_all=True, append_images=frames[1:], duration=timing, loop=0
        )


def _record(som: SOM, X: Any, max_frames: int, fit_params: dict[str, Any]) -> list[Step]:
    """Fit, and return the steps to show."""
    runs: dict[int, list[Step]] = defaultdict(list)
    latest: dict[int, Step] = {}
    callback = fit_params.pop("callback", None)

    def keep(step: Step) -> object:
        latest[step.start] = step
        if step.index in np.linspace(step.n_steps - 1, 0, max_frames).round():
            runs[step.start].append(step)
        return None if callback is None else callback(step)

    som.fit(X, callback=keep, **fit_params)
    last = min(latest.values(), key=lambda step: np.abs(step.codebook - som.codebook_).max())
    return [*(step for step in runs[last.start] if step is not last), last]


def _view(ax: Axes, name: str, fitted: Map, X: Any, steps: list[Step]) -> _views.View:
    if name == "mesh" or (name == "auto" and fitted.space.n_features == 2):
        plane = Plane(fitted, X)
        plane.draw(ax)
        for step in steps:
            ax.update_datalim(plane.project(step.codebook))
        ax.autoscale_view()
        return _views.mesh_view(ax, fitted.topology, plane.project)
    cells = cells_of(fitted.topology)
    if name == "colors" or (name == "auto" and _codebook.guessed_kind(fitted) == "colors"):
        return _views.colour_view(ax, cells, _codebook.white_of(fitted.codebook))
    return _views.ridge_view(ax, cells, fitted.space)
