"""The Kaski-Lagus error, which follows paths over the map."""

from __future__ import annotations

from typing import Any

import numpy as np

from csom._map import RADIUS_TOLERANCE, Map
from csom._som import SOM, Data
from csom._types import Floats, Units
from csom.metrics._common import opened, placed_matches
from csom.topology import Topology

_VALUES_PER_BLOCK = 1 << 21


def kaski_lagus_error(som: SOM, X: Data) -> float:
    """Return the mean length of the way from a row, via its best unit, to its second best.

    The way leads to the best prototype, then from prototype to prototype along the topology's
    `edges`, by the route that is shortest in the data space. So one number, in the units of the
    quantization error, charges for both coarseness and folds. Lower is better.

    Where the edges leave the map in pieces, the pieces are joined at their closest units.
    """
    fitted, n_threads = opened(som)
    table, n_units = fitted.table(X), len(fitted.codebook)
    total, pairs, counts = 0.0, [], []
    for units, distances in placed_matches(fitted, table, min(2, n_units), n_threads):
        total += float(distances[:, 0].sum())
        found, count = np.unique(
            units.min(axis=1) * n_units + units.max(axis=1), return_counts=True
        )
        pairs.append(found)
        counts.append(count)
    distinct, place = np.unique(np.concatenate(pairs), return_inverse=True)
    if n_units > 1:
        lengths = _path_lengths(fitted, *np.divmod(distinct, n_units))
        total += float((lengths[place] * np.concatenate(counts)).sum())
    n_rows = sum(int(count.sum()) for count in counts)
    return total / n_rows if n_rows else np.nan


def _path_lengths(fitted: Map, starts: Units, ends: Units) -> Floats:
    from scipy.sparse.csgraph import dijkstra

    n_units, links = len(fitted.codebook), _connected_edges(fitted.topology)
    link_lengths = fitted.unit_distances(*links.T)
    graph = _graph(links, link_lengths, n_units)
    lengths = np.full(len(starts), np.inf)
    # By the triangle inequality, no detour beats a direct link. 1 - cos does not obey it.
    direct = np.isin(starts * n_units + ends, links.min(axis=1) * n_units + links.max(axis=1))
    direct &= fitted.space.metric != "cosine"
    lengths[direct] = fitted.unit_distances(starts[direct], ends[direct])
    # Most other paths are short, and a search that may stop early is far cheaper.
    typical, block = float(link_lengths.mean()), max(1, _VALUES_PER_BLOCK // n_units)
    for limit in (4 * typical, 16 * typical, np.inf):
        unknown = np.flatnonzero(np.isinf(lengths))
        sources, rank = np.unique(starts[unknown], return_inverse=True)
        for first in range(0, len(sources), block):
            paths = dijkstra(graph, False, sources[first : first + block], limit=limit)
            here = (rank >= first) & (rank < first + block)
            lengths[unknown[here]] = paths[rank[here] - first, ends[unknown[here]]]
    return lengths


def _graph(links: Units, lengths: Floats, n_units: int) -> Any:
    from scipy.sparse import csr_array

    # A stored zero stays an edge, as it must between identical prototypes.
    return csr_array((lengths, tuple(links.T.astype(np.int32))), shape=(n_units, n_units))


def _connected_edges(topology: Topology) -> Units:
    """Return the edges, plus every piece's shortest ways out until there is one piece."""
    from scipy.sparse.csgraph import connected_components

    links, units = np.asarray(topology.edges, dtype=np.intp), np.arange(topology.n_units)
    blocks = np.array_split(units, 1 + len(units) ** 2 // _VALUES_PER_BLOCK)
    while True:
        graph = _graph(links, np.ones(len(links)), len(units))
        n_pieces, piece = connected_components(graph, directed=False)
        if n_pieces == 1:
            return links
        gaps, nearest = np.empty(len(units)), np.empty_like(units)
        for block in blocks:
            apart = piece[block, None] != piece
            distances = np.where(apart, topology.distance(block[:, None], units), np.inf)
            gaps[block], nearest[block] = distances.min(axis=1), distances.argmin(axis=1)
        shortest = np.full(n_pieces, np.inf)
        np.minimum.at(shortest, piece, gaps)
        bridges = np.column_stack([units, nearest])[
            gaps <= shortest[piece] * (1 + RADIUS_TOLERANCE)
        ]
        links = np.concatenate([links, np.unique(np.sort(bridges, axis=1), axis=0)])
