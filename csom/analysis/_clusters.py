"""Group a map's units into clusters."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from csom import _checks, _documents, _storage
from csom._core.ward import ward
from csom._data.uniform import UniformSample
from csom._som import SOM
from csom._types import Units
from csom.analysis._cells import Cells
from csom.analysis._common import points, snapshot
from csom.analysis._passes import batches
from csom.analysis._tally import Tally
from csom.analysis._valleys import Valleys, join
from csom.metrics._common import opened
from csom.metrics._pair_counts import PairCounts

if TYPE_CHECKING:
    from csom._atomic import FilePath

MIN_ROWS = 10
VALLEY = 0.6
SAMPLED_ROWS = 20_000
SAMPLED_VALUES = 1 << 22
EMPTY_UNIT_WEIGHT = 1e-3  # in rows: enough to order their merges, too little to be a cluster


class Clusters:
    """A cluster for each unit of a map; `csom.cluster` makes one.

    Attributes
    ----------
    som : SOM
        The map, unaffected by later fits of the estimator that was passed in.
    unit_labels : ndarray of shape (n_units,)
        Cluster numbers from 0. A clusterer may mark noise with -1.
    """

    def __init__(self, som: SOM, unit_labels: Any) -> None:
        self.som = snapshot(som)
        labels, n_units = np.asarray(unit_labels), len(som.codebook_)
        if labels.shape != (n_units,) or labels.dtype.kind not in "iu":
            raise ValueError(
                f"Expected one whole-number label for each of {n_units} units, but got "
                f"{labels.dtype} values of shape {labels.shape}."
            )
        self.unit_labels: Units = labels.astype(np.intp)

    @property
    def n_clusters(self) -> int:
        """The number of clusters, not counting noise."""
        return len(np.unique(self.unit_labels[self.unit_labels >= 0]))

    def predict(self, X: Any) -> Units:
        """Return each row's cluster, ``(n_rows,)``; -1 for a row with nothing observed."""
        return np.append(self.unit_labels, -1)[np.asarray(self.som.predict(X))]

    def save(self, path: FilePath) -> None:
        """Write the clusters and their map to one file, which `csom.load` reads."""
        _documents.save(path, self.som, "Clusters", {"unit_labels": self.unit_labels})

    @classmethod
    def _from_state(cls, som: SOM, state: _storage.Document) -> Self:
        return cls(som, state["unit_labels"])

    def __repr__(self) -> str:
        return f"<Clusters: {self.n_clusters} on {self.som.topology_!r}>"


def cluster(
    som: SOM,
    X: Any = None,
    n_clusters: int | None = None,
    *,
    clusterer: Any = None,
    min_rows: int | None = None,
    valley: float | None = None,
) -> Clusters:
    """Group the units of a fitted map, by default without being told into how many clusters.

    By default, clusters are regions of any shape that a gap or a clear dip in the density of `X`
    sets apart. Groups that overlap with no dip come out as one; `n_clusters` splits those.

    Parameters
    ----------
    som : SOM
    X : rows, optional
        Usually the training rows; read once. Optional with `n_clusters` or `clusterer`.
    n_clusters : int, optional
        Merge neighbouring units by Ward's criterion, weighted by their hits if `X` is given, until
        this many groups are left. Each is one connected patch of the grid.
    clusterer : object with ``fit_predict``, optional
        A copy of it is run on the prototypes, scaled as the map scales them.
    min_rows : int, optional
        The fewest rows that make a cluster: by default 10, or an eighth of `X` if that is less.
    valley : float, default 0.6
        A border must be under this share of the typical density beside it. Lower values give
        fewer clusters, and 0 cuts only at empty gaps.

    Returns
    -------
    Clusters
        Numbered from the largest down, except that a clusterer's numbers are kept.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(600, 2))
    >>> X[:200] += 10
    >>> np.bincount(cluster(SOM().fit(X), X).predict(X))
    array([400, 200])
    """
    fitted, _ = opened(som)
    options = {
        "clusterer": clusterer,
        "n_clusters": n_clusters,
        "min_rows": min_rows,
        "valley": valley,
    }
    given = [name for name, value in options.items() if value is not None]
    if len(given) > 1 and given[0] in ("clusterer", "n_clusters"):
        raise ValueError(f"{given[1]} has no effect together with {given[0]}. Leave one out.")
    if clusterer is not None:
        if not hasattr(clusterer, "fit_predict") or isinstance(clusterer, type):
            raise TypeError(
                "clusterer must be an object with a fit_predict method, such as "
                f"sklearn.cluster.KMeans(3), not {clusterer!r}."
            )
        prototypes = points(fitted.space, fitted.codebook).copy()  # which it may change
        return Clusters(som, copy.deepcopy(clusterer).fit_predict(prototypes))
    if n_clusters is not None:
        groups, hits = _by_ward(som, X, _checks.count("n_clusters", n_clusters))
    else:
        groups, hits = _by_valleys(som, X, min_rows, VALLEY if valley is None else valley)
    groups = np.unique(groups, return_inverse=True)[1]
    largest_first = np.argsort(-np.bincount(groups, hits), kind="stable")
    return Clusters(som, np.argsort(largest_first)[groups])


