from typing import Any

import numpy as np
from numpy.typing import NDArray

from .prototypes import Prototypes
from .sums import Sums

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
    def add(
        self,
        sums: Sums,
        rows: Any,
        units: NDArray[np.intp],
        weights: NDArray[np.float64] | None,
        n_threads: int,
    ) -> None: ...
