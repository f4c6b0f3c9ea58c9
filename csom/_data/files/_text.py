"""CSV and its relatives. Arrow reads every cell as text; Python's reader counts the lines."""

from __future__ import annotations

import codecs
import csv
import gzip
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from csom._data.files._ahead import one_ahead
from csom._data.files._base import Options, TableError
from csom._data.files._layout import HandMadeTable, Record, ragged
from csom._extras import needs_extra

ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
DELIMITERS = ",;\t|"
_SAMPLE_BYTES = 1 << 18
_SAMPLE_LINES = 40
_BLOCK_BYTES = 1 << 21  # Arrow reads 32 blocks ahead, and a row must fit in one
_BLOCK_BYTES_PER_COLUMN = 1 << 11  # each block costs microseconds a column, however few its rows


class TextTable(HandMadeTable):
    """Delimited text, plain or gzipped."""

    def __init__(self, path: str, options: Options, is_gzipped: bool) -> None:
        with needs_extra("cli", "Reading CSV files"):
            import chardet

        self.path, self.label, self._is_gzipped = path, options.label, is_gzipped
        with self._open("rb") as file:
            sample = file.read(_SAMPLE_BYTES)
        encoding = (
            options.encoding or chardet.detect(sample, include_encodings=ENCODINGS)["encoding"]
        )
        if encoding is None:
            raise TableError(
                f"{self.label} is not CSV, Parquet, .npy or .xlsx. If it is text, name its "
                "encoding with --encoding."
            )
        try:
            # A file that starts in plain ASCII may go on in UTF-8.
            self.encoding = codecs.lookup(encoding).name.replace("ascii", "utf-8")
        except LookupError:
            raise TableError(f"{encoding!r} is no encoding. Try utf-8 or cp1252.") from None
        # The detector refuses NUL, which fixed-width exports leave in text.
        start = "".join(islice(self._lines(), options.skip, options.skip + _SAMPLE_LINES))
        start = start[:_SAMPLE_BYTES].replace("\0", "")
        self.delimiter = options.delimiter or _find_delimiter(start)
        super().__init__(path, options, self._records(options.skip))

    def describe(self) -> str:
        return f"{self.encoding} text split at {self.delimiter!r}, {self._describe_layout()}"

    def locate(self, row: int) -> str:
        fitting = (r for r in self._records(self.lines_above) if len(r.cells) == len(self.headings))
        return next((f"line {r.line}" for r in islice(fitting, row, None)), f"row {row + 1}")

    def _batches(self, columns: Sequence[int]) -> Iterator[pa.RecordBatch]:
        """Leave out the rows of bare separators that spreadsheets put below the data."""
        names, n_rows = list(map(str, columns)), 0
        held: list[pa.RecordBatch] = []
        for batch in one_ahead(self._parsed(columns)):
            if end := _filled_end(batch):
                yield from held
                yield batch[:end].select(names)
                n_rows += sum(map(len, held)) + end
                held = []
            if end < len(batch):
                held.append(batch[end:].select(names))
        if held and len(columns) < len(self.headings):  # the other columns may go on
            n_all = sum(map(len, self._batches(range(len(self.headings)))))
            yield pa.record_batch([pa.repeat("", n_all - n_rows)] * len(names), names)

    def _parsed(self, columns: Sequence[int]) -> Iterator[pa.RecordBatch]:
        """Yield these columns, and the last, each named by its place."""
        names = [str(column) for column in range(len(self.headings))]
        read = pa.csv.ReadOptions(
            use_threads=False,  # `one_ahead` overlaps more of the work
            column_names=names,
            skip_rows=self.lines_above,
            encoding="utf8" if self.encoding == "utf-8-sig" else self.encoding,
            block_size=max(_BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN * len(names)),
        )
        parse = pa.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True)
        parse.invalid_row_handler = _BlankSkipper(self.delimiter)
        convert = pa.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            include_columns=[names[column] for column in sorted({*columns, len(names) - 1})],
        )
        if not any(self._records(self.lines_above)):
            return
        last_cell = ""
        try:
            source = pa.input_stream(self.path, compression="gzip" if self._is_gzipped else None)
            with source, pa.csv.open_csv(source, read, parse, convert) as reader:
                for batch in filter(len, reader):
                    last_cell = batch.column(names[-1])[-1].as_py()
                    yield batch
        except (pa.ArrowInvalid, UnicodeError):
            self._explain()
            raise
        if "\n" in last_cell or "\r" in last_cell:  # Arrow lets an open quote swallow the rest
            self._explain()

    def _explain(self) -> None:
        """Raise an error that names the first faulty line, which Arrow cannot."""
        for record in self._records(self.lines_above, strict=True):
            if len(record.cells) != len(self.headings) and "".join(record.cells).strip():
                raise ragged(self.label, record, len(self.headings))

    def _open(self, mode: str, **text_options: Any) -> IO[Any]:
        opener: Any = gzip.open if self._is_gzipped else open
        return opener(self.path, mode, **text_options)

    def _lines(self) -> Iterator[str]:
        try:
            with self._open("rt", encoding=self.encoding, newline="") as file:
                yield from file
        except UnicodeError as error:
            raise TableError(
                f"{self.label} is not {self.encoding} throughout ({error}). Name its encoding "
                "with --encoding, such as cp1252."
            ) from None

    def _records(self, skip: int, strict: bool = False) -> Iterator[Record]:
        lines = islice(self._lines(), skip, None)
        reader = csv.reader(lines, delimiter=self.delimiter, strict=strict)
        line = skip + 1
        try:
            for cells in reader:
                if cells:
                    yield Record(line, skip + reader.line_num, cells)
                line = skip + reader.line_num + 1
        except csv.Error as error:
            raise TableError(
                f"{self.label}, line {line}: {error}. Look for a quote that is not closed."
            ) from None


def _find_delimiter(start: str) -> str:
    """Ask the detector, which is slow on wide tables, only if there is a choice."""
    present = [mark for mark in DELIMITERS if mark in start]
    if len(present) < 2:
        return present[0] if present else ","
    with needs_extra("cli", "Reading CSV files"):
        import clevercsv

    return getattr(clevercsv.Detector().detect(start, DELIMITERS), "delimiter", "") or ","


class _BlankSkipper:
    """Lets Arrow pass over a line of spaces, whatever its number of fields."""

    def __init__(self, delimiter: str) -> None:
        self._blanks = f" \t{delimiter}"

    def __call__(self, row: Any) -> str:
        return "error" if row.text.strip(self._blanks) else "skip"


def _filled_end(batch: pa.RecordBatch) -> int:
    """Return the number of rows up to the last that has any text."""
    if any(batch.column(place)[-1].as_py() for place in range(batch.num_columns)):
        return len(batch)
    lengths = np.sum([pa.compute.binary_length(column) for column in batch.columns], axis=0)
    return len(np.trim_zeros(lengths, "b"))
