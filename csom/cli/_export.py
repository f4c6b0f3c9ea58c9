"""``csom export``."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

from csom import io
from csom._som import SOM
from csom.cli._columns import for_model
from csom.cli._console import Summary, labelled
from csom.cli._info import describe_map, map_facts
from csom.cli._inputs import open_data, open_model
from csom.cli._outputs import check_output, note_escapes, writing
from csom.cli._rows import Pass
from csom.io._export import TABLE_FORMATS, codebook_table, table_format
from csom.io._tables import TableWriter

_WRITERS: dict[str, Any] = {
    ".cod": io.write_cod,
    ".wts": io.write_wts,
    ".umx": io.write_umx,
    ".csom": lambda path, som: som.save(path),
}


def run(args: Namespace) -> Summary:
    check_output(args)
    suffix = Path(args.output).suffix.lower()
    if (suffix == ".bm") != (args.data is not None):
        raise ValueError("DATA is needed for a .bm file, and for no other format.")
    som, _ = open_model(args)
    if suffix == ".bm":
        table = for_model(open_data(args.data, args), som, args)
        reading = Pass(table, args, som._fitted_map().space.masked)
        io.write_bm(args.output, som, lambda: (rows for _, rows in reading))
    elif suffix in _WRITERS:
        _WRITERS[suffix](args.output, som)
    else:
        _write_table(som, args)
    lines = labelled({"Map": describe_map(som), "Wrote": args.output != "-" and args.output})
    return Summary(map_facts(som) | {"output": args.output}, lines)


def _write_table(som: SOM, args: Namespace) -> None:
    try:
        ending = "csv" if args.output == "-" else table_format(args.output)
    except ValueError:
        endings = [*(f".{name}" for name in TABLE_FORMATS), *_WRITERS, ".bm"]
        raise ValueError(f"{args.output} must end in one of {', '.join(endings)}.") from None
    writer = TableWriter(ending, escapes_formulas=not args.verbatim)
    with writing(args.output) as file:
        writer.write(file, [codebook_table(som)])
    note_escapes(writer.n_escaped)
