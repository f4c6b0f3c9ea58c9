"""Tables whose columns have types: Parquet, NumPy's format, and what is in memory already."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from csom._data.files._base import CELLS_PER_BATCH, Options, TableError, TableFile

_READ_BYTES = 1 << 20  # per column; without a buffer, a whole row group is read at once
_FEWEST_BATCH_ROWS = 256


class ParquetTable(TableFile):
    """One Parquet file, or a folder of them as Spark and Dask write it."""

    def __init__(self, path: str, options: Options) -> None:
        import pyarrow.parquet as pq

        self._parts = _parts(Path(path))
        if not self._parts:
            raise TableError(f"The folder {options.label} holds no .parquet files.")
        self.n_rows = 0
        schemas = []
        for part, keys in self._parts.items():
            with pq.ParquetFile(part) as file:
                self.n_rows += file.metadata.num_rows
                schema = file.schema_arrow
            for key in keys:
                if key not in schema.names:
                    schema = schema.append(pa.field(key, pa.string()))
            schemas.append(schema)
            if schema != schemas[0] and set(schema.names) != set(schemas[0].names):
                raise TableError(f"{part} has other columns than {next(iter(self._parts))}.")
        # One part may have integers, or only nulls, where another has floats.
        self._schema = pa.unify_schemas(schemas, promote_options="permissive")
        super().__init__(path, options, self._schema.names)

    def describe(self) -> str:
        return "Parquet" if len(self._parts) == 1 else f"{len(self._parts):,} Parquet files"

    def _batches(self, columns: Sequence[int]) -> Iterator[pa.RecordBatch]:
        import pyarrow.parquet as pq

        names = [self.headings[column] for column in columns]
        is_all = tuple(names) == self.headings
        schema = self._schema if is_all else pa.schema(map(self._schema.field, columns))
        buffer_size = max(1 << 14, min(_READ_BYTES, 16 * _READ_BYTES // len(columns)))
        for part, keys in self._parts.items():
            with pq.ParquetFile(part, buffer_size=buffer_size, pre_buffer=False) as file:
                size = _batch_rows(len(columns))
                for batch in file.iter_batches(size, columns=None if is_all else names):
                    for key, value in keys.items():
                        if key not in batch.schema.names:
                            batch = batch.append_column(key, pa.repeat(value, len(batch)))
                    yield batch if batch.schema == schema else batch.select(names).cast(schema)


class NumpyTable(TableFile):
    """A ``.npy`` file of rows by columns, or of records. Pickled objects are never loaded."""

    def __init__(self, path: str, options: Options) -> None:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
        fields = array.dtype.names
        if array.ndim != (1 if fields else 2) or array.dtype.kind == "c":
            raise TableError(
                f"{options.label} holds {array.dtype} of shape {array.shape}. "
                "Save real numbers as rows by columns."
            )
        super().__init__(path, options, fields or array.shape[1])
        self.n_rows = len(array)

    def describe(self) -> str:
        return "NumPy array"

    def _batches(self, columns: Sequence[int]) -> Iterator[pa.RecordBatch]:
        size, names = _batch_rows(len(self.headings)), [self.headings[c] for c in columns]
        for first in range(0, self.n_rows or 0, size):
            # Mapped anew each time, or the whole file would end up counting as resident memory.
            rows = np.load(self.path, mmap_mode="r", allow_pickle=False)[first : first + size]
            parts = [rows[name] for name in names] if self.has_header else rows.T[list(columns)]
            yield pa.record_batch([np.array(p, p.dtype.newbyteorder("=")) for p in parts], names)


class MemoryTable(TableFile):
    """Columns that another reader has parsed."""

    def __init__(self, path: str, options: Options, columns: list[Any], names: list[str] | None):
        super().__init__(path, options, names or len(columns))
        self._table = pa.table(columns, self.headings)
        self.n_rows = len(self._table)

    def _batches(self, columns: Sequence[int]) -> Iterator[pa.RecordBatch]:
        yield from self._table.select(columns).to_batches(_batch_rows(len(columns)))


def _batch_rows(n_columns: int) -> int:
    return max(_FEWEST_BATCH_ROWS, CELLS_PER_BATCH // n_columns)


def _parts(path: Path) -> dict[Path, dict[str, str]]:
    """Return the files in order, each with the ``key=value`` pairs of the folders it lies in."""
    if not path.is_dir():
        return {path: {}}
    parts = {}
    for file in sorted(path.rglob("*.parq*"), key=_natural_order):
        steps = file.relative_to(path).parts
        if file.is_file() and not any(step.startswith((".", "_")) for step in steps):
            pairs = (step.split("=", 1) for step in steps[:-1] if "=" in step)
            parts[file] = {unquote(key): unquote(value) for key, value in pairs}
    return parts


def _natural_order(path: Path) -> str:
    """Sort part.2 before part.10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.as_posix())
