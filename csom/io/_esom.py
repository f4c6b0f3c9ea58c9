"""The files of the Databionic ESOM Tools, as Somoclu reads and writes them."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csom._data.files import TableError
from csom._som import SOM
from csom._types import Floats
from csom.io._lines import (
    Dataset,
    Line,
    Lines,
    as_values,
    as_words,
    check_count,
    read_lines,
    spelt,
    warn_of_losses,
    write_lines,
)

if TYPE_CHECKING:
    from csom._atomic import FilePath
    from csom.topology import TopologySpec

_KEY, _DATA = 9, 1

_EXACT_IN_FLOAT = 2**53 - 1


class BestMatches(NamedTuple):
    """A ``.bm`` file: each line's unit (``row * cols + col``) and key, and the map's shape."""

    units: NDArray[np.intp]
    keys: NDArray[np.intp]
    shape: tuple[int, int]


def read_lrn(path: FilePath, *, encoding: str = "utf-8-sig") -> Dataset:
    """Read an ESOM data file. Its keys become `labels`; only columns of type 1 are values."""
    header, body = _read(path, encoding, 3)
    (n_rows,) = header[0].counts(header[0].text.split(), 1, "the number of rows")
    check_count(path, len(body), n_rows, "rows")
    # Real files miscount their columns, so the types say how many there are.
    words = header[2].text.split()
    types = header[2].counts(words, len(words) or 1, "the columns' types", least=0)
    data = [column for column, kind in enumerate(types) if kind == _DATA]
    if not data:
        raise header[2].error("no column has type 1, which marks data.")
    key = types.index(_KEY) if _KEY in types else None
    if (rows := body.at_once(len(types))) is not None:
        rows = rows.take(data, axis=1)
        keys = None if key is None else [text.split(None, key + 1)[key] for text in body.texts()]
    else:
        lines = [(line, _cells(line, len(types))) for line in body]
        rows = np.array([line.floats([c[i] for i in data], len(data), True) for line, c in lines])
        keys = None if key is None else [cells[key] for _, cells in lines]
    names = _cells(header[3], len(types)) if len(header) > 3 else None
    return Dataset(rows, tuple(names[c] for c in data) if names else None, keys)


def write_lrn(path: FilePath, X: Any, *, names: Iterable[str] | None = None) -> None:
    """Write rows as an ESOM data file, with keys from 1."""
    values = as_values(X)
    n_rows, n_features = values.shape
    names = (f"C{column + 1}" for column in range(n_features)) if names is None else names
    header = [
        f"% {n_rows}",
        f"% {n_features + 1}",
        f"% {_KEY}" + f"\t{_DATA}" * n_features,
        "\t".join(["% Key", *as_words(names, n_features, "names")]),
    ]
    write_lines(path, header, (f"{key}\t{row}" for key, row in enumerate(spelt(values, "\t"), 1)))


def read_wts(
    path: FilePath, topology: TopologySpec = "rectangular", *, encoding: str = "utf-8-sig"
) -> SOM:
    """Read an ESOM codebook as a fitted map. The file does not say which `topology` it had."""
    header, body = _read(path, encoding, 2)
    rows, cols = _shape(header[0])
    (n_features,) = header[1].counts(header[1].text.split(), 1, "the number of features")
    check_count(path, len(body), rows * cols, "units")
    return SOM.from_codebook(body.floats(n_features), (rows, cols), topology)


def write_wts(path: FilePath, som: SOM) -> None:
    """Write a map as an ESOM codebook, with a warning if it has more than the format holds."""
    warn_of_losses(som, ".wts", ("rectangular", "chain"))
    write_lines(path, [_shape_line(som), f"%{som.n_features_in_}"], spelt(som.codebook_))


def read_bm(path: FilePath, *, encoding: str = "utf-8-sig") -> BestMatches:
    """Read an ESOM file of best matches."""
    header, body = _read(path, encoding, 2)
    rows, cols = _shape(header[0])
    (n_lines,) = header[1].counts(header[1].text.split(), 1, "the number of rows", least=0)
    check_count(path, len(body), n_lines, "rows")
    found = body.at_once(3)  # as floats: asked for integers, older NumPy cuts fractions off
    if found is None or (found != found.clip(0, _EXACT_IN_FLOAT).round()).any():
        meaning = "a key, row and column"
        found = np.array([line.counts(line.text.split(), 3, meaning, 0) for line in body], np.intp)
    keys, row, col = found.astype(np.intp).reshape(-1, 3).T
    if (is_outside := (row >= rows) | (col >= cols)).any():
        place = int(is_outside.argmax())
        raise next(iter(body.after(place))).error(
            f"cell ({row[place]}, {col[place]}) is outside the map of {rows} by {cols}."
        )
    return BestMatches(row * cols + col, keys, (rows, cols))


def write_bm(path: FilePath, som: SOM, X: Any) -> None:
    """Write each row's best match, keyed by its number from 0. Rows with no unit are left out."""
    units = np.asarray(som.predict(X))
    keys = np.flatnonzero(units >= 0)
    lines = np.column_stack([keys, *np.divmod(units[keys], som.topology_.shape[1])])
    write_lines(path, [_shape_line(som), f"%{len(keys)}"], spelt(lines))


def read_umx(path: FilePath, *, encoding: str = "utf-8-sig") -> Floats:
    """Read an ESOM U-matrix as ``(rows, cols)`` heights."""
    header, body = _read(path, encoding, 1)
    rows, cols = _shape(header[0])
    check_count(path, len(body), rows, "rows")
    return body.floats(cols)


def write_umx(path: FilePath, som: SOM) -> None:
    """Write the map's U-matrix."""
    write_lines(path, [_shape_line(som)], spelt(som.topology_.reshape(som.u_matrix())))


def _read(path: FilePath, encoding: str, n_header_lines: int) -> tuple[list[Line], Lines]:
    """Return the leading lines that start with %, without that sign, and the others."""
    lines, _ = read_lines(path, encoding)
    marked = takewhile(lambda line: line.text[0] == "%", lines)
    header = [line._replace(text=line.text[1:].strip()) for line in marked]
    if len(header) < n_header_lines:
        raise TableError(f"{path} must start with {n_header_lines} line(s) that begin with %.")
    return header, lines.after(len(header))


def _cells(line: Line, n_columns: int) -> list[str]:
    """Split at tabs if that fits, so that a name may have spaces in it."""
    for cells in (line.text.split("\t"), line.text.split()):
        if len(cells) == n_columns:
            return [cell.strip() for cell in cells]
    raise line.error(f"expected {n_columns} columns, but found {len(cells)}.")


def _shape(line: Line) -> tuple[int, int]:
    rows, cols = line.counts(line.text.split(), 2, "the map's rows and columns")
    if rows * cols > np.iinfo(np.intp).max:
        raise line.error(f"no map has {rows} by {cols} units.")
    return rows, cols


def _shape_line(som: SOM) -> str:
    return "%{} {}".format(*som.topology_.shape)
