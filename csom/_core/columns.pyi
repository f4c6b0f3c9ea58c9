from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

class ColumnViews:
    def __init__(self, arrays: list[NDArray[Any]] | NDArray[Any]) -> None: ...
    def rows(
        self, which: slice | NDArray[np.intp], dtype: DTypeLike, n_threads: int = 0
    ) -> NDArray[Any]: ...
