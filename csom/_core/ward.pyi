from typing import Any

import numpy as np
from numpy.typing import NDArray

def ward(
    points: NDArray[Any], weights: NDArray[Any], edges: NDArray[np.intp], n_groups: int
) -> NDArray[np.intp]: ...
