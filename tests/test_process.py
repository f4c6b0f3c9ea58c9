"""csom inside a real program: threads, forks, signals, imports and memory."""

import os
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import csom
from csom import SOM
from tests import oracle

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and sparse files")
every_algorithm = pytest.mark.parametrize("algorithm", ["auto", "batch", "online"])


def run(script, **environment):
    """Return what a script prints in a process of its own."""
    source = "import numpy as np, csom\nrng = np.random.default_rng(0)\n" + textwrap.dedent(script)
    done = subprocess.run(
        [sys.executable, "-c", source],
        cwd=Path(csom.__file__).parents[1],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@every_algorithm
@pytest.mark.parametrize("topology", ["rectangular", "toroidal-hexagonal"])
@pytest.mark.parametrize(("n_rows", "n_features"), [(30_000, 5), (3000, 150)])
def test_any_n_threads_gives_the_same_bytes(n_rows, n_features, topology, algorithm, rng):
    X = rng.normal(size=(n_rows, n_features)).cumsum(axis=1).astype(np.float32)
    som = SOM((16, 20), topology, algorithm=algorithm, epochs=2, scale="standard")
    results = set()
    for n_threads in (1, 2, 3, 8):
        som.set_params(n_threads=n_threads).fit(X)
        parts = som.codebook_, som.labels_, som.history_["error"], np.array(som.score(X))
        results.add(b"".join(part.tobytes() for part in parts))
    assert len(results) == 1


def test_any_omp_num_threads_gives_the_same_bytes():
    script = """
        import hashlib
        X = rng.normal(size=(5000, 120)).cumsum(axis=1)
        for algorithm in ("auto", "batch", "online"):
            som = csom.SOM(algorithm=algorithm, epochs=1).fit(X)
            print(hashlib.sha256(som.codebook_).hexdigest())
    """
    assert len({run(script, OMP_NUM_THREADS=n, OPENBLAS_NUM_THREADS=n) for n in "1238"}) == 1


@posix_only
def test_a_forked_child_can_fit():
    script = """
        import os, signal
        X = rng.random((50_000, 16))
        parent = csom.SOM((20, 20), n_threads=2).fit(X)
        if os.fork() == 0:
            signal.alarm(60)
            child = csom.SOM((20, 20), n_threads=2).fit(X)
            os._exit(int((child.labels_ != parent.predict(X)).any()))
        print(os.wait()[1])
    """
    assert run(script) == "0"


def test_many_threads_share_one_map(rng):
    codebook = SOM((15, 15)).fit(rng.random((1000, 8))).codebook_
    som = SOM.from_codebook(codebook, (15, 15))  # unprepared, so that the threads race to do it
    parts = [rng.random((size, 8)) for size in [5000, 1, 300, 7] * 6]
    with ThreadPoolExecutor(8) as pool:
        for part, units in zip(parts, pool.map(som.predict, parts), strict=True):
            assert_array_equal(units, oracle.nearest(part, codebook))


def test_predict_releases_the_gil(rng):
    som = SOM.from_codebook(rng.random((2500, 64)), (50, 50), n_threads=1)
    X, finished = rng.random((50_000, 64)), []
    worker = threading.Thread(target=lambda: finished.append(som.predict(X)))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # this thread now runs only if the worker lets go by itself
    try:
        worker.start()
        ran_meanwhile = not finished
    finally:
        sys.setswitchinterval(interval)
    worker.join()
    assert ran_meanwhile


@posix_only
@every_algorithm
def test_ctrl_c_stops_a_long_epoch_and_keeps_the_earlier_map(algorithm):
    script = f"""
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X = rng.random((200_000, 64), dtype=np.float32)
        som = csom.SOM((3, 3)).fit(X[:100])
        before = som.codebook_
        som.set_params(shape=(200, 200), algorithm="{algorithm}", epochs=10_000, init="sample")
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            som.fit(X)
        except KeyboardInterrupt:
            print(som.codebook_ is before and (som.predict(X[:100]) == som.labels_).all())
    """
    assert run(script) == "True"


def test_import_is_light_and_leaves_denormals_alone():
    script = """
        import sys
        csom.SOM((20, 20)).fit(rng.random((20_000, 8)))
        csom.SOM((20, 20), algorithm="online", epochs=1).fit(rng.random((2000, 8)))
        print(sorted({"scipy", "sklearn", "tqdm"} & set(sys.modules)), sys.float_info.min / 4 > 0)
    """
    assert run(script) == "[] True"


@linux_only
@pytest.mark.parametrize(
    ("X", "work"),
    [
        ("rng.random((10**6, 3))", "csom.SOM.from_codebook(X[:2500], (50, 50)).score(X)"),
        ("rng.random((2000, 3))", "csom.SOM((200, 200), 'hexagonal').fit(X).u_matrix()"),
        ("rng.integers(9, size=(400_000, 100), dtype='u1')", "csom.SOM((5, 5)).fit(X)"),
        ("rng.random((100, 200_000), dtype='f4').T", "csom.SOM((5, 5), scale='robust').fit(X)"),
    ],
    ids=["rows by units", "units by units", "converted copy", "reordered copy"],
)
def test_no_large_table_is_made(X, work):
    script = f"""
        def peak_megabytes():
            with open("/proc/self/status") as status:
                return int(status.read().split("VmHWM:")[1].split()[0]) // 1024
        X = {X}
        before = peak_megabytes()
        {work}
        print(peak_megabytes() - before)
    """
    assert int(run(script)) < 64


@linux_only
def test_rows_past_two_to_the_31_elements_are_read_right(tmp_path, rng):
    X = np.memmap(tmp_path / "sparse", np.float32, "w+", shape=(2**21 + 1, 1024))
    X[-1] = 1
    som = SOM.from_codebook(np.float32([[0] * 1024, [1] * 1024]), (1, 2))
    # Every 1024th row reaches the far end of the file without paging in all 8 GB.
    assert np.flatnonzero(som.predict(X[::1024])).tolist() == [2048]
    assert SOM((1, 2), algorithm="batch", sigma=0).fit(X[::1024]).codebook_.max() == 1
