"""What the text formats of other SOM tools share: lines of numbers split at white space."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csom._atomic import FilePath, replacing
from csom._data.files import TableError
from csom._data.table import Table
from csom._types import Floats

if TYPE_CHECKING:
    from csom._som import SOM


@dataclass(frozen=True, eq=False)
class Dataset:
    """The content of a ``.dat`` or ``.lrn`` file. What the file does not have is None.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_features)
        NaN where a value is missing.
    names : tuple of str
    labels : list of str
        A row's labels joined by spaces, or its key.
    weights : ndarray of shape (n_rows,)
        For ``fit(sample_weight=...)``.
    """

    values: Floats
    names: tuple[str, ...] | None = None
    labels: list[str] | None = None
    weights: Floats | None = None


class Line(NamedTuple):
    """A line that is not blank, which can say where it is."""

    path: str
    number: int
    text: str

    def error(self, problem: str) -> TableError:
        return TableError(f"{self.path}, line {self.number}: {problem}")

    def counts(self, words: Sequence[str], n: int, meaning: str, least: int = 1) -> list[int]:
        """Return `words` as `n` whole numbers."""
        if len(words) != n or not all(w.isdecimal() and len(w) < 19 for w in words):
            raise self.error(f"expected {meaning}, but found {self.text!r:.60}.")
        if min(map(int, words)) < least:
            raise self.error(f"{meaning} must be at least {least}.")
        return list(map(int, words))

    def floats(self, words: Sequence[str], n: int, gaps: bool = False) -> list[float]:
        """Return `words` as `n` numbers. With `gaps`, x and NaN stand for missing ones."""
        if len(words) != n:
            raise self.error(f"expected {n} values, but found {len(words)}.")
        values = []
        for place, word in enumerate(words, 1):
            try:
                value = math.nan if word == "x" else float(word)
            except ValueError:
                raise self.error(f"value {place}, {word!r:.40}, is not a number.") from None
            if not math.isfinite(value) and not (gaps and math.isnan(value)):
                raise self.error(f"value {place}, {word!r:.40}, is not a finite number.")
            values.append(value)
        return values


class Lines:
    """Some lines of a file, by their numbers. `texts` is every line of it."""

    def __init__(self, path: str, texts: list[str], numbers: list[int]) -> None:
        self._path, self._texts, self._numbers = path, texts, numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[Line]:
        return (Line(self._path, number, self._texts[number - 1]) for number in self._numbers)

    def after(self, count: int) -> Lines:
        return Lines(self._path, self._texts, self._numbers[count:])

    def texts(self) -> list[str]:
        return [self._texts[number - 1] for number in self._numbers]

    def at_once(self, n: int) -> NDArray[Any] | None:
        """Return rows of `n` finite numbers, or None if some line needs a closer look."""
        if not self:
            return None
        try:
            rows: NDArray[Any] = np.loadtxt(self.texts(), comments=None, ndmin=2)
        except ValueError:
            return None
        return rows if rows.shape[1] == n and np.isfinite(rows).all() else None

    def floats(self, n: int) -> Floats:
        """Return lines that must be `n` numbers each."""
        rows = self.at_once(n)
        return (
            np.array([line.floats(line.text.split(), n) for line in self]) if rows is None else rows
        )


def read_lines(path: FilePath, encoding: str) -> tuple[Lines, Lines]:
    """Return the lines with content, and the comments, without the spaces round them."""
    name = os.fspath(path)
    try:
        with open(path, encoding=encoding) as file:
            texts = list(map(str.strip, file.read().split("\n")))
    except UnicodeError as error:
        raise TableError(f"{name} is not {encoding} text ({error}). Pass its encoding.") from None
    content: list[int] = []
    comments: list[int] = []
    for number, text in enumerate(texts, 1):
        if text:
            (comments if text[0] == "#" else content).append(number)
    return Lines(name, texts, content), Lines(name, texts, comments)


def check_count(path: FilePath, found: int, promised: int, what: str) -> None:
    """Refuse a file that does not hold what its header promises."""
    if found != promised:
        raise TableError(f"{path} holds {found:,} {what}, but its header promises {promised:,}.")


def write_lines(path: FilePath, *parts: Iterable[str]) -> None:
    with replacing(path) as file:
        for lines in parts:
            file.writelines(f"{line}\n".encode() for line in lines)


def spelt(rows: NDArray[Any], separator: str = " ", gap: str = "NaN") -> Iterator[str]:
    """Yield each row with the digits that bring back exactly the same float64 values."""
    return (separator.join(map(repr, row.tolist())).replace("nan", gap) for row in rows)


def as_words(texts: Iterable[Any], count: int, name: str, blank: str = "_") -> list[str]:
    """Return names or labels with underscores for spaces, at which the readers split."""
    words = ["_".join(str(text).split()) or blank for text in texts]
    if len(words) != count:
        raise ValueError(f"Expected {count} {name}, but got {len(words)}.")
    return words


def as_values(X: Any) -> NDArray[Any]:
    """Return rows to be written, in which NaN is a gap."""
    values = np.concatenate([rows for _, rows in Table(X).chunks()])
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise ValueError(f"X contains infinity at row {row}, column {column}.")
    return values


def warn_of_losses(som: SOM, suffix: str, kept_grids: Sequence[str]) -> None:
    """Say what a codebook file cannot hold, if the map has any of it."""
    from csom.topology._saved import family_of

    space = som._fitted_map().space
    losses = {
        "scaling and feature weights": space.factors is not None,
        f"{space.metric} metric": space.metric != "euclidean",
        f"topology {som.topology_!r}": family_of(som.topology_) not in kept_grids,
    }
    if lost := [what for what, is_lost in losses.items() if is_lost]:
        warnings.warn(
            f"A {suffix} file cannot hold the map's {', or its '.join(lost)}. "
            "Other tools will see only the prototypes, in the data's own units.",
            stacklevel=3,
        )
