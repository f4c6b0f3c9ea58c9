"""csom, in each way that is raced."""

from dataclasses import replace

from benchmarks import machine
from benchmarks.contestants import EPOCHS, Contestant, Run, Task, choices, row_by_row


def fit(task: Task, **parameters: object) -> Run:
    import csom

    return lambda X: csom.SOM(task.shape, progress=False, **parameters).fit(X).codebook_


def batch(task: Task) -> Run:
    return fit(task, algorithm="batch", epochs=EPOCHS, sigma=task.sigma, init=task.codebook)


def online(task: Task) -> Run:
    return fit(task, algorithm="online", epochs=1, sigma=task.sigma, init=task.codebook)


def predict(task: Task) -> Run:
    import csom

    return csom.SOM.from_codebook(task.codebook, task.shape).predict


def predict_rows(task: Task) -> Run:
    return row_by_row(predict(task))


def dense_search(task: Task, threads: int) -> Run:
    from csom._search import Search

    search = Search(task.codebook, prune=False)
    return lambda X: search.nearest(X, n_threads=threads)


def with_avx2(contestant: Contestant) -> list[Contestant]:
    """Return the contestant and, where the CPU allows, its twin held to a laptop's vectors."""
    twin = replace(contestant, name=f"{contestant.name}, AVX2", variables={"CSOM_SIMD": "avx2"})
    return [contestant, twin] if machine.HAS_AVX2 else [contestant]


BATCH = Contestant("csom batch", batch)
DEFAULT = Contestant("csom default", fit)
ONLINE = Contestant("csom online", online)
PREDICT = Contestant("csom predict", predict)
PREDICT_ROWS = Contestant("csom predict", predict_rows)
DENSE = Contestant("csom dense", dense_search, settings=choices("threads", machine.THREADS))
DENSE_SERIAL = Contestant("csom dense, 1 thread", dense_search, settings=choices("threads", 1))
