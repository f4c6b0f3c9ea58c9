"""A bounded, weighted sample of an endless stream of rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from csom._data.sparse import stacked
from csom._types import Floats

MOST_PIECES = 256
SLACK = 1.25  # how far past its capacity a reservoir may grow, so that it is seldom copied


class Piece(NamedTuple):
    """Rows, dense or CSR, with the weight and the priority of each."""

    rows: Any
    weights: Floats
    priorities: Floats


@dataclass(frozen=True, eq=False)
class Reservoir:
    """The `capacity` rows of highest priority, ``weight / uniform(0, 1]``. It is immutable.

    With `threshold` the highest priority left out, a kept row stands for
    ``max(weight, threshold)``. Any weighted sum over the sample is then an unbiased estimate of
    the stream's, and with equal weights every row is equally likely to be kept.
    """

    capacity: int
    pieces: tuple[Piece, ...] = ()
    threshold: float = 0.0

    def offered(self, rows: Any, weights: Floats, rng: np.random.Generator) -> Reservoir:
        """Return the reservoir after these rows, of which it keeps only copies."""
        priorities = weights / (1 - rng.random(len(weights)))
        chosen = np.flatnonzero(priorities > self.threshold)
        if not chosen.size:
            return self
        piece = Piece(rows[chosen], weights[chosen], priorities[chosen])
        grown = replace(self, pieces=(*self.pieces, piece))
        n_rows = sum(len(piece.weights) for piece in grown.pieces)
        is_untidy = n_rows > SLACK * self.capacity or len(grown.pieces) > MOST_PIECES
        return grown.compacted() if is_untidy else grown

    def compacted(self) -> Reservoir:
        """Return the same sample in one piece, in order of arrival."""
        rows, weights, priorities = zip(*self.pieces, strict=True)
        whole, threshold = Piece(stacked(rows), *map(np.concatenate, (weights, priorities))), 0.0
        if (excess := len(whole.weights) - self.capacity) > 0:
            ranked = np.argsort(whole.priorities, kind="stable")
            threshold = float(whole.priorities[ranked[excess - 1]])
            whole = Piece(*(values[np.sort(ranked[excess:])] for values in whole))
        return Reservoir(self.capacity, (whole,), max(threshold, self.threshold))

    def sample(self) -> tuple[Any, Floats]:
        """Return the rows, and the weight in the stream that each stands for."""
        tidy = self.compacted()
        return tidy.pieces[0].rows, np.maximum(tidy.pieces[0].weights, tidy.threshold)
