"""Dask input on two worker processes, which listen on loopback only."""

import contextlib
import os

import numpy as np
import pytest
import scipy.sparse

import csom
from csom._data import sampling

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

X = np.random.default_rng(0).normal(size=(6000, 3))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        # Without a dashboard the scheduler still serves HTTP, by default on every interface.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path_factory.mktemp("workers"),
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture(autouse=True)
def too_large_to_hold(monkeypatch):
    monkeypatch.setattr(sampling, "HELD_VALUES", 1)


def batch(topology="hexagonal"):
    return csom.SOM((3, 4), topology, algorithm="batch", epochs=4, init=X[:12], scale="standard")


def test_fit_and_assign_a_frame_on_a_plug_in_topology(client):
    def city_blocks(a, b, shape):
        return np.abs(a - b).sum(axis=-1)

    frame = dd.from_array(X, chunksize=1000, columns=["a", "b", "c"])
    som = batch(city_blocks).fit(frame)
    np.testing.assert_allclose(som.codebook_, batch(city_blocks).fit(X).codebook_)
    np.testing.assert_array_equal(frame.assign(u=som.predict(frame)).compute().u, som.predict(X))


def test_a_loaded_map_answers_lazily(client, tmp_path):
    batch().fit(X).save(tmp_path / "map.csom")
    som, rows = csom.load(tmp_path / "map.csom"), da.from_array(X, chunks=((0, 5000, 1000), 3))
    np.testing.assert_array_equal(som.quantize(rows).compute(), som.quantize(X))


def test_a_map_can_be_sent_in_a_task_of_your_own(client):
    som = batch().fit(X)
    np.testing.assert_array_equal(client.submit(som.predict, X).result(60), som.predict(X))


def test_sparse_blocks_that_crossed_the_network(client):
    rows = da.from_array(scipy.sparse.csr_matrix(X), chunks=(2000, 3), asarray=False)
    np.testing.assert_allclose(batch().fit(rows).codebook_, batch().fit(X).codebook_)


def test_a_worker_killed_in_a_pass_changes_no_byte(client, tmp_path, rng):
    armed, weights, test_pid = tmp_path / "armed", rng.random(len(X)), os.getpid()

    def die_if_armed(block):
        with contextlib.suppress(FileNotFoundError):
            armed.unlink()  # succeeds in one task only
            assert os.getpid() != test_pid
            os.kill(os.getpid(), 9)
        return block

    held = da.from_array(X, chunks=(500, 3)).map_blocks(np.copy).persist()
    rows = held.map_blocks(die_if_armed, meta=X[:0])
    unbroken = batch().fit(rows, sample_weight=weights)
    pids = set(client.run(os.getpid).values())

    som = batch().fit(rows, None, weights, lambda step: step.index == 1 and armed.touch())

    client.wait_for_workers(2, timeout=60)
    assert len(pids & set(client.run(os.getpid).values())) == 1
    assert som.codebook_.tobytes() == unbroken.codebook_.tobytes()
    np.testing.assert_allclose(som.codebook_, batch().fit(X, None, weights).codebook_)
