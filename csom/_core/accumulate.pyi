from typing import Any

import numpy as np
from numpy.typing import NDArray

from .prototypes import Prototypes

def accumulate(
    prototypes: Prototypes,
    rows: NDArray[Any],
    units: NDArray[np.intp],
    origin: NDArray[np.float64],
    sums: NDArray[np.float64],
    errors: NDArray[np.float64],
    weights: NDArray[np.float64] | None,
    n_threads: int,
) -> None: ...
def column_stats(
    rows: NDArray[Any], shift: NDArray[np.float64], n_threads: int = 0
) -> NDArray[np.float64]: ...
