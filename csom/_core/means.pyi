import numpy as np
from numpy.typing import NDArray

def move_to_means(
    codebook: NDArray[np.float64],
    sums: NDArray[np.float64],
    origin: NDArray[np.float64],
    low: NDArray[np.float64],
    high: NDArray[np.float64],
    n_threads: int = 0,
) -> None: ...
