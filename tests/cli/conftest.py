import json
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from csom.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def facts(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def refusal(self):
        """The one line that a failure prints."""
        assert (self.status != 0, self.out, self.err.count("\n")) == (True, "", 1), self
        assert self.err.startswith("csom: error: ")
        assert "unexpected" not in self.err
        return self.err


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        try:
            status = main([*line.split(), *map(str, more)])
        except SystemExit as exit:
            status = exit.code
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def frame(run, rng):
    """Two kinds of rows, saved as data.csv. Row 3 has a gap, and row 5 no values."""
    kinds = np.arange(120) % 2
    frame = pd.DataFrame(
        {
            "code": [f"{n:03}" for n in rng.permutation(120)],
            "kind": np.array(["small", "large"])[kinds],
            "width": (rng.normal(size=120) + 12 * kinds).round(2),
            "mass": (100 * rng.normal(size=120) + 1200 * kinds).round(1),
        }
    )
    frame.loc[[3, 5], "mass"] = frame.loc[5, "width"] = np.nan
    frame.to_csv("data.csv", index=False)
    return frame


@pytest.fixture
def model(run, frame):
    """The map of data.csv, saved as map.csom."""
    import csom

    assert run("fit data.csv -o map.csom --shape 4x6").status == 0
    return csom.load("map.csom")
