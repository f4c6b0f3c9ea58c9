"""What the command prints."""

from __future__ import annotations

import math
import sys
from argparse import Namespace
from typing import Any, NamedTuple, TextIO


class Summary(NamedTuple):
    """A subcommand's result, for ``--json`` and for people."""

    facts: dict[str, Any]
    lines: list[str]


def show(summary: Summary, args: Namespace) -> None:
    """Print the summary, out of the way of any data that goes to standard output."""
    stream = sys.stderr if getattr(args, "output", None) == "-" else sys.stdout
    if args.json:
        import json

        print(json.dumps(_finite(summary.facts), indent=2), file=stream, flush=True)
    elif not args.quiet:
        for line in summary.lines:
            _print(line, stream)


def note(message: str) -> None:
    """Print one line on standard error."""
    _print(f"csom: {' '.join(message.splitlines())}", sys.stderr)


def labelled(facts: dict[str, Any]) -> list[str]:
    """Return a line for each fact that has a value, with the values aligned."""
    return [f"{label:<10} {value}" for label, value in facts.items() if value]


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def _print(line: str, stream: TextIO) -> None:
    # Names come from files: they must neither steer the terminal nor break on its encoding.
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    encoding = stream.encoding or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def _finite(value: Any) -> Any:
    """Return `value` in types that strict JSON has."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
