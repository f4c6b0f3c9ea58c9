"""Counts of pairs of units, and the paths between them."""

from collections import Counter

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import csom
from csom._core.paths import path_lengths
from csom.metrics._pair_counts import PairCounts


def test_pairs_are_counted_over_many_parts_except_the_negative_ones(rng):
    pairs, counter = rng.integers(-1, 20, (1000, 2)), PairCounts(20)
    for part in (pairs[:0], *np.array_split(pairs, 30)):
        counter.add(*part.T)
    expected = Counter(pair for pair in map(tuple, pairs.tolist()) if min(pair) >= 0)
    found = np.column_stack(counter.table()).tolist()
    assert found == [[*pair, count] for pair, count in sorted(expected.items())]


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("kept", [1.0, 0.4], ids=["whole", "in pieces"])
def test_paths_agree_with_scipy(rng, kept, n_threads):
    edges = csom.Hexagonal(14, 15).edges
    edges = edges[rng.random(len(edges)) < kept]
    lengths = rng.integers(4, size=len(edges)) * rng.lognormal(size=len(edges))
    starts, ends = np.sort(rng.integers(210, size=2000)), rng.integers(210, size=2000)
    expected = dijkstra(csr_array((lengths, tuple(edges.T.astype(np.int32))), (210, 210)), False)
    found = path_lengths(edges, lengths, 210, starts, ends, n_threads)
    np.testing.assert_allclose(found, expected[starts, ends])
