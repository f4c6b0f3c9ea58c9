import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import csom

EXAMPLE = Path(__file__).parents[2] / "examples" / "csom-mobius"

SESSION = """
import sys, warnings
import numpy as np
import csom

assert not {"csom_mobius", "scipy", "importlib.metadata"} & set(sys.modules)
som = csom.SOM((4, 10), "mobius").fit(np.random.default_rng(0).random((100, 3)))
assert [0, 39] in som.topology_.edges.tolist()
csom.topology.check("mobius")
try:
    csom.SOM((4, 10), "broken").fit(np.eye(3))
except csom.topology.TopologyError as error:
    print(error)
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    names = csom.topology.available_topologies()
assert "mobius" in names and "broken" not in names and len(caught) == 2
"""


def add_distribution(site, name, entry_points):
    info = site / f"{name}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[csom.topologies]\n{entry_points}\n")


def test_an_installed_plug_in_works_beside_broken_ones(tmp_path):
    for tool in ("pip", "setuptools"):
        if subprocess.run([sys.executable, "-c", f"import {tool}"], check=False).returncode:
            pytest.skip(f"installing the example needs {tool}")
    source, site = shutil.copytree(EXAMPLE, tmp_path / "source"), tmp_path / "site"
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    install = [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", site, source]
    subprocess.run(install, check=True)
    (site / "explodes.py").write_text("raise RuntimeError('no licence server')")
    add_distribution(site, "faulty", "broken = explodes:distance\nnumber = math:pi")
    add_distribution(site, "garbled", "this is not an entry point")

    path = os.pathsep.join([str(site), str(Path(csom.__file__).parents[1])])
    session = subprocess.run(
        [sys.executable, "-c", SESSION],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    assert session.returncode == 0, session.stderr
    assert "'broken' (explodes:distance) failed to load with RuntimeError" in session.stdout
