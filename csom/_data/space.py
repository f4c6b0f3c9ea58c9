"""The space in which rows and prototypes are compared."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csom._data.columns import Columns
from csom._data.table import Table


def _interquartile_range(table: Table, columns: Columns) -> NDArray[np.float64]:
    lower, upper = np.hstack(
        [np.percentile(b, (25, 75), axis=1, overwrite_input=True) for b in table.column_blocks()]
    )
    return upper - lower


SPREADS: dict[str, Callable[[Table, Columns], NDArray[np.float64]]] = {
    "standard": lambda table, columns: columns.deviation,
    "range": lambda table, columns: columns.high - columns.low,
    "robust": _interquartile_range,
}


@dataclass(frozen=True, eq=False)
class Space:
    """Distance is the length of ``(x - w) * factors``.

    Rows and prototypes stay in the user's units. A Euclidean distance does not depend on the
    centre, so scaling is only a factor on each difference, and no scaled copy is ever made.
    """

    n_features: int
    factors: NDArray[np.float64] | None = None

    @classmethod
    def learn(cls, table: Table, columns: Columns, scale: str | None) -> Space:
        """Return the space that gives each column a spread of 1, if it has any."""
        if scale is None:
            return cls(table.n_features)
        spread = SPREADS[scale](table, columns)
        return cls(table.n_features, 1 / np.where(spread >= np.finfo(float).tiny, spread, 1))

    def table(self, X: Any) -> Table:
        """Check that `X` has this space's columns."""
        table = Table(X)
        if table.n_features != self.n_features:
            raise ValueError(
                f"X has {table.n_features} features, but SOM is expecting {self.n_features} "
                "features as input. Pass the columns that it was fitted on, in the same order."
            )
        return table

    def scaled(self, differences: NDArray[np.float64]) -> NDArray[np.float64]:
        """Turn differences in the user's units into differences in this space."""
        return differences if self.factors is None else differences * self.factors

    def unscaled(self, differences: NDArray[np.float64]) -> NDArray[np.float64]:
        """Turn differences in this space into differences in the user's units."""
        return differences if self.factors is None else differences / self.factors

    def distance(self, a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.float64]:
        """Return the distances between corresponding rows of `a` and `b`."""
        differences = self.scaled(np.subtract(a, b, dtype=np.float64))
        return np.sqrt((differences**2).sum(axis=-1))

    def codebook_dtype(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        """Return the type in which prototypes of `dtype` rows are published."""
        # Scaling magnifies small differences between large values, which float32 cannot hold.
        return dtype if self.factors is None else np.dtype(np.float64)
