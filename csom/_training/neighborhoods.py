"""How strongly a row pulls on the units around its winner."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from csom import _checks
from csom._core.online import NEIGHBORHOODS, weigh
from csom._types import Floats

WeightFunction = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class BuiltIn:
    """A neighbourhood that the compiled core evaluates, for online steps and for Python alike.

    With ``r = distance / sigma``:

    - gaussian: ``exp(-r**2 / 2)``
    - bubble: 1 up to ``r = 1``, then 0
    - cut-gaussian: the Gaussian up to ``r = 1``, then 0
    - epanechnikov: ``max(0, 1 - r**2)``
    - triangle: ``max(0, 1 - r)``

    Weights under 1e-8 are 0. At sigma 0, only the winner has weight.
    """

    name: str

    @property
    def is_gaussian(self) -> bool:
        """Whether a lattice may smooth along one axis at a time."""
        return self.name == "gaussian"

    def __call__(self, distances: ArrayLike, sigma: float) -> Floats:
        """Return the weight at each grid distance; distances and sigma are in grid steps."""
        distances = np.asarray(distances, dtype=np.float64)
        return weigh(self.name, distances.ravel(), sigma).reshape(distances.shape)


@dataclass(frozen=True)
class UserDefined:
    """A user's function of ``(distances, sigma)``, with its answers checked."""

    function: WeightFunction
    is_gaussian = False

    def __call__(self, distances: ArrayLike, sigma: float) -> Floats:
        """Return the weight at each grid distance; distances and sigma are in grid steps."""
        distances = np.asarray(distances, dtype=np.float64)
        return self.for_sigmas(distances.ravel(), np.array([sigma]))[0].reshape(distances.shape)

    def for_sigmas(self, distances: Floats, sigmas: Floats) -> Floats:
        """Return the ``(len(sigmas), len(distances))`` weights, in one call if it broadcasts."""
        weights = self._ask_for_all(distances, sigmas) if len(sigmas) > 2 else None
        if weights is None:
            weights = np.array([self._ask(distances, sigma) for sigma in sigmas.tolist()])
        if not np.isfinite(weights).all():
            step, place = np.argwhere(~np.isfinite(weights))[0]
            raise ValueError(
                f"The neighborhood function returned {weights[step, place]} for distance "
                f"{distances[place]} and sigma {sigmas[step]}. It must return finite weights."
            )
        return weights

    def _ask(self, distances: Floats, sigma: float) -> Floats:
        # The copy lets the function work in place without harming a topology's table.
        weights = np.asarray(self.function(distances.copy(), sigma), dtype=np.float64)
        if weights.shape != distances.shape:
            raise ValueError(
                f"The neighborhood function returned shape {weights.shape} for distances of shape "
                f"{distances.shape}. It must return one weight for each distance."
            )
        return weights

    def _ask_for_all(self, distances: Floats, sigmas: Floats) -> Floats | None:
        """Return the weights from one call, or None if the function needs a single sigma."""
        try:
            answer = self.function(distances.copy(), sigmas[:, None].copy())
            weights = np.ascontiguousarray(answer, dtype=np.float64)
        except Exception:  # a real fault is raised again by the calls with a single sigma
            return None
        if weights.shape != (len(sigmas), len(distances)):
            return None
        # A function can broadcast and still mix its rows, say by dividing by their maximum.
        for end in (0, -1):
            alone = self._ask(distances, float(sigmas[end]))
            if not np.abs(weights[end] - alone).max() <= 1e-14:
                return None
        return weights


Neighborhood = BuiltIn | UserDefined


def resolve(neighborhood: str | WeightFunction) -> Neighborhood:
    """Return the neighbourhood that a ``neighborhood`` argument stands for."""
    if isinstance(neighborhood, BuiltIn | UserDefined):
        return neighborhood
    if callable(neighborhood):
        return UserDefined(neighborhood)
    others = "a function of (distances, sigma)"
    return BuiltIn(_checks.choice("neighborhood", neighborhood, NEIGHBORHOODS, others))
