"""Any network as a map."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from csom.topology import _limits
from csom.topology._base import Topology, proven
from csom.topology._pairs import TopologyError, frozen, sorted_edges

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from csom._types import Floats, Units

_SOURCES_PER_SEARCH = 256


class Graph(Topology):
    """Units are the nodes of a connected graph, and distances its shortest paths.

    Parameters
    ----------
    adjacency : array or SciPy sparse matrix of shape (n_units, n_units)
        Entry (i, j) is the length of the edge between i and j (1 or True for plain edges), and 0
        where there is none. Edges run both ways; of two lengths, the shorter counts.
    positions : array of shape (n_units, 2), optional
        Where to draw and start the units. By default they are laid out from the distances.

    Examples
    --------
    >>> star = Graph.from_edges([(0, 1), (0, 2), (0, 3)])
    >>> float(star.distance(1, 3))
    2.0
    """

    _caches = (*Topology._caches, "_paths", "_last_search")
    _last_search: tuple[Units, Floats] | None = None

    def __init__(self, adjacency: Any, positions: ArrayLike | None = None) -> None:
        self._adjacency = _checked_adjacency(adjacency)
        self.n_units = self._adjacency.shape[0]
        if positions is not None:
            self.positions = frozen(np.array(positions, dtype=np.float64))
            if self.positions.shape != (self.n_units, 2) or not np.isfinite(self.positions).all():
                raise ValueError(
                    f"positions must be finite and of shape ({self.n_units}, 2); "
                    f"got shape {self.positions.shape}."
                )

    @classmethod
    def from_edges(cls, edges: ArrayLike, positions: ArrayLike | None = None) -> Graph:
        """Build a graph from ``(m, 2)`` pairs of unit numbers, each an edge of length 1."""
        from scipy.sparse import coo_array

        pairs = np.asarray(edges)
        if pairs.shape[1:] != (2,) or pairs.dtype.kind not in "iu" or pairs.min(initial=0) < 0:
            raise ValueError(
                "edges must be pairs of unit numbers from 0, such as [(0, 1), (1, 2)]; "
                f"got {pairs.dtype} of shape {pairs.shape}."
            )
        _, n_units = _limits.checked_shape((1, int(pairs.max(initial=0)) + 1))
        links = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(n_units, n_units))
        return cls(links.tocsr(), positions)

    @classmethod
    def from_shape(cls, shape: tuple[int, int]) -> Topology:
        """Refuse: a shape does not describe a graph."""
        raise TopologyError("A Graph needs its edges: pass topology=Graph(adjacency).")

    @proven
    def distance(self, i: Any, j: Any) -> Floats:
        """Return the length of the shortest path between units `i` and `j`."""
        i, j = np.asarray(i, dtype=np.intp), np.asarray(j, dtype=np.intp)
        if j.size < i.size:
            i, j = j, i
        if 16 * self.n_units**2 <= _limits.TABLE_BYTES:
            paths, is_known = self._paths
            if len(sources := np.unique(i[~is_known[i]])):
                paths[sources] = self._search(sources)
                is_known[sources] = True
            return paths[i, j]
        sources, rank = np.unique(i, return_inverse=True)
        rank, j = np.broadcast_arrays(rank.reshape(i.shape), j)
        distances = np.empty(rank.shape)
        for start in range(0, len(sources), _SOURCES_PER_SEARCH):
            paths = self._paths_from(sources[start : start + _SOURCES_PER_SEARCH])
            here = (rank >= start) & (rank < start + len(paths))
            distances[here] = paths[rank[here] - start, j[here]]
        return distances

    @cached_property
    def _paths(self) -> tuple[Floats, NDArray[np.bool_]]:
        """A table of all paths, and which of its lines have been asked for and filled."""
        return np.empty((self.n_units, self.n_units)), np.zeros(self.n_units, bool)

    def _search(self, sources: Units) -> Floats:
        from scipy.sparse.csgraph import dijkstra

        return dijkstra(self._adjacency, directed=False, indices=sources)

    def _paths_from(self, sources: Units) -> Floats:
        """Search from `sources`, remembering the last answer: a row of tiles asks for it again."""
        search = self._last_search
        if search is None or not np.array_equal(search[0], sources):
            search = self._last_search = sources, self._search(sources)
        return search[1]

    @cached_property
    def edges(self) -> Units:
        """``(m, 2)`` edges of the graph, each once."""
        first, second = (self._adjacency + self._adjacency.T).nonzero()
        return frozen(sorted_edges([np.column_stack([first, second])[first < second]]))

    @cached_property
    def step(self) -> float:
        """The median length of an edge."""
        return float(np.median(self._adjacency.data)) if self._adjacency.nnz else 1.0

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.n_units} units and {len(self.edges)} edges>"


def _checked_adjacency(adjacency: Any) -> Any:
    """Return the edges as a sparse upper triangle, each with the shorter of its two lengths."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    matrix = adjacency if sparse.issparse(adjacency) else np.asarray(adjacency)
    shape = matrix.shape
    if len(shape) != 2 or not 0 < shape[0] == shape[1] or matrix.dtype.kind not in "biuf":
        raise ValueError(
            f"adjacency must be a square matrix of numbers; got {matrix.dtype} of shape {shape}. "
            "For a list of pairs, use Graph.from_edges; for NetworkX, its to_scipy_sparse_array."
        )
    links = sparse.csr_array(matrix, dtype=np.float64).tocoo()
    faulty = np.flatnonzero(~np.isfinite(links.data) | (links.data < 0))
    if faulty.size:
        at = faulty[0]
        raise TopologyError(
            f"The edge between units {links.row[at]} and {links.col[at]} has length "
            f"{links.data[at]}. Lengths must be positive and finite, or 0 for no edge."
        )
    real = np.flatnonzero((links.data > 0) & (links.row != links.col))
    real = real[np.argsort(links.data[real], kind="stable")]
    # SciPy's graph routines take only 32-bit indices.
    ends = np.sort([links.row[real], links.col[real]], axis=0).astype(np.int32)
    _, shortest = np.unique(ends[0] * np.int64(shape[0]) + ends[1], return_index=True)
    upper = sparse.csr_array((links.data[real[shortest]], tuple(ends[:, shortest])), shape=shape)
    n_parts, part = connected_components(upper, directed=False)
    if n_parts > 1:
        raise TopologyError(
            f"The graph falls into {n_parts} parts: there is no path between units 0 and "
            f"{np.argmax(part != part[0])}. Join the parts, with a long edge if need be."
        )
    return upper
