"""Which columns of a table are features."""

from __future__ import annotations

import re
from argparse import Namespace

from csom._data.files import TableError, TableFile
from csom._data.files._base import listed
from csom._som import SOM
from csom.cli._console import note
from csom.cli._survey import DAY_NUMBERS, survey


def choose(table: TableFile, args: Namespace) -> tuple[TableFile, dict[str, str]]:
    """Return the table with its features selected, and why each other column is left out."""
    everything = range(len(table.headings))
    reasons = dict.fromkeys(table.find(args.exclude), "excluded")
    if args.columns:
        chosen = [c for c in table.find(args.columns + args.include) if c not in reasons]
        reasons = {c: reasons.get(c, "not chosen") for c in set(everything).difference(chosen)}
    else:
        settled = {*reasons, *table.find(args.include)}
        reasons |= survey(table, [column for column in everything if column not in settled])
        chosen = [column for column in everything if column not in reasons]
    left_out = {table.name(column): reasons[column] for column in sorted(reasons)}
    if days := [name for name, reason in left_out.items() if reason == DAY_NUMBERS]:
        raise TableError(
            f"{table.label}: the values of {listed(map(repr, days))} could be quantities, or dates "
            "from 2000 to 2039 that a spreadsheet saved as day numbers. Say which with --include "
            "or --exclude."
        )
    if not chosen:
        raise TableError(
            f"{table.label} has no numeric columns to use: {explained(left_out)}. It was read as "
            f"{table.describe()}. Name the separator, as in --delimiter ' ', or use --columns."
        )
    return table.select(map(table.name, chosen)), left_out


def for_model(table: TableFile, som: SOM, args: Namespace) -> TableFile:
    """Return the table with the map's features selected: by name if possible, else by position."""
    names = som._fitted_map().space.names
    # A map that was fitted on some columns of a file without a header knows their places.
    are_places = all(re.fullmatch(r"column_\d+", name) for name in names or ())
    if names and not args.columns and (table.has_header or are_places):
        return table.select(names)
    if args.columns or args.include or args.exclude or len(table.selected) != som.n_features_in_:
        table, _ = choose(table, args)
    if len(table.selected) != som.n_features_in_:
        raise TableError(
            f"The map has {som.n_features_in_} features, and {table.label} has "
            f"{len(table.selected)}: {listed(table.names)}. Name them in order with --columns."
        )
    if not args.columns and (names is not None or table.has_header):
        note(f"matched by position: {listed(table.names)} as {listed(names or ['the features'])}")
    return table


def explained(left_out: dict[str, str]) -> str:
    """List columns by the reason for which they are left out."""
    return "; ".join(
        f"{listed(name for name in left_out if left_out[name] == reason)} ({reason})"
        for reason in dict.fromkeys(left_out.values())
    )
