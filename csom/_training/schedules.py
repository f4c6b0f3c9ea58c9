"""How sigma and the learning rate move from their first value to their last."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from csom import _checks
from csom._types import Floats

Decay = Callable[[float, float, Any], Any]


def exponential(start: float, end: float, progress: Floats) -> Floats:
    """Shrink by equal ratios: ``start * (end / start) ** progress``."""
    return start * np.exp(np.log(end / start) * progress)


def linear(start: float, end: float, progress: Floats) -> Floats:
    """Shrink by equal amounts."""
    return start * (1 - progress) + end * progress


def inverse(start: float, end: float, progress: Floats) -> Floats:
    """Shrink like ``a / (b + t)``: quickly at first, then slowly."""
    return start / (1 + (start / end - 1) * progress)


DECAYS: dict[str, Decay] = {decay.__name__: decay for decay in (exponential, linear, inverse)}


def resolve_decay(decay: str | Decay) -> Decay:
    """Return the function of ``(start, end, progress)`` that a ``decay`` argument stands for."""
    if callable(decay):
        return decay
    return DECAYS[_checks.choice("decay", decay, DECAYS, "a function of (start, end, progress)")]


@dataclass(frozen=True)
class Schedule:
    """A value that is ``start`` at progress 0 and ``end`` at progress 1.

    Parameters
    ----------
    start, end : float
        The first and the last value.
    decay : str or callable
        A name in ``DECAYS``, or a function of ``(start, end, progress)``. The function may take
        an array of progress values, which is quicker, or only one at a time.
    """

    start: float
    end: float
    decay: str | Decay = "exponential"

    def __post_init__(self) -> None:
        works_by_ratio = resolve_decay(self.decay) in (exponential, inverse)
        if works_by_ratio and self.start != self.end and min(self.start, self.end) <= 0:
            raise ValueError(
                f"An exponential or inverse decay cannot run from {self.start} to {self.end}. "
                "Make both ends positive, or use decay='linear'."
            )

    @overload
    def __call__(self, progress: float) -> float: ...
    @overload
    def __call__(self, progress: Floats) -> Floats: ...
    def __call__(self, progress: float | Floats) -> float | Floats:
        """Return the value at ``progress``, a number or an array of numbers from 0 to 1."""
        points = np.array(progress, dtype=np.float64, ndmin=1)
        decay = resolve_decay(self.decay)
        if decay not in DECAYS.values():
            values = self._ask_user(decay, points)
        elif self.start == self.end:
            values = np.full(points.shape, float(self.start))
        else:
            values = decay(self.start, self.end, points)
            values[points == 1] = self.end  # exactly, whatever the formula rounds to
        return values if np.ndim(progress) else float(values[0])

    def _ask_user(self, decay: Decay, points: Floats) -> Floats:
        values = self._ask_for_all(decay, points) if points.size > 1 else None
        if values is None:
            answers = [decay(self.start, self.end, point) for point in points.tolist()]
            try:
                values = np.array(answers, dtype=np.float64).reshape(points.shape)
            except (TypeError, ValueError):
                raise ValueError(
                    f"The decay function returned {answers[0]!r}. It must return one number."
                ) from None
        unusable = np.flatnonzero(~(np.isfinite(values) & (values >= 0)))
        if unusable.size:
            raise ValueError(
                f"The decay function returned {values[unusable[0]]} for start={self.start}, "
                f"end={self.end}, progress={points[unusable[0]]}. "
                "It must return a finite number, zero or more."
            )
        return values

    def _ask_for_all(self, decay: Decay, points: Floats) -> Floats | None:
        """Return the values from one call, or None if ``decay`` was written for single numbers."""
        try:
            values = np.array(decay(self.start, self.end, points.copy()), dtype=np.float64)
        except Exception:  # a real fault is raised again by the calls with single numbers
            return None
        return values if values.shape == points.shape else None
