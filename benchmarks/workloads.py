"""The problems to race on, and the cached arrays that every contestant reads."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks import CACHE, datasets
from benchmarks.contestants import Task, scripts


@dataclass(frozen=True)
class Workload:
    name: str
    source: Callable[[np.random.Generator, int, int], np.ndarray]
    rows: int
    features: int
    shape: tuple[int, int]

    @property
    def units(self) -> int:
        return self.shape[0] * self.shape[1]

    def data(self) -> np.ndarray:
        return np.load(self.data_file())

    def data_file(self) -> Path:
        rng = np.random.default_rng(0)
        return self._cached("data", lambda: self.source(rng, self.rows, self.features))

    def start_file(self) -> Path:
        """The codebook from which every contestant that accepts one starts."""
        return self._cached("start", lambda: _principal_plane(self.data(), self.shape))

    def trained_file(self) -> Path:
        """The codebook to search; the NumPy script trains it, so that csom cannot flatter it."""

        def train() -> np.ndarray:
            task = Task(self.shape, np.load(self.start_file()))
            return scripts.numpy_batch(task, block_bytes=2**20)(self.data())

        return self._cached("trained", train)

    def _cached(self, kind: str, make: Callable[[], np.ndarray]) -> Path:
        sizes = "-".join(map(str, (self.rows, self.features, *self.shape)))
        path = CACHE / f"{self.source.__name__}-{sizes}-{kind}.npy"
        if not path.exists():
            CACHE.mkdir(exist_ok=True)
            unfinished = path.with_suffix(".part.npy")
            np.save(unfinished, np.ascontiguousarray(make(), dtype=np.float32))
            unfinished.replace(path)
        return path


def _principal_plane(X: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Lay the grid over the two main components, the first along its longer side."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(X[:20_000], rowvar=False)))
    components = (axes * np.sqrt(np.abs(variances))).T[::-1]
    # With one feature, a shorter copy of the only axis keeps the prototypes distinct.
    first, second = components[:2] if len(components) > 1 else (components[0], components[0] / 100)
    down, across = (first, second) if shape[0] >= shape[1] else (second, first)
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in shape), indexing="ij")
    return X.mean(axis=0, dtype=np.float64) + np.outer(y, down) + np.outer(x, across)


MIXTURES = [
    Workload("A", datasets.mixture, 200_000, 3, (32, 32)),
    Workload("B", datasets.mixture, 200_000, 32, (20, 20)),
    Workload("C", datasets.mixture, 100_000, 128, (50, 50)),
    Workload("D", datasets.mixture, 20_000, 784, (30, 30)),
    Workload("E", datasets.mixture, 50_000, 16, (100, 100)),
]
TINY = Workload("T", datasets.mixture, 150, 4, (8, 8))
LARGE = Workload("large", datasets.mixture, 1_000_000, 16, (200, 200))
REAL = [
    Workload("fashion", datasets.fashion_mnist, 60_000, 784, (30, 30)),
    Workload("pixels", datasets.photo_pixels, 250_000, 3, (32, 32)),
    Workload("patches", datasets.photo_patches, 100_000, 108, (50, 50)),
]
NOISE = [replace(w, name=f"noise-{w.name}", source=datasets.gaussian) for w in MIXTURES[1:]]
UNTUNED = [
    Workload("scalar", datasets.mixture, 100_000, 1, (3, 67)),
    Workload("odd", datasets.mixture, 77_777, 11, (17, 43)),
    Workload("uniform", datasets.uniform, 60_000, 7, (37, 23)),
    Workload("blobs", datasets.blobs, 40_000, 75, (29, 31)),
    Workload("wide", datasets.mixture, 5_000, 2_000, (13, 19)),
]
SMALL_MAPS = [
    Workload("long", datasets.mixture, 300_000, 8, (5, 5)),
    Workload("plane", datasets.mixture, 500_000, 2, (10, 10)),
    Workload("middling", datasets.mixture, 100_000, 64, (10, 10)),
    Workload("modest", datasets.mixture, 10_000, 16, (12, 12)),
    Workload("short", datasets.mixture, 2_000, 64, (15, 15)),
    Workload("shapeless", datasets.gaussian, 20_000, 20, (20, 20)),
    Workload("round", datasets.blobs, 20_000, 300, (8, 8)),
    Workload("flat", datasets.mixture, 300, 5_000, (7, 11)),
]

BY_NAME = {w.name: [w] for w in [*MIXTURES, TINY, *REAL, *NOISE, *UNTUNED, *SMALL_MAPS, LARGE]} | {
    "mixtures": MIXTURES,
    "real": REAL,
    "noise": NOISE,
    "untuned": UNTUNED,
    "small-maps": SMALL_MAPS,
}
