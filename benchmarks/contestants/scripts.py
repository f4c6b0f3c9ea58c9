"""What an expert would write on NumPy or faiss instead of installing a package."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks import machine
from benchmarks.contestants import EPOCHS, Contestant, Run, Task, choices, row_by_row


def numpy_search(task: Task, block_bytes: int) -> Run:
    """Score blocks of rows in the cache, with each core running its own one-thread BLAS.

    A threaded BLAS would leave ``argmin`` on one core. A column of ones folds the prototypes'
    norms into the product, which saves a pass over the scores.
    """
    from threadpoolctl import ThreadpoolController

    libraries = ThreadpoolController()
    pool = ThreadPoolExecutor(machine.THREADS)

    def label_share(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
        block = max(1, min(len(X), block_bytes // weights[0].nbytes))
        padded = np.ones((block, len(weights)), np.float32)
        scores = np.empty((block, weights.shape[1]), np.float32)
        labels = np.empty(len(X), np.intp)
        for start in range(0, len(X), block):
            size = min(block, len(X) - start)
            padded[:size, :-1] = X[start : start + size]
            np.matmul(padded[:size], weights, out=scores[:size])
            scores[:size].argmin(axis=1, out=labels[start : start + size])
        return labels

    def search(X: np.ndarray, codebook: np.ndarray = task.codebook) -> np.ndarray:
        weights = np.empty((task.features + 1, len(codebook)), np.float32)
        weights[:-1] = -2 * codebook.T
        weights[-1] = np.einsum("uf,uf->u", codebook, codebook)
        if len(X) * weights.size < 1e6:  # less work than waking the threads
            return label_share(X, weights)
        with libraries.limit(limits=1):
            shares = np.array_split(X, machine.THREADS)
            return np.concatenate(list(pool.map(label_share, shares, [weights] * len(shares))))

    return search


def numpy_rows(task: Task, layout: str) -> Run:
    codebook = np.asarray(task.codebook, order=layout)
    half_norms = (codebook**2).sum(axis=1) / 2
    return lambda X: np.array([(half_norms - codebook.dot(row)).argmin() for row in X])


def faiss_search(task: Task) -> Run:
    import faiss

    # By default a small batch takes the row-by-row route, which suits only single rows.
    faiss.cvar.distance_compute_blas_threshold = 20 * task.features
    index = faiss.IndexFlatL2(task.features)
    index.add(task.codebook)
    return lambda X: index.search(X, 1)[1].ravel()


def faiss_rows(task: Task) -> Run:
    return row_by_row(faiss_search(task))


def numpy_batch(task: Task, block_bytes: int) -> Run:
    search = numpy_search(task, block_bytes)
    return lambda X: _train(task, X, lambda codebook: search(X, codebook))


def faiss_batch(task: Task) -> Run:
    return lambda X: _train(task, X, lambda codebook: faiss_search(Task(task.shape, codebook))(X))


def _train(task: Task, X: np.ndarray, label: Run) -> np.ndarray:
    from scipy.sparse import csc_array

    codebook = task.codebook.copy()
    ones, offsets = np.ones(len(X), np.float32), np.arange(len(X) + 1)
    for epoch in range(EPOCHS):
        labels = label(codebook)
        members = csc_array((ones, labels, offsets), shape=(len(codebook), len(X)))
        hits = np.bincount(labels, minlength=len(codebook)).astype(np.float32)
        totals = _smooth(np.column_stack([members @ X, hits]), task.shape, task.sigma_at(epoch))
        np.divide(totals[:, :-1], totals[:, -1:], out=codebook, where=totals[:, -1:] > 0)
    label(codebook)  # csom's fit also ends by labelling the rows
    return codebook


def _smooth(totals: np.ndarray, shape: tuple[int, int], sigma: float) -> np.ndarray:
    """Apply the Gaussian one grid axis at a time."""
    down, across = (_gaussian(side, sigma) for side in shape)
    blurred = (down @ totals.reshape(shape[0], -1)).reshape(*shape, -1)
    return (across @ blurred).reshape(totals.shape)


def _gaussian(side: int, sigma: float) -> np.ndarray:
    steps = np.arange(side, dtype=np.float32)
    weights = np.exp(-((steps[:, np.newaxis] - steps) ** 2) / (2 * sigma**2))
    weights[weights < 1e-8] = 0  # denormal numbers are slow
    return weights


BLOCKS = choices("block_bytes", 2**19, 2**21, 2**23)
# Idle threads of NumPy's BLAS would spin on the cores that the search needs.
SERIAL_BLAS = {"OPENBLAS_NUM_THREADS": "1"}
# faiss's own OpenBLAS does not recognize recent CPUs, and falls back to an ancient kernel.
FAISS_BLAS = SERIAL_BLAS | ({"OPENBLAS_CORETYPE": "SkylakeX"} if machine.HAS_AVX512 else {})

BATCH = [
    Contestant("NumPy script", numpy_batch, "numpy", BLOCKS, SERIAL_BLAS),
    Contestant("faiss script", faiss_batch, "faiss", variables=FAISS_BLAS),
]
SEARCH = [
    Contestant("NumPy", numpy_search, "numpy", BLOCKS, SERIAL_BLAS),
    Contestant("faiss", faiss_search, "faiss", variables=FAISS_BLAS),
]
ROWS = [
    Contestant("NumPy", numpy_rows, "numpy", choices("layout", "C", "F")),
    Contestant("faiss", faiss_rows, "faiss", variables=FAISS_BLAS),
]