def _by_ward(som: SOM, X: Any, n_clusters: int) -> tuple[Units, Units]:
    fitted, _ = opened(som)
    hits = np.ones(len(fitted.codebook), np.intp) if X is None else som.hits(X)
    if n_clusters > (n_used := np.count_nonzero(hits)):
        raise ValueError(
            f"n_clusters={n_clusters} is too many: only {n_used} units are in use. "
            "Ask for fewer, or train a larger map."
        )
    prototypes = points(fitted.space, fitted.codebook)
    weights = np.maximum(hits, EMPTY_UNIT_WEIGHT)
    groups = ward(prototypes, weights, fitted.topology.edges, n_clusters)
    if (n_pieces := groups.max() + 1) > n_clusters:
        raise ValueError(
            f"n_clusters={n_clusters} is too few: the grid's edges leave it in {n_pieces} pieces. "
            "Ask for at least that many, or pass a clusterer."
        )
    return groups, hits


def _by_valleys(som: SOM, X: Any, min_rows: int | None, valley: float) -> tuple[Units, Units]:
    if X is None:
        raise ValueError("Finding the number of clusters needs rows. Pass X, or n_clusters.")
    if _checks.number("valley", valley) > 1:
        raise ValueError(f"valley is a share of the density, from 0 to 1, not {valley!r}.")
    min_rows = None if min_rows is None else _checks.count("min_rows", min_rows)
    fitted, n_threads = opened(som)
    n_units, n_features = fitted.codebook.shape
    tally, links = Tally(n_units, n_features), PairCounts(n_units)
    sample = UniformSample(_sample_size(n_units, n_features))
    for batch in batches(som, X, 2, copied=True):
        tally.add(batch, batch.units[:, 0])
        links.add(batch.units[:, 0], batch.units[:, -1])
        sample.add(batch.dense(batch.is_placed), batch.units[batch.is_placed, 0])
    hits, is_used = tally.hits, tally.hits > 0
    if not is_used.any():
        raise ValueError("No row of X has an observed value, so there is nothing to cluster.")
    min_rows = min_rows or min(MIN_ROWS, -(-int(hits.sum()) // 8))

    means = np.where(np.isnan(tally.means), fitted.codebook, tally.means)
    centres = points(fitted.space, means)
    cells = Cells(centres[is_used], hits[is_used], n_threads)
    # An empty unit goes with the nearest cell, so that new rows which land on it get an answer.
    cell_of = cells.around(centres, 1)[0][:, 0]
    cell_of[is_used] = np.arange(is_used.sum())
    best, second, _ = links.table()
    pairs = cells.neighbors(cell_of[np.column_stack([best, second])[is_used[second]]], min_rows)
    rows, units = sample.columns()
    rows = points(fitted.space, np.where(np.isnan(rows), means[units], rows))
    return join(cells, pairs, Valleys(cells, rows, cell_of[units], valley), min_rows)[cell_of], hits


def _sample_size(n_units: int, n_features: int) -> int:
    """Take 20 rows for each unit or more, and 4 even if they are wide."""
    return max(min(max(SAMPLED_ROWS, 20 * n_units), SAMPLED_VALUES // n_features), 4 * n_units)
