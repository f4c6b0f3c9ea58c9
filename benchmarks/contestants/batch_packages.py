"""Other packages' batch training, all from the same codebook and on the same sigma schedule.

fastersom, XPySom and Somoclu reach their final sigma one epoch after the last, so they are given
the value that the common schedule would have there.
"""

import sys
from collections.abc import Callable

import numpy as np

from benchmarks.contestants import EPOCHS, Contestant, Run, Task, choices


def fastersom(task: Task, batch_size: int) -> Run:
    from fastersom import SOM

    schedule = EPOCHS, task.sigma_at(0), task.sigma_at(EPOCHS)
    som = SOM(*task.shape, *schedule, init=task.codebook, batch_size=batch_size, device="cpu")
    return lambda X: som.fit(X).weights_


def python_som(task: Task, use_numba: bool) -> Run:
    from python_som import SOM, _accelerate

    # It uses numba whenever it can import it, which pays only with very few features.
    _accelerate.bmu_kernel.cache_clear()
    if not use_numba:
        sys.modules["numba"] = None
    elif sys.modules.get("numba", True) is None:
        del sys.modules["numba"]

    def run(X: np.ndarray) -> np.ndarray:
        som = SOM(
            *task.shape,
            task.features,
            neighborhood_radius_decay=lambda _, epoch, epochs: task.sigma_at(epoch, epochs),
        )
        som.get_weights()[:] = task.grid()
        som.train(X, EPOCHS, mode="batch")
        return som.get_weights()

    return run


def xpysom(task: Task, n_parallel: int) -> Run:
    from xpysom import XPySom

    def run(X: np.ndarray) -> np.ndarray:
        sigmas = task.sigma_at(0), task.sigma_at(EPOCHS)
        som = XPySom(*task.shape, task.features, *sigmas, std_coeff=1, n_parallel=n_parallel, xp=np)
        som.get_weights()[:] = task.grid()
        som.train(X, EPOCHS)
        return som.get_weights()

    return run


def somoclu(task: Task) -> Run:
    from somoclu import Somoclu

    def run(X: np.ndarray) -> np.ndarray:
        som = Somoclu(*task.shape[::-1], task.grid(), compactsupport=False, std_coeff=1)
        som.train(X, EPOCHS, task.sigma_at(0), task.sigma_at(EPOCHS), "exponential", 1, 1)
        return som.codebook

    return run


def new_minisom(task: Task, rate_at: Callable[[float], float]):
    """Return a MiniSom on the task's codebook and schedule, for either algorithm."""
    from minisom import MiniSom

    som = MiniSom(*task.shape, task.features, decay_function=lambda _, t, n: rate_at(t / (n - 1)))
    som._sigma_decay_function = lambda _, t, n: task.sigma_at(t, n)  # no public way to choose it
    som.get_weights()[:] = task.grid()
    return som


def minisom(task: Task) -> Run:
    def run(X: np.ndarray) -> np.ndarray:
        som = new_minisom(task, rate_at=lambda progress: 1.0)  # 1 makes it the textbook update
        som.train_batch_offline(X, EPOCHS)
        return som.get_weights()

    return run


FAST = [
    Contestant("fastersom", fastersom, "fastersom", choices("batch_size", 256, 2048)),
    Contestant("python-som", python_som, "python-som", choices("use_numba", False, True)),
    Contestant("XPySom", xpysom, "xpysom", choices("n_parallel", 256, 2048)),
]
SLOW = [
    Contestant("Somoclu", somoclu, "somoclu"),
    Contestant("MiniSom", minisom, "minisom"),
]
