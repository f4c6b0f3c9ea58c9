from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Indices = NDArray[np.intp]
_Reals = NDArray[np.floating[Any]]

LINES: int

class Stager:
    def __init__(self, factors: _Floats, metric: str, masked: bool) -> None: ...
    def destinations(self, rows: _Reals, order: _Indices) -> tuple[_Indices, _Floats, _Floats]: ...
    def spread(
        self,
        destinations: _Floats,
        stretches: _Floats,
        centre: _Floats,
        gain: _Floats,
        limit: float,
        out: _Reals,
    ) -> bool: ...
    def distances(self, sums: _Floats, stretches: _Floats, magnification: float) -> _Floats: ...
