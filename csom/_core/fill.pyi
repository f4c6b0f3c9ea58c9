from typing import Any

import numpy as np
from numpy.typing import NDArray

def fill_gaps(
    rows: NDArray[Any],
    units: NDArray[np.intp],
    gains: NDArray[np.float64] | None,
    codebook: NDArray[np.float64],
    slopes: NDArray[np.float64] | None,
    floors: NDArray[np.float64],
    out: NDArray[Any],
    n_threads: int = 0,
) -> None: ...
