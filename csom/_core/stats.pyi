from typing import Any

import numpy as np
from numpy.typing import NDArray

def column_stats(
    rows: NDArray[Any], shift: NDArray[np.float64], n_threads: int = 0
) -> NDArray[np.float64]: ...
def weighted_sums(
    rows: NDArray[Any], shift: NDArray[np.float64], weights: NDArray[np.float64], n_threads: int = 0
) -> NDArray[np.float64]: ...
def observed_stats(
    rows: NDArray[Any], weights: NDArray[np.float64] | None
) -> NDArray[np.float64]: ...
