import numpy as np
from numpy.typing import NDArray

def excess_rank(
    near: NDArray[np.float64], judged: NDArray[np.float64], k: int, n_threads: int = 0
) -> float: ...
