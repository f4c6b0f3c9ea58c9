"""Extra edges that join a topology whose own edges leave it in pieces."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from csom.topology._pairs import ROUNDING

if TYPE_CHECKING:
    from csom._types import Units
    from csom.topology._base import Topology

_VALUES_PER_BLOCK = 1 << 21


def connected_edges(topology: Topology) -> Units:
    """Return the edges, plus every piece's shortest ways out until there is one piece."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    links, units = np.asarray(topology.edges, np.intp).reshape(-1, 2), np.arange(topology.n_units)
    blocks = np.array_split(units, 1 + len(units) ** 2 // _VALUES_PER_BLOCK)
    while True:
        graph = csr_array((np.ones(len(links)), tuple(links.T.astype(np.int32))), (len(units),) * 2)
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
        bridges = np.column_stack([units, nearest])[gaps <= shortest[piece] * (1 + ROUNDING)]
        links = np.concatenate([links, np.unique(np.sort(bridges, axis=1), axis=0)])
