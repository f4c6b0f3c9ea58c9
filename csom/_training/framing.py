"""Coordinates in which online steps neither overflow float32 nor lose small differences."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from csom._types import Floats, Reals

# The largest value is scaled to about 2**44, and scaled again if a row passes 2**52. Squares then
# cannot overflow float32, and most of its range is left for small differences.
PEAK_EXPONENT = 44
PEAK_LIMIT = 2.0**52


def _magnification(peak: Floats, factor: float) -> Floats:
    """Return the power of two that takes `peak` to its place, short of making `factor` overflow."""
    return np.ldexp(1.0, np.minimum(PEAK_EXPONENT - np.frexp(peak)[1], 1000 - np.frexp(factor)[1]))


@dataclass(frozen=True, eq=False)
class Frame:
    """The coordinates that steps are taken in: ``(x - centre) * gain``.

    Only columns far from zero are centred, since that is where float32 needs it. In the others
    zero stays exact, so that non-negative rows give non-negative prototypes. A column whose factor
    is zero is never compared with the others, so it gets a gain of its own.
    """

    centre: Floats
    gain: Floats
    magnification: float

    @classmethod
    def around(cls, codebook: Floats, rows: Reals, factors: Floats, may_centre: bool) -> Frame:
        low = np.fmin(codebook.min(axis=0), np.fmin.reduce(rows))  # these pass over gaps
        high = np.fmax(codebook.max(axis=0), np.fmax.reduce(rows))
        nearest_zero = np.clip(0, low, high)
        is_far = np.abs(nearest_zero) > np.maximum(-low, high) / 2
        centre = np.where(is_far & may_centre, nearest_zero, 0)

        reach = np.maximum(high - centre, centre - low)
        with np.errstate(over="ignore"):
            peak = (reach * factors).max()
        if not np.isfinite(peak):
            raise ValueError(
                "The scaled rows or prototypes overflow. Divide the data by a constant."
            )
        magnification = float(_magnification(peak, max(factors.max(), 0.5)))
        gain = np.where(factors > 0, factors * magnification, _magnification(reach, 1))
        return cls(centre, gain, magnification)

    def enter(self, values: Floats, dtype: type[np.floating[Any]]) -> Reals:
        return np.multiply(values - self.centre, self.gain, np.empty(values.shape, dtype))

    def leave(self, values: Reals) -> Floats:
        left = values / self.gain
        left += self.centre
        return left
