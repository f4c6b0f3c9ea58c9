"""Quality measures and analyses."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import csom
import csom.cli
from benchmarks.calls import Call, plain


def measures(som: csom.SOM, twin: plain.PlainMap, X: Any) -> Iterator[Call]:
    target = np.asarray(X, float)[:, 0].copy()
    regressor = csom.SOMRegressor(som)

    def explained() -> float:
        return 1 - np.mean(twin.errors(X) ** 2) / np.asarray(X).var(axis=0, dtype=float).sum()

    def summary() -> pd.DataFrame:
        (units, errors), rows = twin.match(X, 1), np.asarray(X)
        sums, hits = twin.sums(units[:, 0], np.hstack([errors, rows]))
        means = pd.DataFrame(sums / np.where(hits, hits, np.nan)[:, None])
        return means.rename(columns={0: "error"}).assign(hits=hits, u_matrix=twin.u_matrix())

    yield Call("explained_variance", partial(csom.metrics.explained_variance, som, X), explained)
    yield Call(
        "distortion",
        partial(csom.metrics.distortion, som, X, 1.0),
        partial(twin.distortion, X, 1.0),
        tolerance=0.05,
        hangs_on_ties=True,
    )
    yield Call(
        "unit_summary",
        partial(csom.unit_summary, som, X, library="pandas"),
        summary,
        lambda frame: (frame["error"] * frame["hits"]).sum() / len(X),
    )
    yield Call(
        "SOMRegressor fit, predict",
        lambda: regressor.fit(X, target).predict(X),
        partial(twin.regress, X, target),
        np.std,
        0.02,
        True,
    )
