import numpy as np
from numpy.typing import NDArray

from .prototypes import Prototypes

class Index:
    def __init__(
        self,
        prototypes: Prototypes,
        axes: NDArray[np.float64] | None = None,
        coordinates: NDArray[np.float64] | None = None,
        balls: bool = False,
        gaps: bool = False,
    ) -> None: ...
    @property
    def prototypes(self) -> Prototypes: ...
    @property
    def rank(self) -> int: ...
