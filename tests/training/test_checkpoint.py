import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import csom
from csom import SOM
from csom._training import checkpoint, online, sampled
from tests.grids import SHAPE, TOPOLOGIES

X = np.random.default_rng(0).random((600, 4))
SHORT = {
    "auto": {"shape": (4, 5)},
    "batch": {"shape": (4, 5), "algorithm": "batch", "epochs": 10, "init": "random"},
    "online": {"shape": (4, 5), "algorithm": "online", "epochs": 3},
}


class Crash(Exception):
    pass


@pytest.fixture
def path(tmp_path, monkeypatch):
    """A checkpoint that is written after every step, of fits with few steps."""
    monkeypatch.setattr(checkpoint, "WORK_PER_WRITE", 0)
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    monkeypatch.setattr(sampled, "MOST_STEPS", 6)
    monkeypatch.setattr(online, "ROWS_PER_STEP", 256)
    return tmp_path / "fit.checkpoint"


def outcome(som):
    arrays = [som.codebook_, getattr(som, "labels_", np.empty(0)), *som.history_.values()]
    return [(array.dtype, array.tobytes()) for array in arrays]


def crash(step):
    raise Crash


def assert_resumes_at_every_step(params, rows, path, **fit_params):
    expected, taken = [], []
    unbroken = SOM(**params).fit(rows, callback=expected.append, **fit_params)

    def take_one(step):
        taken.append(step)
        crash(step)

    for attempt in range(len(expected)):
        som = SOM(**params, n_threads=1 + attempt % 2)
        with pytest.raises(Crash):
            som.fit(rows, callback=take_one, checkpoint=path, **fit_params)
    resumed = SOM(**params).fit(rows, callback=crash, checkpoint=path, **fit_params)
    assert outcome(resumed) == outcome(unbroken)
    for got, wanted in zip(taken, expected, strict=True):
        assert (got.start, got.index) == (wanted.start, wanted.index)
        assert got.codebook.tobytes() == wanted.codebook.tobytes()


@pytest.mark.parametrize("algorithm", SHORT)
@pytest.mark.parametrize("n_init", [1, 3])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_fit_broken_after_every_step_gives_the_same_bytes(algorithm, n_init, dtype, path):
    assert_resumes_at_every_step(SHORT[algorithm] | {"n_init": n_init}, X.astype(dtype), path)


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_every_topology_resumes(topology, path):
    assert_resumes_at_every_step({"shape": SHAPE, "topology": TOPOLOGIES[topology]}, X, path)


def test_steps_in_a_subspace_resume(path, rng, monkeypatch):
    monkeypatch.setattr(sampled, "SPARE_WORK", 1)
    wide = rng.normal(size=(700, 5)) @ rng.normal(size=(5, 200))
    assert_resumes_at_every_step({"shape": (4, 5), "n_init": 2}, wide, path)


@pytest.mark.parametrize("algorithm", SHORT)
@pytest.mark.parametrize(
    ("params", "rows"),
    [
        ({"missing": "mask", "scale": "standard"}, np.where(X < 0.1, np.nan, X)),
        ({"metric": "cosine"}, sparse.csr_array(np.where(X < 0.6, 0, X))),
        ({"metric": "manhattan", "scale": "robust"}, X + 1e6),
        ({"feature_weights": {"a": 0, "b": 2}}, pd.DataFrame(X, columns=list("abcd"))),
    ],
    ids=["gaps", "sparse cosine", "manhattan", "frame"],
)
def test_every_kind_of_data_resumes(algorithm, params, rows, path):
    weights = np.arange(len(X)) % 3
    assert_resumes_at_every_step(SHORT[algorithm] | params, rows, path, sample_weight=weights)


@pytest.mark.parametrize("algorithm", SHORT)
@pytest.mark.parametrize("source", ["parquet", "chunks"])
def test_fits_out_of_core_resume(algorithm, source, path, monkeypatch):
    monkeypatch.setattr("csom._data.sampling.held_rows", lambda n_features: 100)
    params = SHORT[algorithm] | {"shuffle": algorithm != "online"}
    file = path.with_name("rows.parquet")
    pd.DataFrame(X, columns=list("abcd")).to_parquet(file)
    rows = file if source == "parquet" else lambda: iter(np.array_split(X, 7))
    assert_resumes_at_every_step(params, rows, path)


