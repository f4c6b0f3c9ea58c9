"""Give every unit the mean target of its rows, and let the target shape the map if asked."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csom._data.table import CONVERTED_VALUES
from csom._data.uniform import UniformSample
from csom._map import Map
from csom._som import SOM
from csom._types import Floats, Units
from csom.analysis._common import distinct_pairs, with_codebook
from csom.analysis._passes import Links, add_rows, paired, ratio

VOTING_UNITS = 4
VOTE_FALLOFF = 8  # a unit 10% farther than the best gets half a vote
MOST_BORROWED_ROWS = 3.0
DETOUR = 100.0  # how much longer a step counts where no row links its two units
MOST_JOINT_VALUES = 1 << 24


class Targets(NamedTuple):
    """Numeric targets, made a few rows at a time since one-hot classes can be wide."""

    y: NDArray[Any]
    width: int
    expand: Callable[[NDArray[Any]], Floats]  # some of y -> (n, width), NaN where unknown


def unit_means(som: SOM, X: Any, targets: Targets) -> tuple[Floats, Floats]:
    """Return each unit's mean target, and the number of rows behind it, both (n_units, width).

    A row also votes, more weakly, on its runners-up. Those votes count for a few rows at most:
    they steady a unit that has few rows of its own without blurring one that has many.
    """
    fitted = som._fitted_map()
    n_units, width = len(fitted.codebook), targets.width
    own, borrowed = np.zeros((2, n_units, 2 * width))
    links, size = Links(n_units), max(1, CONVERTED_VALUES // (2 * width))
    for batch in paired(som, X, targets.y, "y", VOTING_UNITS):
        links.add(batch)
        placed = np.flatnonzero(batch.is_placed)
        for first in range(0, len(placed), size):
            part = slice(first, first + size)
            rows = part if len(placed) == len(batch.units) else placed[part]
            units, distances = batch.units[rows], batch.distances[rows]
            values = targets.expand(targets.y[batch.place][rows])
            is_known = ~np.isnan(values)
            votes = np.hstack([np.where(is_known, values, 0), is_known])
            weights = np.fmin(ratio(distances[:, :1], distances), 1) ** VOTE_FALLOFF
            add_rows(own, units[:, 0], votes)
            for rank in range(1, units.shape[1]):
                add_rows(borrowed, units[:, rank], votes * weights[:, rank, None])
    cap = MOST_BORROWED_ROWS / np.maximum(borrowed[:, width:], MOST_BORROWED_ROWS)
    sums = own[:, :width] + borrowed[:, :width] * cap
    support = own[:, width:] + borrowed[:, width:] * cap
    if not support.any(axis=0).all():
        raise ValueError("y has no known value for a row with observed features. Label some rows.")
    means = ratio(sums, support)
    alike: dict[bytes, list[int]] = {}  # the columns that are unknown on the same units
    for column in np.flatnonzero(~support.all(axis=0)).tolist():
        alike.setdefault((support[:, column] > 0).tobytes(), []).append(column)
    for columns in alike.values():
        donors = _donors(fitted, links.pairs, support[:, columns[0]] > 0)
        means[:, columns] = means[donors][:, columns]
    return means, support


def _donors(fitted: Map, links: Units, is_labelled: NDArray[np.bool_]) -> Units:
    """Return each unit's nearest labelled unit, by paths that keep to the data where they can."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    n_units, labelled = len(is_labelled), np.flatnonzero(is_labelled)
    links = distinct_pairs(links)
    pairs = distinct_pairs(links, fitted.topology.edges)
    # Squared lengths favour many short steps through the data over one leap across a gap.
    costs = fitted.unit_distances(pairs[:, 0], pairs[:, 1]) ** 2 + np.finfo(float).tiny
    costs[~np.isin(pairs @ (n_units, 1), links @ (n_units, 1))] *= DETOUR
    graph = csr_array((costs, tuple(pairs.T.astype(np.int32))), (n_units, n_units))
    *_, donors = dijkstra(graph, False, labelled, return_predecessors=True, min_only=True)
    for unit in np.flatnonzero(donors < 0):  # on a piece of the grid that has no labels
        distances = fitted.unit_distances(np.full_like(labelled, unit), labelled)
        donors[unit] = labelled[distances.argmin()]
    return donors


def shaped_by_target(som: SOM, X: Any, targets: Targets, weight: float, is_one_hot: bool) -> SOM:
    """Return `som` trained again on features and targets side by side, less the target columns.

    The targets get `weight` times the spread of the scaled features. The first map supplies the
    scaling, the grid, and stand-ins for the unknown targets.
    """
    fitted = som._fitted_map()
    space, n_features = fitted.space, fitted.space.n_features
    if space.metric == "cosine":
        raise ValueError("target_weight cannot be combined with metric='cosine'. Leave it at 0.")
    guesses, _ = unit_means(som, X, targets)
    sample = UniformSample(max(MOST_JOINT_VALUES // (n_features + targets.width), len(guesses)))
    for batch in paired(som, X, targets.y, "y"):
        placed = batch.is_placed
        sample.add(batch.dense(placed), targets.y[batch.place][placed], batch.units[placed, 0])
    rows, y, units = sample.columns()
    values = targets.expand(y)
    joint = np.hstack([space.scaled(rows), np.where(np.isnan(values), guesses[units], values)])
    features, values = joint[:, :n_features], joint[:, n_features:]
    variances = values.var(axis=0)
    variances = variances.sum() if is_one_hot else variances * len(variances)
    spread = math.sqrt(
        sum(np.nanvar(column) for column in features.T if not np.isnan(column).all())
    )
    values *= weight * spread / np.sqrt(np.where(variances > 0, variances, 1))

    params = som.get_params()
    params.update(shape=None, scale=None, feature_weights=None)
    params["topology"] = fitted.topology
    if not isinstance(som.init, str):
        start = space.scaled(np.reshape(som.init, fitted.codebook.shape))
        params["init"] = np.hstack([start, np.tile(values.mean(axis=0), (len(start), 1))])
    trained = SOM(**params).fit(joint).codebook_[:, :n_features]
    # A feature of weight 0 has left no trace in the joint map, and never affects a distance.
    factors = space.scaled(np.ones(n_features))
    return with_codebook(som, np.where(factors > 0, ratio(trained, factors), fitted.codebook))
