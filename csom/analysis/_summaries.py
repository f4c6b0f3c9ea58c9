"""Tables of what each unit, or each group of rows, holds."""

from __future__ import annotations

from typing import Any

import numpy as np

from csom._som import SOM
from csom.analysis import _targets
from csom.analysis._clusters import Clusters
from csom.analysis._frames import feature_names, frame
from csom.analysis._passes import Tally, batches, paired, ratio
from csom.metrics._common import opened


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
    labelling = []
    if labels is None:
        for batch in batches(som, X):
            tally.add(batch, batch.units[:, 0])
    else:
        classes, codes = _targets.encode(_targets.label_column(labels, "labels"))
        votes = np.zeros((n_units + 1, len(classes) + 1), np.intp)  # -1 lands in the extra ones
        for batch in paired(som, X, codes, "labels"):
            tally.add(batch, batch.units[:, 0])
            np.add.at(votes, (batch.units[:, 0], codes[batch.place]), 1)
        votes[:, -1] = 0
        most, total = votes[:-1].max(axis=1), votes[:-1].sum(axis=1)
        names = np.append(classes.astype(object), np.array([None]))
        commonest = names[np.where(most > 0, votes[:-1].argmax(axis=1), -1)]
        labelling = [("label", commonest), ("purity", ratio(most, total))]
    columns = [
        ("unit", np.arange(n_units)),
        *zip("xy", fitted.topology.positions.T.copy(), strict=True),
        ("hits", tally.hits),
        ("error", tally.errors),
        ("u_matrix", fitted.u_matrix()),
        *labelling,
        *zip(feature_names(fitted.space), tally.means.T, strict=True),
    ]
    return frame(columns, library, X)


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
        grouped = ((batch, codes[batch.place]) for batch in paired(som, X, codes, "groups"))
    tally = Tally(len(names), fitted.space.n_features)
    hits = np.zeros((len(names) + 1, len(fitted.codebook) + 1), np.intp)
    for batch, group_of in grouped:
        tally.add(batch, group_of)
        np.add.at(hits, (group_of, batch.units[:, 0]), 1)
    hits = hits[:-1, :-1]  # where -1 landed
    columns = [
        ("group", names),
        ("rows", tally.hits),
        ("share", ratio(tally.hits, tally.hits.sum())),
        ("units", np.count_nonzero(hits, axis=1)),
        ("top_unit", np.where(tally.hits > 0, hits.argmax(axis=1), -1)),
        ("error", tally.errors),
        *zip(feature_names(fitted.space), tally.means.T, strict=True),
    ]
    return frame(columns, library, X)
