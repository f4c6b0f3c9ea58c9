"""Files and commands."""

import contextlib
import io
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import csom
import csom.cli
from benchmarks.calls import Call, plain
from csom._atomic import _sync_folder


def files(som: csom.SOM, twin: plain.PlainMap, X: Any, folder: Path) -> Iterator[Call]:
    model, archive, table, out = (folder / name for name in ("m.csom", "m.npz", "x.csv", "o.csv"))

    def save() -> None:
        """As safe against a crash as csom's, but without a checksum."""
        with (folder / "draft").open("wb") as file:
            np.savez(file, codebook=twin.codebook, shape=twin.shape)
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, archive)
        _sync_folder(str(folder))

    def load() -> np.ndarray:
        with np.load(archive) as saved:
            return plain.PlainMap(saved["codebook"], tuple(saved["shape"])).codebook

    def assign() -> Path:
        with contextlib.redirect_stderr(io.StringIO()) as notes:
            if csom.cli.main(["assign", str(model), str(table), "-o", str(out), "-q"]):
                raise RuntimeError(notes.getvalue())
        return out

    def assign_with_pandas() -> Path:
        frame = pd.read_csv(table)
        units, distances = (found[:, 0] for found in twin.match(frame, 1))
        added = np.column_stack([units, twin.cells[units]])
        added = pd.DataFrame(added, columns=["unit", "row", "col"]).assign(distance=distances)
        pd.concat([frame, added], axis=1).to_csv(out, index=False)
        return out

    som.save(model)
    save()
    rows = np.asarray(X[: 100_000 // X.shape[1]])
    pd.DataFrame(rows).add_prefix("x").to_csv(table, index=False)
    yield Call("save", partial(som.save, model), save, lambda _: 0)
    yield Call("load", lambda: csom.load(model).codebook_, load)
    yield Call("csom assign", assign, assign_with_pandas, lambda p: pd.read_csv(p)["distance"])
