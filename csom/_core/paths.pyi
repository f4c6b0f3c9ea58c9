import numpy as np
from numpy.typing import NDArray

def path_lengths(
    edges: NDArray[np.intp],
    lengths: NDArray[np.float64],
    n_nodes: int,
    starts: NDArray[np.intp],
    ends: NDArray[np.intp],
    n_threads: int = 0,
) -> NDArray[np.float64]: ...
