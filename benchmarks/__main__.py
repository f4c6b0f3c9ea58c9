"""Race csom against other packages and tuned scripts, and print the results as Markdown.

On first use the peers are installed with pip into .venv-peers* at the repository's root. That
needs a C++ compiler, and python3.13 or micromamba on the PATH for chi-som. fastersom brings
PyTorch, which is several GB unless pip is configured to find a CPU build. Fashion-MNIST comes from
Debian's dataset-fashion-mnist, or from the folder that FASHION_MNIST names. Data is cached in
benchmarks/.cache. Whatever cannot be run is listed after the tables.
"""

import argparse
import json
import sys
from collections.abc import Callable, Collection
from dataclasses import asdict
from pathlib import Path

from benchmarks import machine, workloads
from benchmarks.environments import Unavailable, python_with
from benchmarks.runner import Runner, run_python
from benchmarks.suites import batch, footprint, online, quality, search

SUITES = {
    "batch": batch.run,
    "search": search.run,
    "online": online.run,
    "quality": quality.run,
    "footprint": footprint.run,
}


def main() -> None:
    options = parse_arguments()
    try:
        config = run_python(python_with(None), "-c", "import csom; csom.show_config()").strip()
    except Unavailable as error:
        sys.exit(f"Run this with a Python that has csom. Importing it {error}")
    only = [workload for name in options.only for workload in workloads.BY_NAME[name]]
    runner = Runner(options.budget, not options.no_peers, options.all_peers, only, options.rows)
    setup = machine.describe() + (f", at most {options.rows:,} rows" if options.rows else "")
    print(f"## csom benchmarks\n\n{setup}\n\n```\n{config}\n```\n", flush=True)

    tables = []
    for suite in options.suite:
        for table in SUITES[suite](runner):
            if table.rows:
                print(table.markdown(), flush=True)
                tables.append(asdict(table))
    if runner.failures:
        print("### Not run\n", *(f"- {failure}" for failure in runner.failures), sep="\n")
    if options.json:
        report = {"setup": setup, "csom": config, "tables": tables, "not_run": [*runner.failures]}
        # JSON has no NaN; reading the text back turns each into null.
        report = json.loads(json.dumps(report), parse_constant=lambda _: None)
        options.json.write_text(json.dumps(report, indent=1) + "\n")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add(
        "--suite",
        type=names_from(SUITES),
        default=list(SUITES),
        help=f"comma-separated, from: {', '.join(SUITES)} (default: all)",
    )
    add(
        "--only",
        type=names_from(workloads.BY_NAME),
        default=[],
        help="comma-separated workloads to use instead of each timed suite's own, from: "
        + ", ".join(workloads.BY_NAME),
    )
    peers = parser.add_mutually_exclusive_group().add_argument
    peers("--no-peers", action="store_true", help="time csom alone, and install nothing")
    peers("--all-peers", action="store_true", help="run Somoclu and MiniSom's batch beyond T")
    add("--rows", type=int, help="use at most this many rows, for a quick trial")
    add("--budget", type=float, default=0.4, help="seconds of repeats per timing (default: 0.4)")
    add("--json", type=Path, metavar="FILE", help="also write the unrounded results here")
    options = parser.parse_args()
    if options.rows is not None and options.rows < 2:
        parser.error("--rows must be at least 2")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json: there is no folder {options.json.parent}")
    return options


def names_from(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.split(",")
        for name in names:
            if name not in known:
                raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(known)}")
        return names

    return parse


if __name__ == "__main__":
    main()
