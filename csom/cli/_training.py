"""What ``fit`` and ``compare`` share: from options to settings, and from a file to features."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from csom._data.files import TableError
from csom._data.files._base import listed
from csom._data.table import Rows
from csom._som import SOM
from csom.cli import _columns
from csom.cli._console import Summary, labelled
from csom.cli._inputs import open_data
from csom.cli._rows import Pass


def settings(args: Namespace) -> dict[str, Any]:
    """Return the arguments of `SOM` that the options set."""
    given = {name: getattr(args, name, None) for name in SOM._defaults()}
    scale = args.scale or ("none" if args.metric == "cosine" else "standard")
    given["scale"] = None if scale == "none" else scale
    given["progress"] = args.progress or (False if args.quiet else "auto")
    return {name: value for name, value in given.items() if value is not None}


def read_features(args: Namespace, **limit: int) -> tuple[Pass, Rows, Summary]:
    """Choose the columns and check every cell. Return that pass, its sample, and what it found."""
    table, left_out = _columns.choose(open_data(args.data, args), args)
    reading = Pass(table, args, args.missing == "mask")
    rows = reading.sample(**limit)
    if empty := reading.empty_columns():
        raise TableError(f"{table.label} has no values in {listed(empty)}. Leave that out.")
    lines = {
        "Read": reading.describe(),
        "Used": listed(table.names, 40),
        "Left out": _columns.explained(left_out) or "nothing",
        "Gaps": reading.describe_gaps(),
    }
    return reading, rows, Summary(reading.facts() | {"left_out": left_out}, labelled(lines))
