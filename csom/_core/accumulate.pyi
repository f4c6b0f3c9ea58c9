from typing import Any

import numpy as np
from numpy.typing import NDArray

def accumulate(
    rows: NDArray[Any],
    units: NDArray[np.intp],
    codebook: NDArray[np.float64],
    factors: NDArray[np.float64] | None,
    origin: NDArray[np.float64],
    sums: NDArray[np.float64],
    errors: NDArray[np.float64],
    weights: NDArray[np.float64] | None = None,
    n_threads: int = 0,
) -> None: ...
def column_stats(
    rows: NDArray[Any], shift: NDArray[np.float64], n_threads: int = 0
) -> NDArray[np.float64]: ...
