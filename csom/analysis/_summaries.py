"""Tables of what each unit, or each group of rows, holds."""

from __future__ import annotations

from typing import Any

import numpy as np

from csom._som import SOM
from csom._types import Floats, Units
from csom.analysis import _targets
from csom.analysis._clusters import Clusters
from csom.analysis._common import ratio
from csom.analysis._frames import frame
from csom.analysis._passes import batches, paired
from csom.analysis._tally import Tally
from csom.metrics._common import opened
from csom.metrics._pair_counts import PairCounts


def unit_summary(som: SOM, X: Any, labels: Any = None, *, library: str | None = None) -> Any:
    """Return a data frame with one line for each unit.

    Its columns are ``unit``, ``x`` and ``y`` (the position), ``hits``, ``error`` (the mean distance
    of its rows), ``u_matrix``, and each feature's mean over its rows, NaN if it has none. A feature
    with one of those names gets an underscore added.

    Parameters
    ----------
    som : SOM
    X : rows
    labels : array of shape (n_rows,), optional
        Adds ``label``, the commonest on the unit (None if it has none), and ``purity``, its share.
    library : {"pandas", "polars", "pyarrow"}, optional
        By default that of `X` if it is a frame, or else the first of these that is installed.
    """
    fitted, _ = opened(som)
    n_units, tally = len(fitted.codebook), Tally(*fitted.codebook.shape)
    labelling = {}
    if labels is None:
        for batch in batches(som, X):
            tally.add(batch, batch.units[:, 0])
    else:
        classes, codes = _targets.encode(_targets.label_column(labels, "labels"))
        votes = PairCounts(len(classes))
        for batch in paired(batches(som, X), codes, "labels"):
            tally.add(batch, batch.units[:, 0])
            votes.add(batch.units[:, 0], codes[batch.place])
        commonest, purity, _ = _partners(votes, n_units)
        names = np.append(classes.astype(object), np.array([None]))
        labelling = {"label": names[commonest], "purity": purity}
    columns = {
        "unit": np.arange(n_units),
        "x": fitted.topology.positions[:, 0].copy(),
        "y": fitted.topology.positions[:, 1].copy(),
        "hits": tally.hits,
        "error": tally.errors,
        "u_matrix": fitted.u_matrix(),
    }
    return frame(columns | labelling, library, X, (fitted.space, tally.means))


def group_summary(som: SOM, X: Any, groups: Any, *, library: str | None = None) -> Any:
    """Return a data frame with one line for each group of rows.

    Its columns are ``group``, ``rows``, ``share`` (of the grouped rows), ``units`` (how many the
    group reaches), ``top_unit`` (the one with most of its rows), ``error`` (their mean distance),
    and each feature's mean.

    Parameters
    ----------
    som : SOM
    X : rows
    groups : Clusters, or array of shape (n_rows,)
        The clusters of this map, or a label of any type for each row; None and NaN are left out.
    library : str, optional
        As for `unit_summary`.
    """
    fitted, _ = opened(som)
    if isinstance(groups, Clusters):
        if not np.array_equal(groups.som.codebook_, fitted.codebook):
            raise ValueError("These clusters are of another map. Pass groups.predict(X) instead.")
        names, codes = _targets.encode(groups.unit_labels)
        grouped = ((batch, codes[batch.units[:, 0]]) for batch in batches(som, X))
    else:
        names, codes = _targets.encode(_targets.label_column(groups, "groups"))
        grouped = (
            (batch, codes[batch.place]) for batch in paired(batches(som, X), codes, "groups")
        )
    tally, hits = Tally(len(names), fitted.space.n_features), PairCounts(len(fitted.codebook))
    for batch, group_of in grouped:
        tally.add(batch, group_of)
        hits.add(group_of, batch.units[:, 0])
    top_units, _, n_reached = _partners(hits, len(names))
    columns = {
        "group": names,
        "rows": tally.hits,
        "share": ratio(tally.hits, tally.hits.sum()),
        "units": n_reached,
        "top_unit": top_units,
        "error": tally.errors,
    }
    return frame(columns, library, X, (fitted.space, tally.means))


def _partners(pairs: PairCounts, n_firsts: int) -> tuple[Units, Floats, Units]:
    """For each first number: its commonest partner or -1, that one's share, and how many it has."""
    first, second, counts = pairs.table()
    n_partners = np.bincount(first, minlength=n_firsts)
    has_any = n_partners > 0
    best = np.lexsort((-counts, first))[(n_partners.cumsum() - n_partners)[has_any]]
    commonest, shares = np.full(n_firsts, -1, np.intp), np.full(n_firsts, np.nan)
    commonest[has_any] = second[best]
    shares[has_any] = counts[best] / np.bincount(first, counts, n_firsts)[has_any]
    return commonest, shares, n_partners
