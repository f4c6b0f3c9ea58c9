"""The files that subcommands read and write."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from csom import io
from csom._atomic import replacing
from csom._data.files import TableFile
from csom._data.files._base import Options
from csom._som import SOM
from csom.cli._console import counted, note
from csom.io._model import in_space

_READING_OPTIONS = ("header", "skip", "delimiter", "decimal", "encoding", "na", "sheet")
_INPUT_ARGUMENTS = ("model", "data", "reference", "checkpoint")


def open_data(path: str, args: Namespace) -> TableFile:
    """Open a table. A pipe is copied to a temporary file, since it is read more than once."""
    label = "standard input" if path == "-" else path
    options = {name: getattr(args, name) for name in _READING_OPTIONS}
    if read := {".dat": io.read_dat, ".lrn": io.read_lrn}.get(Path(path).suffix.lower()):
        return _as_table(read(path, encoding=args.encoding or "utf-8-sig"), Options(path))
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


def check_output(args: Namespace) -> None:
    """Refuse, before any work is done, an output that cannot be written or would harm an input."""
    if args.output == "-":
        return
    output = Path(os.path.realpath(args.output))
    if output.is_dir():
        raise ValueError(f"The output {args.output} is a folder. Name a file.")
    if not os.path.exists(args.output) and not output.parent.is_dir():
        raise ValueError(f"The folder of {args.output} does not exist.")
    for name in filter(None, (getattr(args, argument, None) for argument in _INPUT_ARGUMENTS)):
        is_inside = name != "-" and output.is_relative_to(os.path.realpath(name))
        if is_inside or (output.is_file() and _is_same_file(name, output)):
            raise ValueError(
                f"The output {args.output} would overwrite or alter the input "
                f"{'on standard input' if name == '-' else name}. Choose another name."
            )


@contextmanager
def writing(path: str) -> Iterator[BinaryIO]:
    """Yield standard output for -, or else a file that appears once it is complete."""
    if path == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with replacing(path) as file:
            yield file


def note_escapes(count: int) -> None:
    if count:
        note(
            f"put ' before {counted(count, 'cell')} that a spreadsheet would run as a formula "
            "(--verbatim does not)"
        )


def _is_same_file(name: str, output: Path) -> bool:
    try:
        return os.path.samestat(os.stat(sys.stdin.fileno() if name == "-" else name), output.stat())
    except OSError:
        return False


def _as_table(dataset: io.Dataset, options: Options) -> TableFile:
    import pyarrow as pa

    from csom._data.files._binary import MemoryTable

    columns = [pa.array(column, from_pandas=True) for column in dataset.values.T]
    names = None if dataset.names is None else list(dataset.names)
    if dataset.labels is not None:
        columns.append(pa.array(dataset.labels))
        names = names and [*names, "key" if options.label.lower().endswith(".lrn") else "label"]
    return MemoryTable(options.label, options, columns, names)
