"""What the live demo trains: its data sets, its presets, and one run of online steps."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from csom._training import neighborhoods
from csom._training.learner import OnlineLearner
from csom._training.schedules import Schedule
from csom._training.settings import FINAL_SIGMA, LEARNING_RATE
from csom._types import Floats
from csom.topology import resolve

_N_ROWS = 1500
_N_STEPS = 12_000
_LINE_SIGMA = 0.35  # with any more pull at the end, a short chain stays inside the ring
_FULL_SPEED = 40  # steps a frame
_FAST_FALL = 400  # how many times sooner the "too fast" decay has finished


def _colors(rng: np.random.Generator) -> Floats:
    return rng.random((_N_ROWS, 3))


def _ring(rng: np.random.Generator) -> Floats:
    angles, radii = rng.uniform(0, 2 * np.pi, _N_ROWS), rng.uniform(0.34, 0.46, (_N_ROWS, 1))
    return 0.5 + radii * np.column_stack([np.cos(angles), np.sin(angles)])


def _two_blobs(rng: np.random.Generator) -> Floats:
    return rng.choice([0.27, 0.73], (_N_ROWS, 1)) + rng.normal(0, 0.07, (_N_ROWS, 2))


def _square(rng: np.random.Generator) -> Floats:
    return rng.uniform(0.03, 0.97, (_N_ROWS, 2))


def _half_sphere(rng: np.random.Generator) -> Floats:
    """Three clusters on a dome. The demo looks down on it, so that no part hides another."""
    angles = rng.integers(3, size=_N_ROWS) * (2 * np.pi / 3) + np.pi / 2
    points = np.column_stack([np.cos(angles), np.sin(angles), np.full(_N_ROWS, 0.9)])
    points += rng.normal(0, 0.22, points.shape)
    points[:, 2] = np.abs(points[:, 2])
    return (0.5, 0.5, 0) + 0.48 * points / np.linalg.norm(points, axis=1, keepdims=True)


def _too_fast(start: float, end: float, progress: Floats) -> Floats:
    return Schedule(start, end)(np.minimum(_FAST_FALL * progress, 1))


DATA: dict[str, Callable[[np.random.Generator], Floats]] = {
    "colors": _colors,
    "ring": _ring,
    "two blobs": _two_blobs,
    "square": _square,
    "half-sphere": _half_sphere,
}
TOPOLOGIES = ("rectangular", "hexagonal", "toroidal", "spherical", "chain", "ring")
DECAYS = ("exponential", "linear", "inverse", "too fast")


@dataclass(frozen=True)
class Choices:
    """All that the demo's controls set. `size` is a grid's side, or a line's length."""

    data: str = "colors"
    topology: str = "rectangular"
    size: int = 40
    rate: float = 0.5
    sigma: float = 12.0
    decay: str = "exponential"
    seed: int = 0


PRESETS = {
    "colors": Choices(),
    "unfold": Choices("square", size=12, sigma=6, seed=6),
    "chain": Choices("ring", "chain", size=8, sigma=3),
    "twist": Choices("square", size=12, sigma=6, decay="too fast", seed=6),
}


class Run:
    """Online training from random prototypes, which can pause after any row."""

    n_steps = _N_STEPS

    def __init__(self, choices: Choices) -> None:
        rng = np.random.default_rng(choices.seed)
        is_line = choices.topology in ("chain", "ring")
        self.topology = resolve(choices.topology, (1 if is_line else choices.size, choices.size))
        self.rows = DATA[choices.data](rng)
        self.order = rng.integers(len(self.rows), size=self.n_steps)
        self.codebook = rng.random((self.topology.n_units, self.rows.shape[1]))
        if choices.data != "colors":  # a knot in the middle, which then unfolds
            self.codebook = self.rows.mean(axis=0) + 0.2 * (self.codebook - 0.5)
        self.step = 0

        progress = np.linspace(0, 1, self.n_steps)
        is_rushed = choices.decay == "too fast"  # for sigma alone, so that learning goes on
        rate_decay = "exponential" if is_rushed else choices.decay
        last_sigma = min(_LINE_SIGMA if is_line else FINAL_SIGMA, choices.sigma)
        self.rates = Schedule(choices.rate, LEARNING_RATE[1], rate_decay)(progress)
        sigma = Schedule(choices.sigma, last_sigma, _too_fast if is_rushed else choices.decay)
        self.sigmas = sigma(progress)
        gaussian = neighborhoods.resolve("gaussian")
        self._learner = OnlineLearner(self.codebook, None, self.topology, gaussian, False, 1)

    @property
    def is_finished(self) -> bool:
        return self.step == self.n_steps

    @property
    def pace(self) -> int:
        """Steps for the next frame: few at first, while each one changes much."""
        return min(1 + self.step // 20, _FULL_SPEED)

    def advance(self, n_steps: int) -> None:
        """Learn from the next `n_steps` rows, or as many as are left."""
        steps = slice(self.step, min(self.step + n_steps, self.n_steps))
        self._learner.learn(self.rows, self.order[steps], self.rates[steps], self.sigmas[steps])
        self.codebook, self.step = self._learner.codebook(), steps.stop
