from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

class ColumnViews:
    def __init__(self, arrays: Iterable[NDArray[Any]]) -> None: ...
    def rows(
        self, which: slice | NDArray[np.intp], dtype: DTypeLike, n_threads: int = 0
    ) -> NDArray[Any]: ...

def weighted_sums(
    rows: NDArray[Any], shift: NDArray[np.float64], weights: NDArray[np.float64], n_threads: int = 0
) -> NDArray[np.float64]: ...
def observed_stats(
    rows: NDArray[Any], weights: NDArray[np.float64] | None
) -> NDArray[np.float64]: ...
