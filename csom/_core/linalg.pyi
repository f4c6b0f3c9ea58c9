import numpy as np
from numpy.typing import NDArray

def matmul(
    a: NDArray[np.float64],
    b: NDArray[np.float64],
    out: NDArray[np.float64] | None = None,
    add: bool = False,
    n_threads: int = 0,
) -> NDArray[np.float64]: ...
def principal_axes(
    centred: NDArray[np.float64],
    count: int,
    iterations: int,
    start: NDArray[np.float64] | None = None,
    n_threads: int = 0,
) -> NDArray[np.float64]: ...
