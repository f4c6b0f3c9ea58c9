"""Labels of any type as numbered classes, and their colours."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_rgba_array

from csom._types import Floats, Units
from csom.analysis._targets import encode

# Petroff's ten colours, chosen to stay apart under the common colour-vision deficiencies.
_HUES = to_rgba_array(
    "#3f90da #ffa90e #bd1f01 #94a4a2 #832db6 #a96b59 #e76300 #b9ac70 #717581 #92dadd".split()  # noqa: SIM905
)
N_HUES = len(_HUES)
MOST_CLASSES = 3 * N_HUES


class Classes(NamedTuple):
    """Labels as numbers: `codes` index the sorted `names`, and are -1 where a label is missing."""

    names: list[str]
    codes: Units

    @property
    def colours(self) -> Floats:
        """One RGBA row per name: the hues, then lighter, then darker, and round again."""
        lighter, darker = (_HUES + 1) / 2, _HUES * (0.55, 0.55, 0.55, 1)
        return np.concatenate([_HUES, lighter, darker])[np.arange(len(self.names)) % MOST_CLASSES]


def classes_of(labels: np.ndarray, unlabeled: Any = None) -> Classes:
    """Number labels of any type. None, NaN and the value `unlabeled` are missing."""
    distinct, codes = encode(labels, unlabeled)
    return Classes([str(n).removesuffix(".0") if _is_float(n) else str(n) for n in distinct], codes)


def _is_float(label: Any) -> bool:
    return isinstance(label, float | np.floating)
