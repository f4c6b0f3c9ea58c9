from typing import Any

import numpy as np
from numpy.typing import NDArray

LEAST_SPREAD: float

def check_unit_count(count: int) -> None: ...

class Prototypes:
    spread: float
    def __init__(
        self,
        values: NDArray[Any],
        factors: NDArray[np.float64] | None = None,
        metric: str = "euclidean",
        masked: bool = False,
    ) -> None: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def group(self) -> int: ...
    @property
    def lanes(self) -> int: ...
    def centred(self) -> NDArray[np.float64]: ...
