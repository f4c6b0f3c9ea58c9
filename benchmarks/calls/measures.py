"""Quality measures, and the topologies that they ask."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import csom
from benchmarks.calls import Call, plain
from csom import metrics

RANKED_ROWS = 400
MOST_RANKED_UNITS = 1000  # above which csom samples


def measures(som: csom.SOM, twin: plain.PlainMap, X: Any) -> Iterator[Call]:
    n_units, few = len(twin.codebook), X[:RANKED_ROWS]

    def explained() -> float:
        return 1 - np.mean(twin.errors(X) ** 2) / np.asarray(X).var(axis=0, dtype=float).sum()

    def unit_errors() -> np.ndarray:
        units, errors = twin.match(X, 1)
        hits = np.bincount(units[:, 0], minlength=n_units)
        return np.bincount(units[:, 0], errors[:, 0], n_units) / np.where(hits, hits, np.nan)

    def call(name: str, arguments: tuple[Any, ...], theirs: Any, **checks: Any) -> Call:
        return Call(name, partial(getattr(metrics, name), som, *arguments), theirs, **checks)

    tied = {"tolerance": 0.05, "hangs_on_ties": True}
    yield call("explained_variance", (X,), explained)
    yield call("unit_errors", (X,), unit_errors, summary=np.nanmean, **tied)
    yield call("dead_units", (X,), lambda: np.flatnonzero(twin.hits(X) == 0), summary=len, **tied)
    yield call("distortion", (X, 1.0), partial(twin.distortion, X, 1.0), **tied)
    yield call("kmeans_error", (X, 1), partial(kmeans_error, twin, X), **tied)
    yield call("kaski_lagus_error", (X,), partial(kaski_lagus_error, twin, X), **tied)
    for name, order in (("trustworthiness", 1), ("neighborhood_preservation", -1)):
        # The baseline breaks ties by the order of the rows, where csom averages over them.
        theirs = partial(rank_agreement, twin, few, 2, order)
        yield call(name, (few, 2), theirs, tolerance=0.15, hangs_on_ties=True)
    if n_units <= MOST_RANKED_UNITS:
        theirs = partial(topographic_product, twin)
        yield call("topographic_product", (), theirs, summary=np.exp, **tied)


def topologies(som: csom.SOM, twin: plain.PlainMap, X: Any) -> Iterator[Call]:
    grid, (rows, cols), values = som.topology_, twin.shape, twin.codebook.astype(float)
    i, j = np.random.default_rng(0).integers(rows * cols, size=(2, len(X)))
    links, sources = edges(twin.shape), np.arange(rows * cols)[:20, None]

    def smooth() -> np.ndarray:
        lines = plain.gaussian(rows, 2.0) @ values.reshape(rows, -1)
        return (plain.gaussian(cols, 2.0) @ lines.reshape(rows, cols, -1)).reshape(values.shape)

    def distance() -> np.ndarray:
        (row_i, col_i), (row_j, col_j) = np.divmod(i, cols), np.divmod(j, cols)
        return np.sqrt((row_i - row_j) ** 2 + (col_i - col_j) ** 2)

    yield Call("Topology.distance", partial(grid.distance, i, j), distance)
    yield Call(
        "Topology.smooth",
        lambda: grid.smooth(values.copy(), lambda steps: np.exp(-(steps**2) / 8), 2.0),
        smooth,
    )
    yield Call(
        "Graph.from_edges, distance",
        lambda: csom.topology.Graph.from_edges(links).distance(sources, np.arange(rows * cols)),
        lambda: dijkstra(graph(links, np.ones(len(links))), False, sources[:, 0]),
    )


def edges(shape: tuple[int, int]) -> np.ndarray:
    units = np.arange(shape[0] * shape[1], dtype=np.int32).reshape(shape)
    starts, ends = np.append(units[:-1], units[:, :-1]), np.append(units[1:], units[:, 1:])
    return np.column_stack([starts, ends])


def graph(links: np.ndarray, lengths: np.ndarray) -> csr_array:
    return csr_array((lengths, tuple(links.T)), shape=(links.max() + 1,) * 2)


def kmeans_error(twin: plain.PlainMap, X: Any) -> float:
    """One Lloyd step, in which unused prototypes go to the farthest rows of the costliest cells."""
    X, codebook = np.asarray(X), twin.codebook.astype(float)
    units, errors = (found[:, 0] for found in twin.match(X, 1))
    sums, hits = twin.sums(units, X)
    np.divide(sums, hits[:, None], out=codebook, where=hits[:, None] > 0)
    if len(unused := np.flatnonzero(hits == 0)[: np.count_nonzero(hits)]):
        farthest, order = np.zeros_like(hits), errors.argsort()
        farthest[units[order]] = order
        codebook[unused] = X[farthest[np.argsort(-np.bincount(units, errors))[: len(unused)]]]
    return min(errors.mean(), plain.PlainMap(codebook, twin.shape).errors(X).mean())


def kaski_lagus_error(twin: plain.PlainMap, X: Any) -> float:
    (units, errors), links = twin.match(X, 2), edges(twin.shape)
    lengths = np.linalg.norm(np.subtract(*twin.codebook[links.T], dtype=float), axis=1)
    paths = dijkstra(graph(links, lengths), directed=False)
    return errors[:, 0].mean() + paths[units[:, 0], units[:, 1]].mean()


def squared_distances(points: np.ndarray) -> np.ndarray:
    """Between all the points, with -1 from each to itself so that it sorts first."""
    points = points - points.mean(axis=0, dtype=float)
    products = points @ points.T
    squares = np.maximum(products.diagonal()[:, None] + products.diagonal() - 2 * products, 0)
    np.fill_diagonal(squares, -1)
    return squares


def rank_agreement(twin: plain.PlainMap, X: Any, k: int, order: int) -> float:
    n, spaces = len(X), (twin.cells[twin.predict(X)], np.asarray(X))
    near, judged = map(squared_distances, spaces[::order])
    members = np.take_along_axis(judged, near.argpartition((0, k))[:, 1 : k + 1], axis=1)
    ranks = (judged[:, None] < members[..., None]).sum(axis=2)
    return 1 - 2 * np.maximum(ranks - k, 0).sum() / (n * k * (2 * n - 3 * k - 1))


def topographic_product(twin: plain.PlainMap) -> float:
    in_data, on_grid = squared_distances(twin.codebook), squared_distances(twin.cells).round(6)
    logs, n = np.log(np.maximum(in_data, 1e-24) * np.maximum(on_grid, 1)) / 2, len(on_grid)
    by_grid, by_data = (
        np.take_along_axis(logs, np.lexsort(keys)[:, 1:], axis=1)
        for keys in ((in_data, on_grid), (on_grid, in_data))
    )
    return ((by_grid - by_data).cumsum(axis=1) / (2 * np.arange(1, n))).mean()
