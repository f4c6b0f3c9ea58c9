from typing import Any

import numpy as np
from numpy.typing import NDArray

from .prototypes import Prototypes

class Sums:
    is_about_zero: bool
    def __init__(
        self, prototypes: Prototypes, origin: NDArray[np.float64], n_rows: int
    ) -> None: ...
    def finish(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...

class Addition:
    def __init__(
        self,
        sums: Sums,
        rows: NDArray[Any],
        units: NDArray[np.intp],
        weights: NDArray[np.float64] | None,
    ) -> None: ...
    def finish(self, n_threads: int) -> None: ...
