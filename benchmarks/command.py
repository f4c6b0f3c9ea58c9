"""The figures of docs/cli.md: ``python -m benchmarks.command``. It writes 5 GB to scratch."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks import machine
from benchmarks.tables import Table, number

ROWS_PER_BLOCK = 200_000
N_FEATURES = 8

# Every contestant is a whole process, and ends by printing its peak memory.
PEAK = "from benchmarks.machine import peak_memory; print(peak_memory() or 'nan')"
COMMAND = "import sys, csom.cli; assert csom.cli.main(sys.argv[1:]) == 0"
COPY = """
import os, sys, pyarrow as pa, pyarrow.csv as csv
source, target, *as_text = sys.argv[1:]
types = csv.ConvertOptions(column_types=dict.fromkeys(as_text, pa.string()))
with csv.open_csv(source, convert_options=types) as reader, open(target, "wb") as file:
    with csv.CSVWriter(file, reader.schema) as writer:
        for batch in reader:
            writer.write_batch(batch)
    file.flush()
    os.fsync(file.fileno())
"""


def write_table(path: Path, n_bytes: float) -> list[str]:
    """Write an id, a word and clustered features until the file is large enough."""
    rng = np.random.default_rng(0)
    centres = 3 * rng.normal(size=(20, N_FEATURES))
    names = ["id", "group", *(f"x{i}" for i in range(N_FEATURES))]
    with path.open("wb") as file:
        file.write(f"{','.join(names)}\n".encode())
        while file.tell() < n_bytes:
            groups = rng.integers(20, size=ROWS_PER_BLOCK)
            values = (centres[groups] + rng.normal(size=(ROWS_PER_BLOCK, N_FEATURES))).round(5)
            ids, words = rng.integers(10**9, size=len(groups)), np.array(["north", "south"])
            block = pa.table([ids, words[groups % 2], *values.T], names)
            pa.csv.write_csv(
                block, file, pa.csv.WriteOptions(include_header=False, quoting_style="none")
            )
    return names


def run(script: str, *arguments: object) -> tuple[float, float]:
    """Return a process's seconds and peak megabytes."""
    started = time.perf_counter()
    line = [sys.executable, "-c", f"{script}\n{PEAK}", *map(str, arguments)]
    peak = subprocess.check_output(line).split()[-1]
    return time.perf_counter() - started, float(peak) / 1e6


def help_seconds() -> float:
    times = []
    for _ in range(11):
        started = time.perf_counter()
        subprocess.check_output([sys.executable, "-m", "csom", "--help"])
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2.0)
    size = parser.parse_args().gigabytes
    table = Table(f"A CSV of {size:g} GB", [machine.describe()])
    with tempfile.TemporaryDirectory() as folder:
        small, data, model, out = (Path(folder, n) for n in ("s.csv", "d.csv", "m.csom", "o.csv"))
        write_table(small, 1e6)
        names = write_table(data, size * 1e9)
        run(COMMAND, "fit", small, "-o", model, "--shape", "20x20", "-q")
        contestants = {
            "csom assign, 20x20": (COMMAND, "assign", model, data, "-o", out, "-q"),
            "pyarrow reads and writes it": (COPY, data, out),
            "the same, every cell as text": (COPY, data, out, *names),
        }
        for name, contestant in contestants.items():
            seconds, megabytes = run(*contestant)
            out.unlink()
            table.put(name, "seconds", number(seconds))
            table.put(name, "peak MB", number(megabytes))
    table.notes.append(f"`csom --help`: {help_seconds():.3f} s, the median of 11 runs.")
    print(table.markdown())


if __name__ == "__main__":
    main()
