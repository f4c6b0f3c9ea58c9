import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import csom

COMMAND = [sys.executable, "-m", "csom"]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(csom.__file__).parents[1])}


@pytest.mark.parametrize(
    "name", ["", "fit", "assign", "report", "compare", "export", "info", "demo"]
)
def test_help_has_examples(run, name):
    assert f"examples:\n  csom {name}" in run(f"{name} --help").out


def test_help_loads_no_heavy_library():
    script = (
        "import sys, csom.cli; csom.cli.parse(['fit', 'data.csv', '-o', 'map.csom'])\n"
        "print({'pyarrow', 'matplotlib', 'scipy', 'tqdm', 'pandas'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=ENVIRONMENT).strip() == b"set()"
    )


def test_a_process_of_its_own_does_without_pandas(frame, model):
    frame.assign(seen=np.datetime64("2024-05-01T10:00:00.123456789")).to_parquet("data.parquet")
    script = "import sys, csom.cli; print(csom.cli.main(), 'pandas' in sys.modules); import pandas"
    line = [sys.executable, "-c", script, "report", "map.csom", "data.parquet", "-q"]
    status, has_pandas = subprocess.check_output(line, env=ENVIRONMENT).split()
    assert status == b"0"
    if int(pa.__version__.partition(".")[0]) >= 27:  # some older ones ask for pandas again
        assert has_pandas == b"False"
    assert "10:00:00.123456789" in Path("report.html").read_text("utf-8")


def test_version_and_info(run, model):
    assert run("--version").out == f"csom {csom.__version__}\n"
    assert "hexagonal" in run("info --json").facts["topologies"]
    assert run("info map.csom --json").facts["columns"] == ["width", "mass"]
    assert "4x6 rectangular" in run("info map.csom").out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "required"),
        ("info absent.csom", "absent.csom: No such file"),
        ("assign data.csv map.csom", "data.csv is not a csom model file"),
        ("assign map.csom map.csom", "is not CSV"),
        ("assign map.csom data.csv -o out.xlsx", "must end in"),
        ("export map.csom -o out.doc", ".cod"),
        ("export map.csom -o out.bm", "DATA is needed"),
    ],
)
def test_a_mistake_gets_one_line(run, model, line, cause):
    assert cause in run(line).refusal


def test_a_missing_extra_names_the_install_command(run, frame, monkeypatch):
    monkeypatch.setitem(sys.modules, "chardet", None)
    assert "pip install '.[cli]'" in run("fit data.csv -o map.csom").refusal


def test_export_and_import(run, frame, model):
    assert run("export map.csom").out.startswith("unit,row,col,width,mass\n0,0,0,")
    assert "cannot hold the map's scaling" in run("export map.csom -o map.cod").err
    run("export map.cod -o back.csom")
    np.testing.assert_array_equal(csom.load("back.csom").codebook_, model.codebook_)
    assert "--missing mask" in run("assign map.cod data.csv -o out.csv").refusal
    assert run("assign map.cod data.csv -o out.csv --missing mask").status == 0
    run("export map.csom data.csv -o map.bm")
    units = model.predict(frame[["width", "mass"]])
    np.testing.assert_array_equal(csom.io.read_bm("map.bm").units, units[units >= 0])


def test_pipes_carry_only_data_and_may_close_early(model):
    Path("big.csv").write_text("width,mass\n" + "1.25,2000.5\n" * 200_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": ENVIRONMENT}
    with (
        open("big.csv") as data,
        subprocess.Popen([*COMMAND, "assign", "map.csom", "-"], stdin=data, **pipes) as process,
    ):
        assert process.stdout.readline() == b"width,mass,unit,row,col,distance\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_progress_goes_to_standard_error(run, frame):
    result = run("fit data.csv -o map.csom --progress --json")
    assert result.facts["rows"] == 120
    assert "Reading" in result.err
    assert "Training" in result.err


def test_the_demo_without_a_window(run):
    assert len(run("demo -o tour --json").facts["files"]) == len(os.listdir("tour")) == 4
    assert "already holds" in run("demo -o tour").refusal
    assert "demo -o tour" in run("demo").refusal
