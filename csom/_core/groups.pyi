from typing import Any

import numpy as np
from numpy.typing import NDArray

def add_by_group(
    rows: NDArray[Any],
    groups: NDArray[np.intp],
    weights: NDArray[np.float64] | None,
    sums: NDArray[np.float64],
    counts: NDArray[np.float64],
) -> None: ...
