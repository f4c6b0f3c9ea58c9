"""Inputs that nothing was tuned to."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd


def with_sentinel(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    X[rng.random(len(X)) < 0.02, 1] = 999999
    return X


FORMS: dict[str, Callable[[np.ndarray, np.random.Generator], Any]] = {
    "float64": lambda X, rng: X,
    "float32": lambda X, rng: X.astype(np.float32),
    "noise": lambda X, rng: rng.random(X.shape, np.float32),
    "uint8": lambda X, rng: (128 + 12 * X).clip(0, 255).astype(np.uint8),
    "Fortran": lambda X, rng: np.asfortranarray(X),
    "frame": lambda X, rng: pd.DataFrame(X).add_prefix("x"),
    "duplicates": lambda X, rng: X[rng.integers(7, size=len(X))],
    "heavy tails": lambda X, rng: np.exp(X),
    "sentinel": with_sentinel,
    "huge column": lambda X, rng: X * np.r_[1e6, np.ones(X.shape[1] - 1)],
}


class Case(NamedTuple):
    form: str
    n_rows: int
    n_features: int
    shape: tuple[int, int]

    def __str__(self) -> str:
        return "{} {}x{} on {}x{}".format(*self[:3], *self.shape)

    def rows(self) -> Any:
        """Clusters near a subspace of few dimensions, in this case's form."""
        rng, rank = np.random.default_rng(0), min(self.n_features, 6)
        hidden = 2 * rng.normal(size=(13, rank))[rng.integers(13, size=self.n_rows)]
        hidden += rng.normal(size=hidden.shape)
        X = hidden @ rng.normal(size=(rank, self.n_features)) / np.sqrt(rank)
        return FORMS[self.form](X + 0.3 * rng.normal(size=X.shape), rng)


CASES = [
    Case("float64", 10, 3, (2, 3)),
    Case("frame", 150, 4, (7, 9)),
    Case("float64", 100_000, 1, (1, 37)),
    Case("float32", 200_000, 2, (3, 5)),
    Case("float64", 5_000, 7, (61, 47)),
    Case("float64", 300, 5000, (7, 11)),
    Case("noise", 2_000, 784, (30, 30)),
    Case("uint8", 20_000, 147, (9, 13)),
    Case("Fortran", 30_000, 53, (11, 7)),
    Case("frame", 50_000, 23, (13, 17)),
    Case("frame", 500, 1200, (5, 7)),
    Case("duplicates", 20_000, 19, (23, 19)),
    Case("heavy tails", 20_000, 31, (17, 23)),
    Case("sentinel", 20_000, 13, (19, 21)),
    Case("huge column", 20_000, 11, (21, 17)),
]
LARGE_CASES = [Case("float32", 10_000_000, 3, (9, 11)), Case("frame", 10_000_000, 9, (5, 7))]
