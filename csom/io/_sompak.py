"""SOM_PAK's data and codebook files, with the additions of SOM Toolbox."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from csom._data.files import TableError
from csom._som import SOM
from csom.io._lines import (
    Dataset,
    Line,
    as_values,
    as_words,
    check_count,
    read_lines,
    spelt,
    warn_of_losses,
    write_lines,
)
from csom.io._model import with_names

if TYPE_CHECKING:
    from csom._atomic import FilePath
    from csom.topology import TopologySpec

_LATTICES = {"rect": "rectangular", "hexa": "hexagonal"}
_NEIGHBORHOODS = {
    "gaussian": "gaussian",
    "bubble": "bubble",
    "cutgauss": "cut-gaussian",
    "ep": "epanechnikov",
}


def read_dat(path: FilePath, *, encoding: str = "utf-8-sig") -> Dataset:
    """Read a SOM_PAK data file, with its labels and weights. ``fixed=`` is ignored."""
    return _read(path, encoding, gaps=True)[1]


def write_dat(
    path: FilePath,
    X: Any,
    *,
    names: Iterable[str] | None = None,
    labels: Iterable[Any] | None = None,
    weights: Iterable[float] | None = None,
) -> None:
    """Write rows as a SOM_PAK data file. Spaces in names and labels become underscores."""
    values = as_values(X)
    fields: list[Iterable[str]] = [spelt(values, gap="x")]
    if labels is not None:
        fields.append(as_words(labels, len(values), "labels", blank=""))
    if weights is not None:
        fields.append(
            as_words((f"weight={float(w):.17g}" for w in weights), len(values), "weights")
        )
    header = [str(values.shape[1]), *_names_line(names, values.shape[1])]
    write_lines(path, header, map(" ".join, zip(*fields, strict=True)))


def read_cod(
    path: FilePath, topology: TopologySpec | None = None, *, encoding: str = "utf-8-sig"
) -> SOM:
    """Read a SOM_PAK codebook as a fitted map with the same unit numbers.

    Parameters
    ----------
    path : str or path
    topology : optional
        By default the file's flat lattice. The format has no flag for wrapping, so name a torus.
    encoding : str
    """
    header, units = _read(path, encoding, gaps=False)
    words = header.text.lower().split()
    if len(words) not in (4, 5) or words[1] not in _LATTICES:
        raise header.error(
            f"a codebook starts like '4 hexa 12 8 gaussian', not {header.text!r:.60}. "
            "For a data file, use read_dat."
        )
    cols, rows = header.counts(words[2:4], 2, "the map's width and height")
    check_count(path, len(units.values), rows * cols, "units")
    neighborhood = _NEIGHBORHOODS.get(words[-1], "gaussian")
    grid = _LATTICES[words[1]] if topology is None else topology
    som = SOM.from_codebook(units.values, (rows, cols), grid, neighborhood=neighborhood)
    return with_names(som, units.names)


def write_cod(path: FilePath, som: SOM) -> None:
    """Write a map as a SOM_PAK codebook, with a warning if it has more than the format holds."""
    warn_of_losses(som, ".cod", ("rectangular", "hexagonal", "chain"))
    (rows, cols), n_features = som.topology_.shape, som.n_features_in_
    lattice = "hexa" if getattr(som.topology_, "lattice", None) == "hexagonal" else "rect"
    neighborhood = "bubble" if som.neighborhood == "bubble" else "gaussian"
    write_lines(
        path,
        [f"{n_features} {lattice} {cols} {rows} {neighborhood}"],
        _names_line(som._fitted_map().space.names, n_features),
        spelt(som.codebook_),
    )


def _names_line(names: Iterable[str] | None, n_features: int) -> list[str]:
    return [] if names is None else [" ".join(["#n", *as_words(names, n_features, "names")])]


def _read(path: FilePath, encoding: str, gaps: bool) -> tuple[Line, Dataset]:
    content, comments = read_lines(path, encoding)
    if len(content) < 2:
        raise TableError(f"{path} has no rows of data.")
    header, body = next(iter(content)), content.after(1)
    (n_features,) = header.counts(header.text.split()[:1], 1, "the number of features")
    names = None
    for line in comments:
        if line.text.startswith(("#n ", "#n\t")):
            names = tuple(line.text.split()[1:])
            if len(names) != n_features:
                raise line.error(f"expected {n_features} names, but found {len(names)}.")
    if (values := body.at_once(n_features)) is not None:
        return header, Dataset(values, names)
    rows, labels, weights = [], [], {}
    for row, line in enumerate(body):
        words = line.text.split()
        rows.append(line.floats(words[:n_features], n_features, gaps))
        extras = words[n_features:]
        labels.append(" ".join(w for w in extras if not w.startswith(("weight=", "fixed="))))
        for word in extras:
            if word.startswith("weight="):
                (weights[row],) = line.floats([word.removeprefix("weight=")], 1)
    return header, Dataset(
        np.array(rows),
        names,
        labels if any(labels) else None,
        np.array([weights.get(row, 1.0) for row in range(len(rows))]) if weights else None,
    )
