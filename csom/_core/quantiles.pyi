from typing import Any

import numpy as np
from numpy.typing import NDArray

def quartiles(lines: NDArray[Any], n_threads: int = 0) -> NDArray[np.float64]: ...
