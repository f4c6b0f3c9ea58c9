"""The files that subcommands write."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from csom._atomic import replacing
from csom.cli._console import counted, note

_INPUT_ARGUMENTS = ("model", "data", "reference", "checkpoint")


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
