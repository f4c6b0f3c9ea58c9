from typing import Any

import numpy as np
from numpy.typing import NDArray

from .prototypes import Prototypes

class SparseIndex:
    def __init__(self, prototypes: Prototypes, n_threads: int) -> None: ...
    def match(
        self,
        rows: Any,
        k: int,
        units: NDArray[np.intp],
        distances: NDArray[np.float64] | None,
        n_threads: int,
    ) -> None: ...
    def accumulate(
        self,
        rows: Any,
        units: NDArray[np.intp],
        sums: NDArray[np.float64],
        errors: NDArray[np.float64],
        weights: NDArray[np.float64] | None,
        n_threads: int,
    ) -> None: ...
