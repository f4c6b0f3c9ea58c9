"""What one pass over a table tells the report."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from csom._data.files import _cells
from csom._data.table import Rows
from csom._data.uniform import UniformSample
from csom._som import SOM
from csom.cli._rows import SAMPLED_VALUES, Pass

MOST_SHOWN_COLUMNS = 6
_MOST_SAMPLED_ROWS = 100_000


class UnusualRow(NamedTuple):
    """A row that is far from its unit; `place` counts the table's rows from 0."""

    distance: float
    place: int
    unit: int
    values: Rows
    cells: list[Any]


class Observations:
    """Totals over all rows, the `top` farthest of them, and a uniform sample.

    Attributes
    ----------
    hits : ndarray of shape (n_units,)
    error : float
        The quantization error.
    unusual : list of UnusualRow
    shown : list of int
        The columns whose cells those keep.
    rows, units : ndarray
        The sample of the rows that have a unit.
    labels : dict
        For each of `text_columns`, its values in the sample.
    """

    def __init__(self, som: SOM, reading: Pass, text_columns: list[int], top: int) -> None:
        self.hits = np.zeros(som.topology_.n_units, np.int64)
        self.unusual: list[UnusualRow] = []
        total, features = 0.0, reading.table.selected
        others = sorted(set(range(len(reading.table.headings))).difference(features))
        self.shown = [*others[:MOST_SHOWN_COLUMNS], *features[:MOST_SHOWN_COLUMNS]]
        sample = UniformSample(
            max(1, min(_MOST_SAMPLED_ROWS, SAMPLED_VALUES // som.n_features_in_))
        )
        for cells, rows in reading:
            units, distances = (answer[:, 0] for answer in som.match(rows))
            placed = np.flatnonzero(units >= 0)
            self.hits += np.bincount(units[placed], minlength=len(self.hits))
            total += distances[placed].sum()
            first = reading.n_rows - len(rows)
            for i in placed[np.argsort(-distances[placed], kind="stable")[:top]].tolist():
                if len(self.unusual) < top or distances[i] > self.unusual[top - 1].distance:
                    texts = [_shown(cells.column(c)[i]) for c in self.shown]
                    row = UnusualRow(distances[i], first + i, int(units[i]), rows[i].copy(), texts)
                    self.unusual.append(row)
            self.unusual = sorted(self.unusual, key=lambda row: (-row.distance, row.place))[:top]
            labels = (_labels(cells.column(c), reading.table.options.na) for c in text_columns)
            sample.add(*(column[placed] for column in (rows, units, *labels)))
        reading.require_values()
        self.error = total / self.hits.sum()
        self.rows, self.units, *columns = sample.columns()
        self.labels = dict(zip(text_columns, columns, strict=True))


def _shown(cell: pa.Scalar) -> Any:
    # Python's own types cannot hold nanoseconds.
    return (cell.cast(pa.string()) if pa.types.is_temporal(cell.type) else cell).as_py()


def _labels(column: pa.Array, na: tuple[str, ...]) -> np.ndarray:
    text = _cells.decoded(column).cast(pa.string())
    return _cells.without_gaps(text, na).to_numpy(zero_copy_only=False)
