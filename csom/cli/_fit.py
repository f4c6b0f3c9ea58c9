"""``csom fit``."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from csom._som import SOM
from csom._training.settings import Settings
from csom.cli._console import Summary, labelled
from csom.cli._info import describe_map, map_facts
from csom.cli._outputs import check_output
from csom.cli._training import read_features, settings
from csom.io._export import TABLE_FORMATS
from csom.io._model import with_names
from csom.topology import automatic_shape, resolve

_OTHER_ENDINGS = (*(f".{name}" for name in TABLE_FORMATS), ".xlsx", ".cod", ".wts")


def run(args: Namespace) -> Summary:
    check_output(args)
    if args.output == "-" or args.output.lower().endswith(_OTHER_ENDINGS):
        raise ValueError(
            "fit writes a model file. Name one, such as -o map.csom; export writes other formats."
        )
    som = SOM(**settings(args))
    # A mistyped option is reported before a large file is read.
    Settings(som)
    resolve(som.topology, som.shape or automatic_shape(som.topology, 16))

    reading, rows, found = read_features(args)
    table = reading.table
    is_whole = len(rows) == reading.n_rows - reading.n_blank_rows
    som.fit(rows if is_whole else table, checkpoint=args.checkpoint)
    if table.has_header or len(table.selected) < len(table.headings):
        with_names(som, table.names)
    quantization, topographic = som.quantization_error(rows), som.topographic_error(rows)
    som.save(args.output)
    if args.checkpoint:  # tomorrow's run, on other data, would refuse it
        Path(args.checkpoint).unlink(missing_ok=True)

    facts = {
        "quantization_error": quantization,
        "topographic_error": topographic,
        "rows_scored": len(rows),
        "output": args.output,
    }
    lines = {
        "Map": describe_map(som),
        "Errors": f"quantization {quantization:.4g}, topographic {topographic:.1%}"
        + ("" if is_whole else f", on a sample of {len(rows):,} rows"),
        "Saved": args.output,
    }
    return Summary(found.facts | map_facts(som) | facts, found.lines + labelled(lines))
