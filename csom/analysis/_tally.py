"""Counts and means of the rows in each of several groups."""

from __future__ import annotations

from typing import Any

import numpy as np

from csom._core.groups import add_by_group
from csom._types import Floats, Units
from csom.analysis._common import ratio
from csom.analysis._passes import Batch


class Tally:
    """The count, mean error and column means of the rows in each group."""

    def __init__(self, n_groups: int, n_features: int) -> None:
        self._errors, self._hits = np.zeros((2, n_groups, 1))
        self._sums, self._counts = np.zeros((2, n_groups, n_features))

    def add(self, batch: Batch, groups: Units) -> None:
        """Count each row in its group, unless that is -1 or the row has no unit."""
        groups = np.where(batch.is_placed, groups, -1)[:, None]
        add_by_group(batch.distances[:, :1], groups, None, self._errors, self._hits)
        if isinstance(batch.rows, np.ndarray):
            add_by_group(batch.rows, groups, None, self._sums, self._counts)
        else:
            self._add_sparse(batch.rows.tocoo(), groups)

    def _add_sparse(self, rows: Any, groups: Units) -> None:
        """Count every value as an observed 0, then put the stored ones in the place of theirs."""
        self._counts += np.bincount(groups[groups >= 0], minlength=len(self._counts))[:, None]
        places = groups[rows.row] * rows.shape[1] + rows.col[:, None]  # below 0 for group -1
        sums, counts = self._sums.reshape(-1), self._counts.reshape(-1)
        np.subtract.at(counts, places[places >= 0], 1.0)
        add_by_group(rows.data[:, None], places, None, sums, counts)

    @property
    def hits(self) -> Units:
        """Each group's number of rows."""
        return self._hits[:, 0].astype(np.intp)

    @property
    def errors(self) -> Floats:
        """Each group's mean distance from row to prototype."""
        return ratio(self._errors, self._hits)[:, 0]

    @property
    def means(self) -> Floats:
        """``(n_groups, n_features)`` means of the observed values."""
        return ratio(self._sums, self._counts)
