"""The subcommands, inside this process. ``benchmarks.command`` times whole processes."""

import contextlib
import io
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import csom
import csom.cli
from benchmarks.calls import Call, files, plain


def run(*words: object) -> str:
    """Return what a command prints."""
    with (
        contextlib.redirect_stdout(io.StringIO()) as printed,
        contextlib.redirect_stderr(io.StringIO()) as notes,
    ):
        if csom.cli.main(list(map(str, words))):
            raise RuntimeError(notes.getvalue())
    return printed.getvalue()


def commands(som: csom.SOM, twin: plain.PlainMap, X: Any, folder: Path) -> Iterator[Call]:
    if X.shape[1] not in files.WIDTHS:
        return
    model, small_model, out = (folder / name for name in ("c.csom", "small.csom", "o.csv"))
    small = files.trimmed(twin)
    som.save(model)
    csom.SOM.from_codebook(small.codebook, small.shape).save(small_model)
    archive = files.save(folder / "c.npz", twin.codebook, twin.shape)
    small_archive = files.save(folder / "small.npz", small.codebook, small.shape)
    rows, paths = files.tables_of(X, folder)
    for kind, path in paths.items():
        yield assign(twin, model, kind, path)
        yield fit(twin.shape, rows, kind, path)
    yield Call(
        "csom info",
        lambda: json.loads(run("info", model, "--json"))["shape"],
        lambda: files.load(archive).shape,
    )
    yield Call(
        "csom export",
        partial(run, "export", small_model, "-o", out, "-q"),
        lambda: files.write_codebook(out, files.load(small_archive)),
        lambda _: pd.read_csv(out),
    )


def assign(twin: plain.PlainMap, model: Path, kind: str, path: Path) -> Call:
    read, out = files.READERS[kind], path.with_stem("assigned")

    def with_pandas() -> None:
        frame = read(path)
        units, distances = (found[:, 0] for found in twin.match(frame, 1))
        added = np.column_stack([units, twin.cells[units]])
        added = pd.DataFrame(added, columns=["unit", "row", "col"]).assign(distance=distances)
        getattr(pd.concat([frame, added], axis=1), f"to_{kind}")(out, index=False)

    ours = partial(run, "assign", model, path, "-o", out, "-q")
    return Call(f"csom assign {kind}", ours, with_pandas, lambda _: read(out)["distance"])


def fit(shape: tuple[int, int], rows: np.ndarray, kind: str, path: Path) -> Call:
    """Both sides standardize, train for two epochs from sampled rows, score and save."""
    options = "--shape {}x{} --algorithm batch --epochs 2 --sigma 2:1 --init sample".format(*shape)

    def ours() -> float:
        printed = run("fit", path, "-o", path.with_name("f.csom"), "--json", *options.split())
        return json.loads(printed)["quantization_error"]

    def with_pandas() -> float:
        X = files.READERS[kind](path).select_dtypes("number").to_numpy(float)
        X = X / X.std(axis=0)
        start = X[np.random.default_rng(0).integers(len(X), size=shape[0] * shape[1])]
        twin = plain.PlainMap(plain.batch(X, start, shape, [(2, len(X)), (1, len(X))]), shape)
        files.save(path.with_name("f.npz"), twin.codebook, shape)
        twin.topographic_error(X)
        return twin.errors(X).mean()

    # The starts differ, so the errors are compared with the spread of the scaled rows.
    return Call(f"csom fit {kind}", ours, with_pandas, lambda qe: qe + rows.shape[1] ** 0.5, 0.15)
