"""``csom compare``."""

from __future__ import annotations

from argparse import Namespace

from csom.cli._console import Summary, labelled
from csom.cli._training import read_features, settings
from csom.metrics import compare

MOST_ROWS = 100_000  # dozens of maps are trained


def run(args: Namespace) -> Summary:
    reading, rows, found = read_features(args, most_rows=MOST_ROWS)
    chosen = {"topologies": args.topologies} if args.topologies else {}
    result = compare(rows, seeds=args.seeds, **chosen, **settings(args))
    is_sample = len(rows) < reading.n_rows - reading.n_blank_rows
    facts = {
        "rows_used": len(rows),
        "best": result.best,
        "table": result.to_dict(),
        "notes": result.notes,
    }
    sample = labelled({"Sample": is_sample and f"{len(rows):,} rows"})
    return Summary(found.facts | facts, [*found.lines, *sample, "", *str(result).splitlines()])
