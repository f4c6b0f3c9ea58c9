"""Check an installed csom, using nothing but its required dependencies.

By default it must be a release wheel: OpenMP bundled, and every SIMD target of the platform in it.
"""

import argparse
import os
import platform
import sys
import sysconfig
import tempfile
from importlib import metadata
from pathlib import Path

import numpy as np

import csom
from csom._core import runtime

X86, ARM = ["avx512", "avx2", "portable"], ["neon", "portable"]
TARGETS = {"x86_64": X86, "AMD64": X86, "aarch64": ARM, "arm64": ARM, "ARM64": ARM}
OPENMP_LIBRARIES = ("libgomp", "libomp", "vcomp")


def check_contents(openmp: str) -> None:
    files = metadata.files("csom") or []
    installed = {Path(file.locate()).resolve() for file in files}
    assert Path(runtime.__file__).resolve() in installed, f"not installed: {runtime.__file__}"
    assert runtime.has_openmp() == (openmp != "absent"), f"OpenMP should be {openmp}"
    if openmp == "bundled":
        assert any(file.name.startswith(OPENMP_LIBRARIES) for file in files), "OpenMP not bundled"
    expected = TARGETS.get(platform.machine(), ["portable"])
    assert runtime.compiled_simd_targets() == expected, runtime.compiled_simd_targets()
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        assert not sys._is_gil_enabled(), "an import turned the GIL back on"


def check_round_trip(X: np.ndarray, algorithm: str, topology: str) -> None:
    """Train, save, load and predict, with NumPy as the judge."""
    som, alone = (
        csom.SOM((12, 15), topology, algorithm=algorithm, epochs=2, n_threads=n).fit(X)
        for n in (2, 1)
    )
    assert np.array_equal(som.codebook_, alone.codebook_), "the map depends on the threads"
    with tempfile.TemporaryDirectory() as folder:
        som.save(Path(folder, "map.csom"))
        units = csom.load(Path(folder, "map.csom")).predict(X[:500])
    squares = ((X[:500, None].astype(float) - som.codebook_) ** 2).sum(axis=-1)
    assert np.array_equal(units, squares.argmin(axis=1)), "the units are not the nearest"
    assert squares.min(axis=1).mean() < X.var(axis=0).sum() / 2, "the map learnt nothing"


def check_threads_start(X: np.ndarray) -> None:
    """OpenMP keeps its threads after a job, and Linux lists them."""
    before = len(os.listdir("/proc/self/task"))
    csom.SOM.from_codebook(X[:900], (30, 30), n_threads=4).transform(X)
    assert len(os.listdir("/proc/self/task")) > before, "no thread was started"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--openmp", choices=["bundled", "system", "absent"], default="bundled")
    parser.add_argument("--best", help="the SIMD target that this CPU should be given")
    options = parser.parse_args()

    csom.show_config()
    assert options.best in (None, runtime.simd_target()), f"{options.best} was not chosen"
    X = np.random.default_rng(0).normal(size=(3000, 19)).cumsum(axis=1).astype(np.float32)
    if runtime.has_openmp() and sys.platform == "linux":
        check_threads_start(X)
    for target in runtime.simd_targets():
        runtime.set_simd_target(target)
        check_round_trip(X, "auto", "hexagonal")
        check_round_trip(X, "batch", "spherical")
        check_round_trip(X, "online", "rectangular")
    check_contents(options.openmp)
    print("Trained, saved, loaded and predicted on:", *runtime.simd_targets())


if __name__ == "__main__":
    main()
