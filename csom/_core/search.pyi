from typing import Any

import numpy as np
from numpy.typing import NDArray

from .index import Index
from .prototypes import Prototypes
from .sums import Addition

MOST_RANKED_IN_LANES: int

class UnmatchedRow(ValueError):
    row: int
    def __init__(self, row: int) -> None: ...

def match(
    prototypes: Prototypes,
    index: Index | None,
    rows: NDArray[Any],
    k: int,
    units: NDArray[np.intp],
    distances: NDArray[np.float64] | None,
    n_threads: int,
    gap_index: Index | None = None,
    addition: Addition | None = None,
) -> tuple[int, int, int]: ...
def nearest_to_one(prototypes: Prototypes, X: object) -> NDArray[np.intp] | None: ...
def unit_distances(
    prototypes: Prototypes, first: NDArray[np.intp], second: NDArray[np.intp]
) -> NDArray[np.float64]: ...
def all_distances(
    prototypes: Prototypes, rows: NDArray[Any], n_threads: int
) -> NDArray[np.float64]: ...