KILLED = """
import os, signal, sys
import numpy as np
from csom import SOM
from csom._training import checkpoint

checkpoint.WORK_PER_WRITE = 0
def die(step):
    if (step.start, step.index) == (1, 1):
        os.kill(os.getpid(), signal.SIGKILL)
X = np.random.default_rng(0).random((600, 4))
SOM(**{params}).fit(X, callback=die, checkpoint=sys.argv[1])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("algorithm", SHORT)
def test_a_killed_process_is_resumed_by_another(algorithm, tmp_path):
    params, path = SHORT[algorithm] | {"n_init": 2}, tmp_path / "killed"
    command = [sys.executable, "-c", KILLED.format(params=params), path]
    killed = subprocess.run(command, cwd=Path(csom.__file__).parents[1], check=False)
    assert killed.returncode == -signal.SIGKILL
    steps = []
    resumed = SOM(**params).fit(X, callback=steps.append, checkpoint=path)
    assert (steps[0].start, steps[0].index) == (1, 2)
    assert outcome(resumed) == outcome(SOM(**params).fit(X))


def test_stopping_after_five_of_ten_epochs_is_saved_even_if_no_write_is_due(path, monkeypatch):
    monkeypatch.setattr(checkpoint, "WORK_PER_WRITE", 1e12)
    som, steps = SOM(**SHORT["batch"]), []
    som.fit(X, callback=lambda step: step.index == 4, checkpoint=path)
    assert len(som.history_["sigma"]) == 5
    som.fit(X, callback=steps.append, checkpoint=path)
    assert [step.index for step in steps] == [5, 6, 7, 8, 9]
    assert outcome(som) == outcome(SOM(**SHORT["batch"]).fit(X))


def test_writes_are_spaced_but_the_end_is_always_written(path, monkeypatch):
    monkeypatch.setattr(checkpoint, "WORK_PER_WRITE", 1e12)
    som, contents = SOM(**SHORT["batch"]), set()
    som.fit(X, callback=lambda step: contents.add(path.read_bytes()), checkpoint=path)
    assert len(contents) == 1
    som.fit(X, callback=crash, checkpoint=path)


def test_an_unseeded_fit_goes_on_with_the_seed_that_it_drew(path):
    som = SOM(**SHORT["auto"], random_state=None, n_init=2)
    som.fit(X, callback=lambda step: True, checkpoint=path)
    copy = path.with_name("copy")
    copy.write_bytes(path.read_bytes())
    assert outcome(som.fit(X, checkpoint=path)) == outcome(som.fit(X, checkpoint=copy))


@pytest.mark.parametrize(
    "change",
    [
        {"shape": (5, 4)},
        {"topology": "hexagonal"},
        {"topology": lambda a, b, shape: np.abs(a - b).sum(axis=-1)},
        {"algorithm": "auto"},
        {"epochs": 4},
        {"sigma": 1.5},
        {"learning_rate": 0.1},
        {"decay": "linear"},
        {"neighborhood": "bubble"},
        {"init": X[:20]},
        {"metric": "manhattan"},
        {"scale": "range"},
        {"feature_weights": [1, 1, 1, 2]},
        {"missing": "mask"},
        {"shuffle": False},
        {"n_init": 2},
        {"random_state": 1},
    ],
    ids=lambda change: next(iter(change)),
)
def test_other_settings_are_refused_by_name(change, path):
    som = SOM(**SHORT["online"]).fit(X, checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=rf"other settings \({next(iter(change))}: .*delete it"):
        som.set_params(**change).fit(X, checkpoint=path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("setting", "make"),
    [
        ("neighborhood", lambda power: lambda d, sigma: np.exp(-((d / sigma) ** power))),
        ("decay", lambda power: lambda start, end, p: start + (end - start) * p**power),
        ("topology", lambda power: lambda a, b, shape: np.linalg.norm(a - b, power, axis=-1)),
    ],
)
def test_functions_are_told_apart_by_their_answers(setting, make, path):
    SOM((4, 5), **{setting: make(1)}).fit(X, checkpoint=path)
    SOM((4, 5), **{setting: make(1)}).fit(X, checkpoint=path, callback=crash)
    with pytest.raises(ValueError, match=rf"other settings \({setting}"):
        SOM((4, 5), **{setting: make(2)}).fit(X, checkpoint=path)


def nudged():
    rows = X.copy()
    rows[317, 2] = np.nextafter(rows[317, 2], 1)
    return rows


@pytest.mark.parametrize(
    ("rows", "weights"),
    [
        (X[:-1], None),
        (X[:, :3], None),
        (X.astype(np.float32), None),
        (nudged(), None),
        (X[[*range(300), 301, 300, *range(302, 600)]], None),
        (lambda: iter([nudged()]), None),
        (X, np.arange(600)),
    ],
    ids=["rows", "columns", "type", "one bit", "two rows swapped", "chunks", "weights"],
)
def test_other_data_is_refused(rows, weights, path):
    SOM().fit(X, checkpoint=path)
    with pytest.raises(ValueError, match="other data"):
        SOM().fit(rows, sample_weight=weights, checkpoint=path)


def test_the_layout_of_the_rows_and_the_spelling_of_settings_may_change(path):
    SOM((4, 5), sigma=(2, 1)).fit(X, checkpoint=path)
    som = SOM([4, 5], csom.Rectangular(4, 5), sigma=[2.0, 1.0], progress=False)
    som.fit(np.asfortranarray(X), checkpoint=str(path), callback=crash)


def test_files_that_are_no_checkpoint_of_ours_are_left_alone(path, monkeypatch):
    som = SOM((4, 5)).fit(X, checkpoint=path)
    whole = path.read_bytes()
    with pytest.raises(csom.io.ModelFileError, match="not a model"):
        csom.load(path)
    som.save(path)
    monkeypatch.setattr(csom, "__version__", "99")
    for content, message in [
        (path.read_bytes(), "saved model"),
        (b"a,b\n1,2\n", "not a csom"),
        (whole[:-9], "truncated"),
        (whole, "this is 99"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            som.fit(X, checkpoint=path)
        assert path.read_bytes() == content


def test_an_empty_file_is_taken_over(path):
    path.touch()
    SOM((4, 5)).fit(X, checkpoint=path)
    assert path.stat().st_size


def test_a_bad_path_is_reported_before_the_data_is_read(path):
    for bad, error in [(True, TypeError), (path.parent, ValueError), (path / "x", OSError)]:
        with pytest.raises(error, match="checkpoint"):
            SOM().fit(crash, checkpoint=bad)
