from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Reals = NDArray[np.floating[Any]]

NEIGHBORHOODS: tuple[str, ...]

def weigh(name: str, distances: _Floats, sigma: float) -> _Floats: ...
def gather(
    rows: _Reals, order: NDArray[np.intp], centre: _Floats, gain: _Floats, limit: float, out: _Reals
) -> bool: ...

class Stepper:
    def __init__(
        self,
        prototypes: _Reals,
        runs: tuple[NDArray[Any], NDArray[np.intp], int, int],
        neighborhood: str | None,
        n_threads: int,
        staged_metric: str | None = None,
    ) -> None: ...
    def prototypes(self) -> _Reals: ...
    def learn(
        self,
        rows: _Reals,
        rates: _Floats,
        sigmas: _Floats,
        weights: _Floats | None = None,
        weights_around: Callable[[int, float], _Floats] | None = None,
    ) -> _Floats | None: ...
