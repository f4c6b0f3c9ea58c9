import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
PHRASES = {
    "explore_table.py": "named correctly",
    "monitor_process.py": "features  temperature +",
    "quantize_photo.py": "256 colours",
}


@pytest.mark.parametrize("name", PHRASES)
def test_the_example_runs(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [name])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    assert PHRASES[name] in capsys.readouterr().out
