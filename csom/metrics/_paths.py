"""The Kaski-Lagus error, which follows paths over the map."""

from __future__ import annotations

import numpy as np

from csom._core.paths import path_lengths
from csom._som import SOM, Data
from csom.metrics._common import opened, placed_matches
from csom.metrics._pair_counts import PairCounts


def kaski_lagus_error(som: SOM, X: Data) -> float:
    """Return the mean length of the way from a row, via its best unit, to its second best.

    The way leads to the best prototype, then from prototype to prototype along the topology's
    `edges`, by the route that is shortest in the data space. So one number, in the units of the
    quantization error, charges for both coarseness and folds. Lower is better.

    Where the edges leave the map in pieces, the pieces are joined at their closest units.
    """
    fitted, n_threads = opened(som)
    table, n_units = fitted.table(X, n_threads), len(fitted.codebook)
    total, pairs = 0.0, PairCounts(n_units)
    for units, distances in placed_matches(fitted, table, min(2, n_units), n_threads):
        total += float(distances[:, 0].sum())
        best, second = units[:, 0], units[:, -1]
        pairs.add(np.minimum(best, second), np.maximum(best, second))
    starts, ends, counts = pairs.table()
    edges = fitted.topology._connected_edges
    paths = path_lengths(edges, fitted.unit_distances(*edges.T), n_units, starts, ends, n_threads)
    return float((total + (paths * counts).sum()) / counts.sum()) if len(counts) else np.nan
