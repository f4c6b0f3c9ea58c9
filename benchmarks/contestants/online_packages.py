"""Other packages' online training: one step for each row, as near to csom's schedule as allowed."""

import functools

import numpy as np

from benchmarks import machine
from benchmarks.contestants import FINAL_SIGMA, LEARNING_RATE, Contestant, Run, Task, choices
from benchmarks.contestants.batch_packages import new_minisom

FIRST_RATE, LAST_RATE = LEARNING_RATE


def chi_som(task: Task, threads: int) -> Run:
    import numba

    numba.set_num_threads(threads)
    som = _compiled_chi_som(task.shape, task.features)
    # Its Gaussian is exp(-d^2 / sigma^2), without the 2.
    first_sigma, last_sigma = (sigma * 2**0.5 for sigma in task.sigma)

    def run(X: np.ndarray) -> np.ndarray:
        som.codebook = task.grid()
        som.train(
            X,
            epochs=1,
            batchsize=64,  # still one update a row, but the schedule moves once a batch
            alpha=FIRST_RATE,
            alpha_end=LAST_RATE,
            alpha_decay="exponential",
            sigma=first_sigma,
            sigma_end=last_sigma,
        )
        return som.codebook

    return run


@functools.cache
def _compiled_chi_som(shape: tuple[int, int], features: int):
    """Its constructor compiles every kernel anew, which takes many seconds."""
    from chisom import Som

    return Som(*shape, features, map_distance="euclidean", seed=0)


def sparse_som(task: Task, threads: int) -> Run:
    """Start from its own default radius, which is narrower and cheaper than csom's start."""
    from scipy.sparse import csr_matrix
    from sparse_som import Som, cooling
    from threadpoolctl import threadpool_limits

    threadpool_limits(threads, user_api="openmp")
    sigma_per_radius = 0.3

    def run(X: np.ndarray) -> np.ndarray:
        columns = np.tile(np.arange(task.features, dtype=np.int32), len(X))
        offsets = np.arange(0, X.size + 1, task.features, dtype=np.int32)
        som = Som(*task.shape, task.features)
        som.codebook = task.grid(np.float64)
        som.train(
            csr_matrix((X.ravel(), columns, offsets)),
            tmax=len(X),
            rN=FINAL_SIGMA / sigma_per_radius,
            std=sigma_per_radius,
            a0=FIRST_RATE,
            aN=LAST_RATE,
            rcool=cooling.EXPONENTIAL,
            acool=cooling.EXPONENTIAL,
        )
        return som.codebook.copy()  # the view dies with the map

    return run


def numbasom(task: Task) -> Run:
    """It accepts neither a codebook nor a schedule, and cuts its neighbourhood."""
    from numbasom import SOM

    return lambda X: SOM(task.shape).train(X, num_iterations=len(X))


def minisom(task: Task) -> Run:
    def run(X: np.ndarray) -> np.ndarray:
        som = new_minisom(task, lambda progress: FIRST_RATE * (LAST_RATE / FIRST_RATE) ** progress)
        som.train(X, len(X), random_order=True)
        return som.get_weights()

    return run


THREAD_COUNTS = choices("threads", 1, machine.THREADS)
ALL = [
    Contestant("chi-som", chi_som, "chi-som", THREAD_COUNTS),
    Contestant("sparse-som", sparse_som, "sparse-som", THREAD_COUNTS),
    Contestant("numbasom", numbasom, "numbasom"),
    Contestant("MiniSom", minisom, "minisom"),
]
