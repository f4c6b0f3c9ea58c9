"""The command's arguments and help."""

from __future__ import annotations

import argparse
import csv
import re
from collections.abc import Callable, Sequence
from functools import partial
from textwrap import dedent, indent
from typing import Any, NoReturn

from csom import __version__
from csom.io._export import TABLE_FORMATS

_DATA_HELP = "CSV or TSV (also .gz), Parquet, .npy, .xlsx, .dat or .lrn; - for standard input"
_MODEL_HELP = "a .csom file, or a .cod or .wts codebook"


class _Parser(argparse.ArgumentParser):
    def __init__(self, examples: str, **options: Any) -> None:
        super().__init__(
            epilog="examples:\n" + indent(dedent(examples).strip(), "  "),
            formatter_class=partial(argparse.RawDescriptionHelpFormatter, max_help_position=28),
            allow_abbrev=False,
            **options,
        )

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"csom: error: {message} (see '{self.prog} --help')\n")


def parse(words: Sequence[str]) -> argparse.Namespace:
    """Return the arguments, or exit with help or a complaint."""
    parser = _Parser(
        prog="csom",
        description="Train self-organizing maps on tables, apply them, and look at them.",
        examples="""
            csom fit customers.csv -o map.csom
            csom report map.csom customers.csv -o report.html
            csom assign map.csom new.csv -o assigned.csv
            csom fit --help
        """,
    )
    parser.add_argument("--version", action="version", version=f"csom {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND", prog="csom")
    every = _fit, _assign, _report, _compare, _export, _info, _demo
    named = [define for define in every if words and define.__name__ == f"_{words[0]}"]
    for define in named or every:

        def new(summary: str, examples: str, name: str = define.__name__[1:]) -> _Parser:
            description = f"{summary[0].upper()}{summary[1:]}."
            return commands.add_parser(
                name, help=summary, description=description, examples=examples
            )

        add = define(new).add_argument_group("messages").add_argument
        add("--json", action="store_true", help="print the summary as JSON")
        add("-q", "--quiet", action="store_true", help="print only warnings and errors")
    return parser.parse_args(words)


NewCommand = Callable[[str, str], _Parser]


def _fit(new: NewCommand) -> _Parser:
    parser = new(
        "train a map on the numeric columns of a table",
        """
        csom fit customers.csv -o map.csom
        csom fit sales.parquet -o map.csom --shape 20x30 --topology hexagonal --exclude year
        zcat logs.tsv.gz | csom fit - -o map.csom --columns bytes,seconds --json
        """,
    )
    add = parser.add_argument
    add("data", metavar="DATA", help=_DATA_HELP)
    add("-o", "--output", metavar="MODEL", required=True, help="the .csom file to write")
    add = _training_options(parser)
    add(
        "--topology",
        default="rectangular",
        metavar="NAME",
        help="rectangular (default), hexagonal, toroidal, toroidal-hexagonal, cylindrical, "
        "chain, ring, spherical, or an installed plug-in",
    )
    add("--seed", type=int, default=0, dest="random_state", metavar="N", help="default: 0")
    add("--checkpoint", metavar="FILE", help="state to resume from if killed; deleted at the end")
    _reading_options(parser)
    return parser


def _assign(new: NewCommand) -> _Parser:
    parser = new(
        "copy a table, adding each row's unit, row, col and distance",
        """
        csom assign map.csom new.csv -o assigned.csv
        csom assign map.csom new.csv -o out.parquet --clusters --anomalies --reference normal.csv
        cat new.csv | csom assign map.csom - | head
        """,
    )
    add = _model_and_data(parser)
    add("-o", "--output", metavar="OUT", default="-", help="default: CSV on standard output")
    add("--format", choices=TABLE_FORMATS, help="default: from the ending of OUT")
    add("--prefix", default="", metavar="TEXT", help="put this before the new columns' names")
    add("--verbatim", action="store_true", help="do not escape what spreadsheets run as formulas")
    add("--clusters", action="store_true", help="add the column cluster")
    add("--n-clusters", type=int, metavar="K", help="the same, with exactly K clusters")
    add("--anomalies", action="store_true", help="add the columns anomaly_score and anomaly")
    add("--false-alarm-rate", type=float, metavar="P", help="the same, at this rate (default 0.01)")
    add("--reference", metavar="FILE", help="rows that define clusters and normal (default: DATA)")
    _reading_options(parser)
    return parser


def _report(new: NewCommand) -> _Parser:
    parser = new(
        "describe a map and a table in one self-contained HTML file",
        """
        csom report map.csom customers.csv -o report.html
        csom report map.csom customers.csv -o report.html --n-clusters 5 --top 50
        """,
    )
    add = _model_and_data(parser)
    add("-o", "--output", metavar="HTML", default="report.html", help="default: report.html")
    add("--n-clusters", type=int, metavar="K", help="default: as many as the data sets apart")
    add("--top", type=int, default=15, metavar="N", help="unusual rows to list (default: 15)")
    _reading_options(parser)
    return parser


