"""One-dimensional convolution as a matrix product with a Toeplitz view."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from csom._core.linalg import matmul

if TYPE_CHECKING:
    from csom._types import Floats

_BLOCK = 128


def toeplitz(kernel: Floats) -> Floats:
    """View a contiguous kernel over offsets 1-n .. n-1 as ``T[i, j] = kernel[n - 1 + j - i]``."""
    n = (len(kernel) + 1) // 2
    return np.ndarray((n, n), np.float64, kernel, 8 * (n - 1), (-8, 8))


def convolve(kernel: Floats, lines: Floats, out: Floats, add: bool, n_threads: int) -> None:
    """Write or add ``toeplitz(kernel) @ line`` to `out`, for each of `lines` (batch, n, m)."""
    matrix, n = toeplitz(kernel), lines.shape[1]
    if n <= 2 * _BLOCK or np.count_nonzero(kernel) > n:
        matmul(matrix, lines, out, add, n_threads)
        return
    # A long line under a narrow kernel: multiply only the bands that are not zero.
    if not add:
        out[...] = 0.0
    bands = _bands(kernel)
    for start in range(0, n, _BLOCK):
        block = slice(start, start + _BLOCK)
        for lowest, highest in bands:
            near = slice(max(start + lowest, 0), min(start + _BLOCK + highest, n))
            if near.start < near.stop:
                matmul(matrix[block, near], lines[:, near], out[:, block], True, n_threads)


def _bands(kernel: Floats) -> list[tuple[int, int]]:
    """First and last offset of each non-zero stretch, so far apart that no block sees two."""
    offsets = np.flatnonzero(kernel) - len(kernel) // 2
    stretches = np.split(offsets, np.flatnonzero(np.diff(offsets) > _BLOCK) + 1)
    return [(int(stretch[0]), int(stretch[-1])) for stretch in stretches if len(stretch)]
