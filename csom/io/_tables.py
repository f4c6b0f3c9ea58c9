"""Writing tables a batch at a time. Text keeps its spelling, unless it would run as a formula."""

from __future__ import annotations

import gzip
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from csom._data.files import TableError, _cells
from csom._data.files._base import listed
from csom._data.files._spelling import NUMBER_PATTERN

_FORMULA = r"^\s*[=+\-@]\s*\S"
_GZIP_LEVEL = 3  # favours speed, since compressing is the slowest step
_ROW_GROUP_BYTES = 1 << 25


@dataclass
class TableWriter:
    """Writes one of `TABLE_FORMATS`. Text is UTF-8, with quotes only where they are needed.

    Columns at `numeric` places are known to hold only numbers and gaps, and are not searched for
    formulas.
    """

    format: str
    delimiter: str = ","
    decimal: str = "."
    has_bom: bool = False
    escapes_formulas: bool = True
    numeric: frozenset[int] = frozenset()
    n_escaped: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        if self.format.startswith("tsv"):
            self.delimiter = "\t"

    def write(self, file: BinaryIO, batches: Iterable[pa.RecordBatch]) -> None:
        """Write at least one batch."""
        if self.format == "parquet":
            _write_parquet(file, batches)
        elif self.format == "npy":
            _write_npy(file, batches, self.decimal)
        elif self.format.endswith(".gz"):
            with gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0) as packed:
                self._write_text(packed, batches)
        else:
            self._write_text(file, batches)

    def _write_text(
        self, file: BinaryIO | gzip.GzipFile, batches: Iterable[pa.RecordBatch]
    ) -> None:
        for index, batch in enumerate(batches):
            if index == 0:
                names = self._quoted(self._escaped(pa.array(batch.schema.names))).to_pylist()
                encoding = "utf-8-sig" if self.has_bom else "utf-8"
                file.write(f"{self.delimiter.join(names)}\n".encode(encoding))
            *cells, last = self._spelt(batch)
            ended = pc.binary_join_element_wise(last, "\n", "", null_handling="replace")
            lines = pc.binary_join_element_wise(
                *cells, ended, self.delimiter, null_handling="replace"
            )
            file.write(_characters(lines))

    def _spelt(self, batch: pa.RecordBatch) -> list[pa.Array]:
        """Return each column as the text to be written."""
        columns: dict[int, pa.Array] = {}
        size = len(batch)
        for places, stack in _cells.stacks(batch, self.numeric):
            try:
                text = stack.cast(pa.string())
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                names = listed(repr(batch.schema.field(place).name) for place in places)
                raise TableError(
                    f"CSV cannot hold the {stack.type} of column {names}. Write Parquet instead."
                ) from None
            if _cells.is_numeric(stack.type):
                if self.decimal != ".":
                    text = pc.replace_substring(text, ".", self.decimal)
            elif places[0] not in self.numeric:
                text = self._escaped(text)
            text = self._quoted(text)
            columns |= {place: text.slice(i * size, size) for i, place in enumerate(places)}
        return [columns[place] for place in sorted(columns)]

    def _escaped(self, text: pa.Array) -> pa.Array:
        """Put an apostrophe before whatever a spreadsheet would evaluate, numbers apart."""
        if not (self.escapes_formulas and _holds_any(text, "=+-@")):
            return text
        is_formula = pc.match_substring_regex(text, _FORMULA)
        if not is_formula.true_count:
            return text
        is_number = pc.match_substring_regex(text, rf"^\s*{NUMBER_PATTERN}\s*$")
        is_formula = pc.and_not(is_formula, is_number)
        self.n_escaped += is_formula.true_count
        return pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)

    def _quoted(self, text: pa.Array) -> pa.Array:
        special = f'"\r\n{self.delimiter}'
        if not _holds_any(text, special):
            return text
        pattern = "|".join(rf"\x{ord(character):02x}" for character in special)
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        return pc.if_else(pc.match_substring_regex(text, pattern), quoted, text)


def _write_parquet(file: BinaryIO, batches: Iterable[pa.RecordBatch]) -> None:
    """Write batches in row groups that are large enough to read well."""
    import pyarrow.parquet as pq

    batches = iter(batches)
    held = [next(batches)]
    with pq.ParquetWriter(file, held[0].schema) as writer:
        for batch in batches:
            if sum(each.nbytes for each in held) > _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(held))
                held = []
            held.append(batch)
        writer.write_table(pa.Table.from_batches(held))


def _write_npy(file: BinaryIO, batches: Iterable[pa.RecordBatch], decimal: str) -> None:
    """Write batches of numbers as one float64 array. The file must allow seeking."""

    def write_header(shape: tuple[int, int]) -> None:
        # NumPy pads the header so that the number of rows can grow in place.
        layout = {"descr": np.dtype(float).str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, layout)

    n_rows = 0
    for batch in batches:
        if not n_rows:
            write_header((0, batch.num_columns))
        try:
            file.write(_cells.to_rows(batch, decimal, ()).astype(float, copy=False).data)
        except _cells.NotANumber as error:
            raise TableError(
                f"A .npy file holds only numbers, which column "
                f"{batch.schema.names[error.column]!r} does not. Write CSV or Parquet instead."
            ) from None
        n_rows += len(batch)
    file.seek(0)
    write_header((n_rows, batch.num_columns))


def _characters(text: pa.Array) -> memoryview:
    """Return the bytes of all strings, end to end, without a copy."""
    _, offsets, data = text.buffers()
    ends = np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset)
    return memoryview(data or b"")[ends[0] : ends[-1]]


def _holds_any(text: pa.Array, characters: str) -> bool:
    """Search the whole column at once, which spares most columns a search of each cell."""
    data = bytes(_characters(text))
    return any(character in data for character in characters.encode())