def _compare(new: NewCommand) -> _Parser:
    parser = new(
        "rank topologies by their error on held-out rows",
        """
        csom compare customers.csv
        csom compare angles.csv --topologies rectangular,toroidal --shape 10x12 --seeds 3
        """,
    )
    parser.add_argument("data", metavar="DATA", help=_DATA_HELP)
    add = _training_options(parser)
    add("--topologies", type=_names, metavar="A,B", help="default: sheets, tube, torus and sphere")
    add("--seeds", type=int, default=5, metavar="N", help="repeats (default: 5)")
    _reading_options(parser)
    return parser


def _export(new: NewCommand) -> _Parser:
    parser = new(
        "write a map in another format",
        """
        csom export map.csom -o codebook.csv            one line per unit; also .parquet
        csom export map.csom -o map.cod                 SOM_PAK; for ESOM, .wts and .umx
        csom export map.csom data.csv -o map.bm         ESOM's best matches of these rows
        csom export old.cod -o map.csom                 bring a map in
        """,
    )
    add = _model_and_data(parser, nargs="?")
    add("-o", "--output", metavar="OUT", default="-", help="default: CSV on standard output")
    add("--verbatim", action="store_true", help="do not escape what spreadsheets run as formulas")
    _reading_options(parser)
    return parser


def _info(new: NewCommand) -> _Parser:
    parser = new("describe a model, or else this installation", "csom info map.csom\ncsom info")
    parser.add_argument("model", metavar="MODEL", nargs="?", help=_MODEL_HELP)
    return parser


def _demo(new: NewCommand) -> _Parser:
    parser = new(
        "watch a map train in a window, or try the commands on a made-up table",
        "csom demo\ncsom demo twist\ncsom demo -o tour",
    )
    add = parser.add_argument
    add("preset", nargs="?", default="colors", choices=("colors", "unfold", "chain", "twist"))
    add("-o", "--output", metavar="FOLDER", help="no window: write a table, map and report here")
    return parser


def _model_and_data(parser: _Parser, **data_options: Any) -> Callable[..., Any]:
    add = parser.add_argument
    add("model", metavar="MODEL", help=_MODEL_HELP)
    add("data", metavar="DATA", help=_DATA_HELP, **data_options)
    add("--missing", choices=("mask", "error"), help="what gaps mean (default: as in training)")
    add("--threads", type=int, dest="n_threads", metavar="N", help="default: all usable cores")
    return add


def _training_options(parser: _Parser) -> Callable[..., Any]:
    add = parser.add_argument_group("training").add_argument
    add("--shape", type=_shape, metavar="ROWSxCOLS", help="default: about 5 * sqrt(rows) units")
    add("--scale", choices=("standard", "range", "robust", "none"), help="default: standard")
    add("--missing", choices=("mask", "error"), default="mask", help="default: mask the gaps")
    add("--metric", choices=("euclidean", "cosine", "manhattan"), help="cosine is not scaled")
    add("--algorithm", choices=("auto", "batch", "online"))
    add("--epochs", type=int, metavar="N", help="full passes over the rows")
    add("--sigma", type=_span, metavar="START:END", help="neighbourhood width, in grid steps")
    add("--learning-rate", type=_span, metavar="START:END", help="online only")
    add("--decay", metavar="NAME", help="exponential (default), linear or inverse")
    add("--neighborhood", metavar="NAME", help="gaussian (default), bubble, triangle, ...")
    add("--init", metavar="NAME", help="pca (default), random or sample")
    add("--n-init", type=int, metavar="N", help="keep the best of N starts")
    add("--threads", type=int, dest="n_threads", metavar="N", help="default: all usable cores")
    return add


def _reading_options(parser: _Parser) -> None:
    add = parser.add_argument_group("reading DATA").add_argument
    repeatable: dict[str, Any] = {"type": _names, "action": "extend", "default": []}
    add("--columns", metavar="A,B", help="use these columns, in this order", **repeatable)
    add("--include", metavar="A,B", help="use these too, whatever they look like", **repeatable)
    add("--exclude", metavar="A,B", help="leave these columns out", **repeatable)
    add("--na", metavar="A,B", help="more ways to spell a gap, such as '?'", **repeatable)
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first line has names")
    add("--skip", type=int, default=0, metavar="N", help="lines to pass over at the top")
    add("--delimiter", type=_delimiter, metavar="CHAR", help="such as ';' or tab")
    add("--decimal", choices=(".", ","), metavar="CHAR", help="the decimal mark, '.' or ','")
    add("--encoding", metavar="NAME", help="such as cp1252 or shift_jis")
    add("--sheet", metavar="NAME", help="of a workbook (default: the first with numbers)")
    add("--progress", action="store_true", help="show progress even without a terminal")


def _shape(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d+)[xX,](\d+)", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a shape like 20x30")
    return int(sides[1]), int(sides[2])


def _span(text: str) -> float | tuple[float | None, float | None]:
    try:
        if ":" not in text:
            return float(text)
        start, end = (float(part) if part else None for part in text.split(":"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like 2, 5:0.5 or :1") from None
    return start, end


def _names(text: str) -> list[str]:
    """Split at commas, except within double quotes."""
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True))]


def _delimiter(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text
