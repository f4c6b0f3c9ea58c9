"""The sizes a topology may have, and the memory it may spend."""

from __future__ import annotations

import operator
from typing import Any

from csom import _checks

TABLE_BYTES = 256 << 20
"""The most that any one table of pairs of units may hold."""

_BYTES_PER_UNIT = 256


def checked_shape(shape: Any) -> tuple[int, int]:
    """Return `shape` as two positive ints whose grid fits in memory."""
    try:
        rows, cols = shape
        if isinstance(rows, bool) or isinstance(cols, bool):
            raise TypeError
        rows, cols = operator.index(rows), operator.index(cols)
    except (TypeError, ValueError):
        raise ValueError(
            f"shape must be two whole numbers (rows, cols), such as (20, 30); got {shape!r}."
        ) from None
    if rows < 1 or cols < 1:
        raise ValueError(f"shape needs at least one row and one column; got {(rows, cols)}.")
    if (needed := rows * cols * _BYTES_PER_UNIT) > _checks.ALWAYS_AVAILABLE_BYTES:
        _checks.fits_in_memory(needed, f"A grid of shape {(rows, cols)}", "Use a smaller shape.")
    return rows, cols
