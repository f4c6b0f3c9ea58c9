"""Model files, tables, and the formats of other tools."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import csom
from benchmarks.calls import Call, plain
from csom import io
from csom._atomic import _sync_folder

# What a table costs depends on its shape and not on its values, so a few of the cases will do.
WIDTHS = (1, 3, 4, 23, 147, 1200, 5000)
TABLE_CELLS = 100_000
TEXT_CELLS = 20_000
READERS = {"csv": pd.read_csv, "parquet": pd.read_parquet}


def durably(path: Path, write: Callable[..., Any], *args: Any, **options: Any) -> Path:
    """Write a file as safely against a crash as csom does."""
    with path.with_name("draft").open("wb") as file:
        write(file, *args, **options)
        file.flush()
        os.fsync(file.fileno())
    os.replace(file.name, path)
    _sync_folder(str(path.parent))
    return path


def save(path: Path, codebook: np.ndarray, shape: tuple[int, int]) -> Path:
    return durably(path, np.savez, codebook=codebook, shape=shape)


def load(path: Path) -> plain.PlainMap:
    with np.load(path) as saved:
        return plain.PlainMap(saved["codebook"], tuple(saved["shape"]))


def write_codebook(path: Path, twin: plain.PlainMap) -> Path:
    places = pd.DataFrame(twin.cells, columns=["row", "col"]).reset_index(names="unit")
    frame = pd.concat([places, pd.DataFrame(twin.codebook).add_prefix("x")], axis=1)
    return durably(path, getattr(frame, f"to_{path.suffix[1:]}"), index=False)


def tables_of(X: Any, folder: Path) -> tuple[np.ndarray, dict[str, Path]]:
    """Return the first rows, and the files that now hold them."""
    rows = np.asarray(X[: TABLE_CELLS // X.shape[1]])
    paths = {kind: folder / f"x.{kind}" for kind in READERS}
    for kind, path in paths.items():
        if not path.exists():
            getattr(pd.DataFrame(rows).add_prefix("x"), f"to_{kind}")(path, index=False)
    return rows, paths


def files(som: csom.SOM, twin: plain.PlainMap, X: Any, folder: Path) -> Iterator[Call]:
    model, archive = folder / "m.csom", folder / "m.npz"
    ours, theirs = partial(som.save, model), partial(save, archive, twin.codebook, twin.shape)
    ours(), theirs()
    yield Call("save", ours, theirs, lambda _: 0)
    yield Call("load", lambda: csom.load(model).codebook_, lambda: load(archive).codebook)
    if X.shape[1] in WIDTHS:
        rows, paths = tables_of(X, folder)
        for kind, path in paths.items():
            yield from table_calls(som, twin, rows, kind, path)
        yield from text_calls(twin, rows[: TEXT_CELLS // X.shape[1]], folder)


def table_calls(
    som: csom.SOM, twin: plain.PlainMap, rows: np.ndarray, kind: str, path: Path
) -> Iterator[Call]:
    read, out = READERS[kind], path.with_stem("codebook")
    start, steps = twin.codebook.astype(float), [(2, len(rows)), (1, len(rows))]
    trainee = csom.SOM(twin.shape, init=start, algorithm="batch", epochs=2, sigma=(2, 1))
    yield Call(
        f"open_table {kind}",
        lambda: np.concatenate(list(io.open_table(path).numbers())),
        lambda: read(path).to_numpy(float),
    )
    yield Call(
        f"predict {kind}",
        partial(som.predict, path),
        lambda: twin.predict(read(path)),
        lambda units: np.linalg.norm(rows - twin.codebook[units], axis=1),
    )
    yield Call(
        f"fit {kind}",
        lambda: trainee.fit(path).codebook_,
        lambda: plain.batch(read(path), start, twin.shape, steps),
        lambda codebook: plain.PlainMap(codebook, twin.shape).errors(rows).mean(),
        0.05,
    )
    small = trimmed(twin)
    yield Call(
        f"write_codebook {kind}",
        partial(io.write_codebook, out, csom.SOM.from_codebook(small.codebook, small.shape)),
        partial(write_codebook, out, small),
        lambda _: read(out),
    )


def trimmed(twin: plain.PlainMap) -> plain.PlainMap:
    """Return the first grid rows of a map, few enough to be spelt out many times."""
    rows, cols = twin.shape
    rows = min(rows, max(1, TEXT_CELLS // twin.codebook[:cols].size))
    return plain.PlainMap(twin.codebook[: rows * cols], (rows, cols))


def text_calls(whole: plain.PlainMap, rows: np.ndarray, folder: Path) -> Iterator[Call]:
    """Each of SOM_PAK's and ESOM's formats is a header above what ``np.savetxt`` writes."""
    twin, (n, d) = trimmed(whole), rows.shape
    som, (down, across) = csom.SOM.from_codebook(twin.codebook, twin.shape), twin.shape

    def keyed(values: np.ndarray, first: int) -> np.ndarray:
        return np.column_stack([np.arange(first, first + n), values])

    def pair(
        name: str, given: tuple, header: str, body: Callable[[], Any], taken: Callable, used: Any
    ) -> Iterator[Call]:
        given_file, out = folder / f"x.{name}", folder / f"out.{name}"
        write, read = getattr(io, f"write_{name}"), getattr(io, f"read_{name}")
        loaded = partial(np.loadtxt, skiprows=header.count("\n") + 1, ndmin=2)
        spelling = "%d" if name == "bm" else "%.17g"
        write(given_file, *given)
        yield Call(
            f"write_{name}",
            partial(write, out, *given),
            lambda: durably(out, np.savetxt, body(), spelling, header=header, comments=""),
            lambda _: loaded(out),
        )
        yield Call(
            f"read_{name}", lambda: taken(read(given_file)), lambda: loaded(given_file)[:, used]
        )

    def values(found: Any) -> np.ndarray:
        return found.codebook_ if isinstance(found, csom.SOM) else found.values

    def cells(found: io.BestMatches) -> np.ndarray:
        return twin.cells[found.units]

    grid, every, unkeyed = f"%{down} {across}", np.s_[:], np.s_[1:]
    lrn = f"% {n}\n% {d + 1}\n% 9{' 1' * d}\n% Key " + " ".join(f"C{c + 1}" for c in range(d))
    cod = f"{d} rect {across} {down} gaussian"
    yield from pair("dat", (rows,), str(d), lambda: rows, values, every)
    yield from pair("lrn", (rows,), lrn, lambda: keyed(rows, 1), values, unkeyed)
    yield from pair("cod", (som,), cod, lambda: twin.codebook, values, every)
    yield from pair("wts", (som,), f"{grid}\n%{d}", lambda: twin.codebook, values, every)
    yield from pair("umx", (som,), grid, lambda: twin.u_matrix().reshape(down, -1), np.array, every)
    matches = lambda: keyed(twin.cells[twin.predict(rows)], 0)  # noqa: E731
    yield from pair("bm", (som, rows), f"{grid}\n%{n}", matches, cells, unkeyed)
