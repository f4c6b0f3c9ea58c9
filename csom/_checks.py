"""Checks of single arguments, with errors that name the argument."""

from __future__ import annotations

import math
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

ALWAYS_AVAILABLE_BYTES = 1 << 27
MOST_THREADS = 1024


def choice(name: str, value: Any, options: Collection[str], others: str = "") -> str:
    """Return `value` if it is one of `options`; `others` describes what else is allowed."""
    if isinstance(value, str) and value in options:
        return value
    allowed = ", ".join(map(repr, options)) + (f", or {others}" if others else "")
    raise ValueError(f"{name}={value!r} is not known. Use one of {allowed}.")


def count(name: str, value: Any, least: int = 1) -> int:
    """Return `value` as an int of at least `least`."""
    if isinstance(value, int | np.integer) and not isinstance(value, bool) and value >= least:
        return int(value)
    raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def number(name: str, value: Any) -> float:
    """Return `value` as a finite float, zero or more."""
    is_real = isinstance(value, int | float | np.integer | np.floating)
    if is_real and not isinstance(value, bool) and 0 <= value < math.inf:
        return float(value)
    raise ValueError(f"{name} must be a finite number, zero or more, not {value!r}.")


def span(name: str, value: Any) -> tuple[float | None, float | None]:
    """Return the ``(start, end)`` that a number or a pair stands for; None means the default."""
    is_pair = isinstance(value, tuple | list) or getattr(value, "ndim", 0) > 0
    ends = value if is_pair else (value, value)
    if len(ends) != 2:
        raise ValueError(f"{name} must be a number or a pair (start, end), not {value!r}.")
    start, end = (None if end is None else number(name, end) for end in ends)
    return start, end


def threads(n_threads: Any) -> int:
    """Return the core's form of ``n_threads``, in which 0 means the default."""
    if n_threads is None or (isinstance(n_threads, int) and n_threads == -1):  # as in joblib
        return 0
    return min(count("n_threads", n_threads), MOST_THREADS)


def fits_in_memory(n_bytes: int, what: str, advice: str) -> None:
    """Raise MemoryError now, rather than be killed by the system half way through."""
    if n_bytes > ALWAYS_AVAILABLE_BYTES and n_bytes > (limit := _memory_limit()):
        raise MemoryError(
            f"{what} needs about {n_bytes / 1e9:,.1f} GB of memory, "
            f"but there is only {limit / 1e9:,.1f} GB. {advice}"
        )


def _memory_limit() -> float:
    limits = [math.inf]
    with suppress(AttributeError, ValueError, OSError):  # Windows has no sysconf
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for container_limit in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(ValueError, OSError):  # absent, or the word "max"
            limits.append(int(Path("/sys/fs/cgroup", container_limit).read_text()))
    return min(limits)
