"""The sizes a topology may have, and the memory it may spend."""

from __future__ import annotations

import operator
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

TABLE_BYTES = 256 << 20
"""The most that any one table of pairs of units may hold."""

_BYTES_PER_UNIT = 256
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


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
    needed = rows * cols * _BYTES_PER_UNIT
    if needed > TABLE_BYTES and needed > (available := _memory_bytes()):
        raise MemoryError(
            f"A {rows} x {cols} grid needs about {needed / 1e9:,.0f} GB of memory before it holds "
            f"any data, and there are {available / 1e9:,.0f} GB. Choose a smaller shape."
        )
    return rows, cols


def _memory_bytes() -> int:
    limits = []
    with suppress(AttributeError, OSError, ValueError):  # Windows has no sysconf.
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits, default=1 << 38)
