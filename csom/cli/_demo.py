"""``csom demo``."""

from __future__ import annotations

import shlex
import warnings
from argparse import Namespace
from pathlib import Path

import numpy as np

from csom._atomic import replacing
from csom.cli import run_command
from csom.cli._console import Summary
from csom.cli._parser import parse

# Typical visits a year, basket, share bought on discount, and distance to the shop.
_SHOPPERS = {
    "daily": (210, 12, 0.10, 0.6),
    "weekly": (50, 95, 0.15, 6.0),
    "bargain": (70, 35, 0.55, 3.0),
    "occasional": (8, 45, 0.05, 18.0),
}


def run(args: Namespace) -> Summary:
    if args.output is not None:
        return _tour(Path(args.output), args)
    from csom.plot import demo

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", ".*has no window")
            demo(args.preset)
    except UserWarning:
        raise ValueError(
            "There is no window to show the demo in: that takes a screen, and Tk or Qt. "
            "'csom demo -o tour' writes a table, a map and a report instead."
        ) from None
    return Summary({}, [])


def _tour(folder: Path, args: Namespace) -> Summary:
    names = ("shoppers.csv", "shoppers.csom", "assigned.csv", "report.html")
    data, model, assigned, report = paths = [str(folder / name) for name in names]
    if any(map(Path.exists, map(Path, paths))):
        raise ValueError(f"{folder} already holds files of the demo's names. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    _write_shoppers(data)
    lines = []
    for words in (
        ["fit", data, "-o", model, "--topology", "hexagonal"],
        ["assign", model, data, "-o", assigned, "--clusters"],
        ["report", model, data, "-o", report],
    ):
        step = parse(words)
        step.cleanup = args.cleanup
        lines += [f"$ csom {shlex.join(words)}", *run_command(step).lines, ""]
    return Summary({"files": paths}, [*lines, f"Open {report} in a browser."])


def _write_shoppers(path: str) -> None:
    rng = np.random.default_rng(0)
    lines = ["shopper_id,kind,visits,basket,discount_share,distance_km"]
    for number, kind in enumerate(rng.choice(list(_SHOPPERS), 1200), 1):
        values = [f"{value:.3g}" for value in _SHOPPERS[kind] * rng.lognormal(0, 0.15, 4)]
        if number % 100 == 0:
            values[-1] = "NA"
        lines.append(",".join([f"{number:04}", kind, *values]))
    with replacing(path) as file:
        file.write("\n".join([*lines, ""]).encode())
