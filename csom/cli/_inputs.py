"""The tables and models that subcommands read."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from csom import io
from csom._data.files import TableFile
from csom._data.files._base import Options
from csom._som import SOM
from csom.io._model import in_space

_READING_OPTIONS = ("header", "skip", "delimiter", "decimal", "encoding", "na", "sheet")


def open_data(path: str, args: Namespace) -> TableFile:
    """Open a table. A pipe is copied to a temporary file, since it is read more than once."""
    label = "standard input" if path == "-" else path
    options = {name: getattr(args, name) for name in _READING_OPTIONS}
    if read := {".dat": io.read_dat, ".lrn": io.read_lrn}.get(Path(path).suffix.lower()):
        dataset = read(path, encoding=args.encoding or "utf-8-sig")
        return _as_table(dataset, Options(path, na=tuple(args.na)))
    if path == "-" or Path(path).is_fifo():
        source = sys.stdin.buffer if path == "-" else args.cleanup.enter_context(open(path, "rb"))  # noqa: SIM115
        if source.isatty():
            raise ValueError("Nothing is piped to standard input. Name a file instead of -.")
        folder = tempfile.TemporaryDirectory(prefix="csom-", ignore_cleanup_errors=True)
        path = os.path.join(args.cleanup.enter_context(folder), "data")
        with open(path, "wb") as copy:
            shutil.copyfileobj(source, copy)
    return io.open_table(path, label=label, **options)


def open_model(args: Namespace) -> tuple[SOM, Any]:
    """Return the map, and what the file holds: that map, or an analysis object built on it."""
    readers: dict[str, Any] = {".cod": io.read_cod, ".wts": io.read_wts}
    held = readers.get(Path(args.model).suffix.lower(), io.load)(args.model)
    som = held if isinstance(held, SOM) else getattr(held, "som_", None) or held.som
    som.set_params(n_threads=getattr(args, "n_threads", None))
    if missing := getattr(args, "missing", None):
        som.set_params(missing=missing)
        in_space(som, replace(som._fitted_map().space, masked=missing == "mask"))
    return som, held


def _as_table(dataset: io.Dataset, options: Options) -> TableFile:
    import pyarrow as pa

    from csom._data.files._binary import MemoryTable

    columns = [pa.array(column, from_pandas=True) for column in dataset.values.T]
    names = None if dataset.names is None else list(dataset.names)
    if dataset.labels is not None:
        columns.append(pa.array(dataset.labels))
        names = names and [*names, "key" if options.label.lower().endswith(".lrn") else "label"]
    return MemoryTable(options.label, options, columns, names)
