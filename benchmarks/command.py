"""The commands as whole processes, beside pandas scripts: ``python -m benchmarks.command``."""

import argparse
import re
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

CELLS_PER_BLOCK = 2_000_000
TABLES = {"small": (150, 8), "narrow": (2_500_000, 8), "wide": (5000, 5000)}  # rows, features

# Every contestant is a whole process, and ends by printing its peak memory.
PEAK = "from benchmarks.machine import peak_memory; print(peak_memory() or 'nan')"
COMMAND = "import csom.cli; assert csom.cli.main() == 0"
READ = """
import sys, numpy as np, pandas as pd
from benchmarks.calls import plain
data, model, out = sys.argv[1:]
frame = pd.read_csv(data)
X = frame.drop(columns=["id", "group"]).to_numpy()
"""
FIT = f"""{READ}
spread = X.std(axis=0)
X = X / spread
sampled = [(s, max(256, int(3200 / s**2))) for s in np.geomspace(10, 0.6, 22)]
start = X[np.random.default_rng(0).integers(len(X), size=400)]
som = plain.PlainMap(plain.batch(X, start, (20, 20), [*sampled, (0.6, len(X))]), (20, 20))
scored = X[: (1 << 23) // X.shape[1]]
som.errors(scored).mean(), som.topographic_error(scored)
np.savez(model, codebook=som.codebook, spread=spread)
"""
ASSIGN = f"""{READ}
saved = np.load(model)
units, distances = plain.PlainMap(saved["codebook"], (20, 20)).match(X / saved["spread"], 1)
added = pd.DataFrame(np.hstack([units, *np.divmod(units, 20)]), columns=["unit", "row", "col"])
pd.concat([frame, added.assign(distance=distances)], axis=1).to_csv(out, index=False)
"""


def write_table(path: Path, n_rows: int, n_features: int) -> None:
    """Write an id, a word and clustered features."""
    rng, words = np.random.default_rng(0), np.array(["north", "south"])
    centres, size = 3 * rng.normal(size=(20, n_features)), CELLS_PER_BLOCK // n_features
    names = ["id", "group", *(f"x{i}" for i in range(n_features))]
    options = pa.csv.WriteOptions(include_header=False, quoting_style="none")
    with path.open("wb") as file:
        file.write(f"{','.join(names)}\n".encode())
        for first in range(0, n_rows, size):
            groups = rng.integers(20, size=min(size, n_rows - first))
            values = (centres[groups] + rng.normal(size=(len(groups), n_features))).round(5)
            ids = rng.integers(10**9, size=len(groups))
            pa.csv.write_csv(pa.table([ids, words[groups % 2], *values.T], names), file, options)


def run(script: str, *arguments: object) -> tuple[float, float]:
    """Return a process's seconds and peak megabytes: the best of the runs that fit in 2 s."""
    line = [sys.executable, "-c", f"{script}\n{PEAK}", *map(str, arguments)]
    times: list[float] = []
    while sum(times) < 2:
        started = time.perf_counter()
        peak = subprocess.check_output(line).split()[-1]
        times.append(time.perf_counter() - started)
    return min(times), float(peak) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regex for 'TABLE COMMAND WHO', as 'wide fit'")
    pattern = parser.parse_args().only
    table = Table("Whole processes, with a 20x20 map", [machine.describe()])
    with tempfile.TemporaryDirectory() as folder:
        data, model, arrays, out = (Path(folder, n) for n in ("d.csv", "m.csom", "m.npz", "o.csv"))
        contestants = {  # the others need the model that a fit writes
            ("fit", "csom"): (COMMAND, "fit", data, "-o", model, "--shape", "20x20", "-q"),
            ("fit", "pandas"): (FIT, data, arrays, out),
            ("assign", "csom"): (COMMAND, "assign", model, data, "-o", out, "-q"),
            ("assign", "pandas"): (ASSIGN, data, arrays, out),
            ("export", "csom"): (COMMAND, "export", model, "-o", out, "-q"),
            ("info", "csom"): (COMMAND, "info", model, "-q"),
            ("report", "csom"): (COMMAND, "report", model, data, "-o", out, "-q"),
        }
        for name, shape in TABLES.items():
            chosen = [key for key in contestants if re.search(pattern, " ".join([name, *key]))]
            if chosen:
                write_table(data, *shape)
                table.notes.append(f"{name}: {shape}, {data.stat().st_size / 1e6:.3g} MB.")
            for command, who in chosen:
                seconds, megabytes = run(*contestants[command, who])
                table.put(f"{command}, {name}", f"{who}, s", number(seconds))
                table.put(f"{command}, {name}", f"{who}, MB", number(megabytes))
    print(table.markdown())


if __name__ == "__main__":
    main()
