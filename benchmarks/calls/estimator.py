"""Training and queries."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import csom
import csom.cli
from benchmarks.calls import CHECKED_ROWS, Call, plain

MAX_ANSWER_VALUES = 4_000_000
ONLINE_PRODUCTS = 3e7


def queries(som: csom.SOM, twin: plain.PlainMap, X: Any) -> Iterator[Call]:
    checked, n_units = np.asarray(X[:CHECKED_ROWS], float), len(twin.codebook)

    def gaps(prototypes: np.ndarray) -> np.ndarray:
        prototypes = prototypes[:CHECKED_ROWS]
        return np.linalg.norm(checked[: len(prototypes)] - prototypes, axis=1)

    def unit_gaps(units: np.ndarray) -> np.ndarray:  # Tied units are equally right.
        return gaps(twin.codebook[units[:CHECKED_ROWS]])

    def both(method: str, rows: Any, *more: int) -> list[Callable[[], Any]]:
        return [partial(getattr(either, method), rows, *more) for either in (som, twin)]

    def at_most(values_per_row: int) -> Any:
        return X[: MAX_ANSWER_VALUES // values_per_row]

    yield Call("predict", *both("predict", X), unit_gaps)
    yield Call("predict 1 row", *both("predict", X[:1]), unit_gaps)
    yield Call("predict 10 rows", *both("predict", X[:10]), unit_gaps)
    for k in (1, 2, 50):
        if k <= n_units:
            yield Call(f"match k={k}", *both("match", at_most(k), k), lambda found: found[1])
    yield Call("distances", *both("distances", at_most(n_units)))
    yield Call("hits", *both("hits", X), np.asarray, 0.02, True)
    yield Call("topographic_error", *both("topographic_error", X), lambda te: 1 + te, 0.02, True)
    yield Call(
        "quantization_error", lambda: som.quantization_error(X), lambda: twin.errors(X).mean()
    )
    yield Call("u_matrix", som.u_matrix, twin.u_matrix)
    yield Call("quantize", lambda: som.quantize(X), lambda: twin.codebook[twin.predict(X)], gaps)
    positions = som.topology_.positions
    yield Call(
        "transform",
        lambda: som.transform(X),
        lambda: positions[twin.predict(X)],
        np.mean,
        0.02,
        True,
    )
    yield Call(
        "from_codebook, predict 10 rows",
        lambda: csom.SOM.from_codebook(twin.codebook, twin.shape).predict(checked[:10]),
        lambda: plain.PlainMap(twin.codebook.copy(), twin.shape).predict(checked[:10]),
        unit_gaps,
    )


def fits(som: csom.SOM, twin: plain.PlainMap, X: Any) -> Iterator[Call]:
    """Both sides start from the same prototypes, and are judged by the error they reach."""
    shape, checked = twin.shape, np.asarray(X[:CHECKED_ROWS], float)
    start = checked[np.random.default_rng(0).integers(len(checked), size=len(twin.codebook))]

    def error(codebook: np.ndarray) -> float:
        return plain.PlainMap(codebook, shape).errors(checked).mean() + 0.05 * checked.std()

    def fit(rows: Any, **params: Any) -> np.ndarray:
        return csom.SOM(shape, init=start, progress=False, **params).fit(rows).codebook_

    for scale in (None, *plain.SPREADS):
        yield Call(
            f"fit batch, scale={scale}",
            partial(fit, X, algorithm="batch", epochs=2, sigma=(2, 1), scale=scale),
            partial(plain.batch, X, start, shape, [(2, len(X)), (1, len(X))], scale),
            error,
            0.05,
            True,
        )
    history = csom.SOM(shape, init=start, progress=False).fit(X).history_
    steps = list(zip(history["sigma"], np.diff(history["rows_seen"], prepend=0), strict=True))
    same_steps = partial(plain.batch, X, start, shape, steps)
    yield Call("fit auto", partial(fit, X), same_steps, error, 0.5)
    few = X[: min(2000, int(ONLINE_PRODUCTS / start.size))]
    steady = {"sigma": (1, 1), "learning_rate": (0.1, 0.1), "shuffle": False}
    yield Call(
        "fit online",
        partial(fit, few, algorithm="online", epochs=1, **steady),
        partial(plain.online, few, start, shape, 1, 0.1),
        error,
        0.05,
    )
