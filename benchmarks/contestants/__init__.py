"""Everything that gets timed.

A contestant's ``prepare(task, **setting)`` does the untimed work (imports, compilation, building an
index) and returns the timed function, which takes rows and returns a codebook or labels. Libraries
are imported inside ``prepare`` because each exists only in its own environment.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

EPOCHS = 10
FINAL_SIGMA = 0.6
LEARNING_RATE = (0.5, 0.01)

Run = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Task:
    """A grid, and the codebook to start from or to search."""

    shape: tuple[int, int]
    codebook: np.ndarray

    @property
    def features(self) -> int:
        return self.codebook.shape[1]

    @property
    def sigma(self) -> tuple[float, float]:
        return max(self.shape) / 2, FINAL_SIGMA

    def sigma_at(self, step: int, steps: int = EPOCHS) -> float:
        start, end = self.sigma
        return start * (end / start) ** (step / (steps - 1))

    def grid(self, dtype: type = np.float32) -> np.ndarray:
        """Return a ``(rows, cols, features)`` copy of the codebook, for a peer to overwrite."""
        return self.codebook.reshape(*self.shape, -1).astype(dtype)


@dataclass(frozen=True)
class Contestant:
    name: str
    prepare: Callable[..., Run]
    package: str | None = None  # a key of environments.PACKAGES; None for csom
    settings: tuple[dict[str, Any], ...] = ({},)  # each is tried, and the fastest is timed
    variables: dict[str, str] = field(default_factory=dict)


def choices(name: str, *values: Any) -> tuple[dict[str, Any], ...]:
    return tuple({name: value} for value in values)


def row_by_row(label_one: Run) -> Run:
    """Make one call for each row, given as a ``(1, features)`` array."""
    return lambda X: np.array([label_one(row) for row in X[:, np.newaxis]]).ravel()
