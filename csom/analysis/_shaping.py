"""Let the targets shape a map, by training on them beside the features."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from csom._data.uniform import UniformSample
from csom._som import SOM
from csom.analysis._common import ratio, with_codebook
from csom.analysis._labelling import Classes, Numbers, unit_means
from csom.analysis._passes import batches, paired

MOST_JOINT_VALUES = 1 << 24


def shaped_by_target(som: SOM, X: Any, targets: Numbers, weight: float) -> SOM:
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
    for batch in paired(batches(som, X, copied=True), targets.y, "y"):
        placed = batch.is_placed
        sample.add(batch.dense(placed), targets.y[batch.place][placed], batch.units[placed, 0])
    rows, y, units = sample.columns()
    values = targets.expand(y)
    joint = np.hstack([space.scaled(rows), np.where(np.isnan(values), guesses[units], values)])
    features, values = joint[:, :n_features], joint[:, n_features:]
    variances = values.var(axis=0)
    variances = variances.sum() if isinstance(targets, Classes) else variances * len(variances)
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
