"""SciPy sparse matrices, served as CSR chunks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csom import _checks
from csom._data.table import FLOAT32, FLOAT64, Rows, Table, check_numeric, reject_shape


class SparseTable(Table):
    """A sparse matrix, in which an absent value is a zero and not a gap."""

    is_sparse = True

    def __init__(self, X: Any, name: str) -> None:
        if len(X.shape) != 2 or 0 in X.shape:
            reject_shape(X.shape, name)
        matrix = X.tocsr()
        check_numeric(matrix.data, name)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        self._matrix, self.name = matrix, name
        self.n_rows, self.n_features = matrix.shape
        self.dtype = FLOAT32 if matrix.dtype == FLOAT32 else FLOAT64

    def take(self, indices: NDArray[np.intp]) -> Rows:
        _checks.fits_in_memory(
            2 * self.dtype.itemsize * len(indices) * self.n_features,
            f"A dense sample of {len(indices):,} rows of {self.name}",
            "Use fewer rows or columns.",
        )
        return super().take(indices)

    def _read(self, which: slice | NDArray[np.intp]) -> Rows:
        is_all = isinstance(which, slice) and which.indices(self.n_rows) == (0, self.n_rows, 1)
        rows = self._matrix if is_all else self._matrix[which]
        return rows.astype(self.dtype, copy=False)

    def _columns(self, which: slice) -> NDArray[Any]:
        return self._matrix[:, which].toarray().T


def stacked(parts: Sequence[Any]) -> Any:
    """Join dense or CSR rows; the result is CSR if any part is."""
    if len(parts) == 1:
        return parts[0]
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    from scipy import sparse

    return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")


def table_of(rows: Any, name: str) -> Table:
    """Return the table of a dense or CSR chunk."""
    return Table(rows, name) if isinstance(rows, np.ndarray) else SparseTable(rows, name)
