"""What all table files share: named columns, and passes over them as cells or as numbers."""

from __future__ import annotations

import copy
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import NDArray

from csom import _checks

if TYPE_CHECKING:
    from pyarrow import RecordBatch

CELLS_PER_BATCH = 1 << 19
_MOST_LISTED_NAMES = 12
_UNNAMED = re.compile(r"(|__index_level_\d+__|__null_dask_index__|Unnamed: \d+)")


class TableError(ValueError):
    """A file cannot be read as a table, or a cell as a number."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        if " --" in message:
            self.add_note("In Python, csom.io.open_table takes these options, and has .select().")


@dataclass(frozen=True)
class Options:
    """The arguments of `open_table`."""

    label: str
    header: bool | None = None
    skip: int = 0
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    na: tuple[str, ...] = ()
    sheet: str | None = None

    def __post_init__(self) -> None:
        _checks.count("skip", self.skip, 0)
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.delimiter is not None and len(self.delimiter.encode()) != 1:
            raise ValueError(f"delimiter must be one ASCII character, not {self.delimiter!r}.")


class TableFile(ABC):
    """A table on disk, which can be read any number of times, a batch of rows at a time.

    Attributes
    ----------
    path, label : str
        Where the file is, and what messages call it.
    headings : tuple of str
        The name of every column, as the file spells it.
    selected : tuple of int
        The columns that `numbers` reads: at first all but unnamed ones, such as a frame's index.
    has_header : bool
        Without one, the columns are called column_1, column_2 and so on.
    n_rows : int or None
        None if only a pass can tell.
    """

    n_rows: int | None = None
    decimal = "."
    delimiter = ","
    encoding = "utf-8"

    def __init__(self, path: str, options: Options, headings: Sequence[str] | int) -> None:
        self.path, self.label, self.options = path, options.label, options
        self.has_header = not isinstance(headings, int)
        if isinstance(headings, int):
            headings = [_numbered(place) for place in range(headings)]
        self.headings = tuple(headings)
        self.selected = tuple(i for i, heading in enumerate(headings) if not is_unnamed(heading))

    @abstractmethod
    def _batches(self, columns: Sequence[int]) -> Iterator[RecordBatch]:
        """Yield these columns, in this order. Text stays as it is spelt."""

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the selected columns."""
        return tuple(map(self.name, self.selected))

    def name(self, column: int) -> str:
        """Return a column's heading without the spaces round it."""
        return self.headings[column].strip() or _numbered(column)

    def describe(self) -> str:
        """Say how the file is being read."""
        return "table"

    def locate(self, row: int) -> str:
        """Say where a row, counted from 0, is in the file."""
        return f"row {row + 1}"

    def find(self, names: Iterable[str]) -> list[int]:
        """Return the places of columns. Case, spaces and underscores count only to tell apart."""
        exact, loose = _places(map(self.name, range(len(self.headings)))), None
        found: dict[int, str] = {}
        for name in names:
            if not (places := exact.get(name)):
                loose = loose or _places(_folded(self.name(c)) for c in range(len(self.headings)))
                places = loose.get(_folded(name))
            if not places:
                raise TableError(f"{self.label} has no column {name!r}. It has {listed(exact)}.")
            if len(places) > 1:
                raise TableError(
                    f"{self.label}: columns {places[0] + 1} and {places[1] + 1} are both called "
                    f"{name!r}. Rename one."
                )
            if places[0] in found:
                raise TableError(
                    f"{self.label} has only one column for {found[places[0]]!r} and {name!r}."
                )
            found[places[0]] = name
        return list(found)

    def select(self, names: Iterable[str]) -> Self:
        """Return this table with the named columns selected, in that order."""
        narrowed = copy.copy(self)
        narrowed.selected = tuple(self.find([names] if isinstance(names, str) else names))
        return narrowed

    def batches(self, columns: Sequence[int] | None = None) -> Iterator[RecordBatch]:
        """Yield Arrow batches of the given columns, by default of all."""
        is_empty = True
        with library_errors(self.label):
            for batch in self._batches(range(len(self.headings)) if columns is None else columns):
                if batch.num_rows:
                    is_empty = False
                    yield batch
        if is_empty:
            raise TableError(f"{self.label} has no rows of data.")

    def numbers(self) -> Iterator[NDArray[Any]]:
        """Yield the selected columns as C-contiguous floats, with NaN in the gaps."""
        batches = self.batches(self.selected)
        return (rows for _, rows in self._converted(batches, range(len(self.selected))))

    def cells_and_numbers(self) -> Iterator[tuple[RecordBatch, NDArray[Any]]]:
        """Yield each batch of all columns with its part of `numbers`."""
        return self._converted(self.batches(), self.selected)

    def _converted(
        self, batches: Iterator[RecordBatch], places: Sequence[int]
    ) -> Iterator[tuple[RecordBatch, NDArray[Any]]]:
        from csom._data.files import _cells
        from csom._data.files._ahead import mapped_ahead

        def convert(batch: RecordBatch) -> tuple[RecordBatch, NDArray[Any]]:
            return batch, _cells.to_rows(batch.select(places), self.decimal, self.options.na)

        first = 0
        try:
            for batch, rows in mapped_ahead(convert, batches):
                yield batch, rows
                first += len(rows)
        except _cells.NotANumber as error:
            raise TableError(
                f"{self.label}, {self.locate(first + error.row)}, column "
                f"{self.names[error.column]!r}: {error}"
            ) from None

    def __repr__(self) -> str:
        return f"<{self.label}: {self.describe()}; columns {listed(self.names)}>"


@contextmanager
def library_errors(label: str) -> Iterator[None]:
    """Put the file's name on what the libraries raise for a damaged one."""
    import zlib

    from pyarrow import ArrowException

    try:
        yield
    except (TableError, MemoryError):
        raise
    except (ArrowException, EOFError, OSError, ValueError, zlib.error) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise TableError(f"{label} is damaged or cut short: {error}") from error


def listed(names: Iterable[str], most: int = _MOST_LISTED_NAMES) -> str:
    """Join names for a message, with control characters made visible."""
    names = list(names)
    shown = (n if n.isprintable() and len(n) < 60 else f"{n!r:.60}" for n in names[:most])
    return ", ".join(shown) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def is_unnamed(heading: str) -> bool:
    """Whether a heading is blank, or what pandas or Dask made up for an index."""
    return bool(_UNNAMED.fullmatch(heading.strip()))


def _places(names: Iterable[str]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        places.setdefault(name, []).append(place)
    return places


def _numbered(column: int) -> str:
    return f"column_{column + 1}"


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())
