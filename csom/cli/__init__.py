"""The ``csom`` command. A subcommand's code loads only when it runs, so that help is instant."""

from __future__ import annotations

import os
import signal
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from importlib import import_module

from csom._extras import needs_extra
from csom.cli._console import Summary, note, show
from csom.cli._parser import parse


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    args = parse(sys.argv[1:] if argv is None else argv)
    if getattr(args, "output", None) == "/dev/stdout":
        args.output = "-"
    try:
        with ExitStack() as args.cleanup, warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: note(f"warning: {message}")
            # A scheduler's SIGTERM then unwinds like Ctrl-C, which removes unfinished files.
            earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            args.cleanup.callback(signal.signal, signal.SIGTERM, earlier)
            if argv is None and args.command != "info":
                _start_arrow_without_pandas()
            show(run_command(args), args)
    except KeyboardInterrupt:
        note("interrupted")
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if os.environ.get("CSOM_DEBUG"):
            raise
        note(f"error: {_cause(error)}")
        return 1
    return 0


def run_command(args: Namespace) -> Summary:
    """Run the subcommand that the parsed arguments name."""
    with needs_extra("cli", f"The {args.command} command"):
        module = import_module(f"csom.cli._{args.command}")
    return module.run(args)


class _NoPandas:
    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def _start_arrow_without_pandas() -> None:
    """Spare a process of our own a third of its start-up.

    The first array that Arrow makes imports pandas, if it can, only to recognize pandas' types.
    It does not try again, while a plug-in still may.
    """
    sys.meta_path.insert(0, _NoPandas)
    with suppress(ImportError):  # the subcommand says what to install
        import_module("pyarrow").array([0])
    sys.meta_path.remove(_NoPandas)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, ValueError | OSError | ImportError | MemoryError):
        return str(error) or "out of memory"
    return f"unexpected {type(error).__name__}: {error} (CSOM_DEBUG=1 shows where)"
