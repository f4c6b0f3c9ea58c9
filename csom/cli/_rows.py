"""Passes over the features of a table, which count its gaps and show progress."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
from pyarrow import RecordBatch
from tqdm import tqdm

from csom._data.files import TableError, TableFile
from csom._data.files._ahead import one_ahead
from csom._data.files._base import listed
from csom._data.table import Rows
from csom._data.uniform import UniformSample
from csom._training.progress import PATIENCE_SECONDS
from csom.cli._console import counted

SAMPLED_VALUES = 1 << 23


class Pass:
    """One reading of a table, as pairs of cells and feature rows, and what it has seen so far."""

    def __init__(self, table: TableFile, args: Namespace, allows_gaps: bool) -> None:
        self.table, self._args, self._allows_gaps = table, args, allows_gaps
        self.n_rows = self.n_blank_rows = 0
        self.gaps = np.zeros(len(table.selected), np.int64)

    def __iter__(self) -> Iterator[tuple[RecordBatch, Rows]]:
        is_forced = self._args.progress
        with tqdm(
            desc="Reading",
            total=self.table.n_rows,
            unit="row",
            unit_scale=True,
            delay=0 if is_forced else PATIENCE_SECONDS,
            disable=False if is_forced else self._args.quiet or None,
            leave=is_forced,
        ) as bar:
            for cells, rows in one_ahead(self.table.cells_and_numbers()):
                if not np.isfinite(rows).all():
                    self._count_gaps(rows)
                self.n_rows += len(rows)
                yield cells, rows
                bar.update(len(rows))

    def sample(self, most_rows: int = SAMPLED_VALUES) -> Rows:
        """Make the pass, and return the rows that are not blank, or a uniform sample of them."""
        kept = UniformSample(max(1, min(most_rows, SAMPLED_VALUES // len(self.gaps))))
        for _, rows in self:
            kept.add(rows[~np.isnan(rows).all(axis=1)] if self.n_blank_rows else rows)
        self.require_values()
        return kept.columns()[0]

    def require_values(self) -> None:
        if self.n_blank_rows == self.n_rows:
            raise TableError(f"{self.table.label} has no values in {listed(self.table.names)}.")

    def empty_columns(self) -> list[str]:
        return [self.table.names[column] for column in np.flatnonzero(self.gaps == self.n_rows)]

    def facts(self) -> dict[str, Any]:
        return {
            "data": self.table.label,
            "read_as": self.table.describe(),
            "rows": self.n_rows,
            "columns": self.table.names,
            "gaps": dict(zip(self.table.names, self.gaps.tolist(), strict=True)),
            "rows_without_values": self.n_blank_rows,
        }

    def describe(self) -> str:
        return f"{counted(self.n_rows, 'row')} of {self.table.label} ({self.table.describe()})"

    def describe_gaps(self) -> str:
        if not self.gaps.any():
            return "none"
        places = listed((f"{name} {n:,}" for name, n in self.facts()["gaps"].items() if n), 6)
        blank = f"; {counted(self.n_blank_rows, 'row')} with no values" * (self.n_blank_rows > 0)
        return f"{self.gaps.sum():,}, masked ({places}){blank}"

    def _count_gaps(self, rows: Rows) -> None:
        is_gap = np.isnan(rows)
        if (faulty := np.isinf(rows) if self._allows_gaps else ~np.isfinite(rows)).any():
            row, column = np.argwhere(faulty)[0]
            problem = "a gap. Fill it in, or use --missing mask."
            raise TableError(
                f"{self.table.label}, {self.table.locate(self.n_rows + row)}, column "
                f"{self.table.names[column]!r}: "
                + (problem if is_gap[row, column] else "infinity. Correct it, or empty the cell.")
            )
        self.gaps += is_gap.sum(axis=0)
        self.n_blank_rows += int(is_gap.all(axis=1).sum())
