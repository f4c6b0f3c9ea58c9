"""Every public call on untuned inputs, beside plain NumPy: ``python -m benchmarks.calls``.

``cases`` has the inputs. Each other module yields pairs of calls for one of them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

CHECKED_ROWS = 1000


class Call(NamedTuple):
    """Two ways to one answer, which must be close once `summary` has been taken of each."""

    name: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    summary: Callable[[Any], Any] = np.asarray
    tolerance: float = 1e-3  # of the largest value; the baseline's sums cancel
    hangs_on_ties: bool = False  # which the baseline breaks by rounding, so it is no judge
