"""How quickly maps are drawn: ``python -m benchmarks.plots [--window]``.

With ``--window`` it times the demo instead, which plays on the screen by its own timer.
"""

import io
import sys
import time
from collections.abc import Callable
from functools import partial

import matplotlib.pyplot as plt
import numpy as np

import csom
from benchmarks import machine
from benchmarks.tables import Table, number
from csom import plot

REPEATS = 3
PLAY_SECONDS = 2


def seconds_to_save(draw: Callable[[], object], file_format: str) -> float:
    start = time.perf_counter()
    draw()
    plt.savefig(io.BytesIO(), format=file_format)
    seconds = time.perf_counter() - start
    plt.close()
    return seconds


def pictures() -> Table:
    table = Table("Seconds to draw and save, best of 3")
    rng = np.random.default_rng(0)
    cases = [(plot.u_matrix, 200), (plot.components, 40), (plot.components, 200)]
    for draw, side in cases:
        # Noise is the worst case for the file's compression.
        som = csom.SOM.from_codebook(rng.random((side * side, 30)), (side, side), "hexagonal")
        row = f"{draw.__name__}, {side}x{side} hexagonal, 30 features"
        for file_format in ("png", "pdf") if draw is plot.u_matrix else ("png",):
            times = [seconds_to_save(partial(draw, som), file_format) for _ in range(REPEATS)]
            table.put(row, file_format, number(min(times)))
    return table


def frames_per_second(**choices: str) -> float:
    """Play from step 0, where the mesh is most tangled and so slowest."""
    demo = plot.demo(show=False)
    for name, option in choices.items():
        control = demo.controls[name]
        control.set_active([label.get_text() for label in control.labels].index(option))
    plt.pause(0.3)
    frames = {0}
    demo.timer.add_callback(lambda: frames.add(demo.run.step))
    demo.play()
    start = time.perf_counter()
    demo.figure.canvas.start_event_loop(PLAY_SECONDS)
    rate = (len(frames) - 1) / (time.perf_counter() - start)
    plt.close()
    return rate


def demo() -> Table:
    table = Table(f"Demo on 40x40, frames a second ({plt.get_backend()})")
    views = {
        "colours": {},
        "mesh": {"data": "square"},
        "U-matrix": {"data": "square", "view": "U-matrix"},
    }
    for topology in ("rectangular", "hexagonal", "toroidal", "spherical"):
        for view, choices in views.items():
            rate = frames_per_second(topology=topology, **choices)
            table.put(topology, view, number(rate))
    return table


if __name__ == "__main__":
    print(machine.describe(), end="\n\n")
    if "--window" in sys.argv:
        print(demo().markdown())
    else:
        plt.switch_backend("agg")
        print(pictures().markdown())
