"""Online steps: one row at a time, ``w += rate * h(d(unit, winner)) * (x - w)``."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from csom._core.online import Stepper, gather
from csom._core.search import UnmatchedRow
from csom._core.staging import LINES, Stager
from csom._training.framing import PEAK_LIMIT, Frame
from csom._training.neighborhoods import Neighborhood
from csom._training.weighing import Weighing
from csom._types import Floats, Reals

if TYPE_CHECKING:
    from csom.topology import Topology

Indices = NDArray[np.intp]
Fill = Callable[[Floats, Floats, float, Reals], bool]  # (centre, gain, limit, out) -> all within

# A chunk of steps is one call into the core: brief enough for Ctrl-C, small enough for the cache.
CHUNK_WORK = 2**28
CHUNK_VALUES = 2**16
CHUNK_MULTIPLE = 16  # whole blocks of the core

DIVERGED = (
    "Online training diverged: the prototypes are no longer finite. Keep the learning rate "
    "times the neighborhood's weight between 0 and 1."
)


class OnlineLearner:
    """A codebook that learns from one row at a time.

    The result is the textbook algorithm's up to rounding. Its bytes depend on how the steps are
    divided among calls of `learn`, but not on the number of threads.

    Parameters
    ----------
    codebook : ndarray of shape (n_units, n_features)
        The prototypes to start from, in the user's units.
    factors : ndarray of shape (n_features,) or None
        What each difference is multiplied by in a distance. A column with 0 is learnt, but has no
        say in which unit wins.
    topology : Topology
    neighborhood : Neighborhood
    float32 : bool
        Whether to take the steps in float32, which is about twice as fast.
    n_threads : int
        0 for the default.
    metric : {"euclidean", "cosine", "manhattan"}
        What chooses the winner. Under cosine, steps go towards each row's direction.
    masked : bool
        Whether NaN is a gap, which is left out of the distance and of the move.

    Attributes
    ----------
    weight_seen : float
        The total weight of the steps so far. Rows with nothing observed, and zero rows under
        cosine, are skipped and do not count.
    """

    def __init__(
        self,
        codebook: Reals,
        factors: Floats | None,
        topology: Topology,
        neighborhood: Neighborhood,
        float32: bool,
        n_threads: int,
        metric: str = "euclidean",
        masked: bool = False,
    ) -> None:
        self._start = np.array(codebook, dtype=np.float64)
        n_units, n_features = self._start.shape
        self._factors = np.ones(n_features) if factors is None else np.array(factors, np.float64)
        if not ((self._factors >= 0).all() and self._factors.any()):
            raise ValueError("Online training needs factors of zero or more, and one above zero.")
        self._metric = metric
        is_plain = metric == "euclidean" and not masked and self._factors.all()
        self._stager = None if is_plain else Stager(self._factors, metric, masked)
        self._masked = masked
        self.weight_seen = 0.0
        self._dtype = np.float32 if float32 else np.float64
        self._n_threads = n_threads
        self._weighing = Weighing(topology, neighborhood, self._dtype)
        # Both wait for the first rows, which may lie far from the starting codebook.
        self._frame: Frame | None = None
        self._stepper: Stepper

        by_work = CHUNK_WORK // (n_units * (n_features + 8))
        self._row_width = n_features * (1 if is_plain else LINES)
        by_size = CHUNK_VALUES // max(self._row_width, len(self._weighing.distinct), 8)
        self._chunk = max(min(by_work, by_size) // CHUNK_MULTIPLE, 1) * CHUNK_MULTIPLE

    def expect(self, low: Floats, high: Floats) -> None:
        """Take note of the rows' range, which spares looking through the first of them."""
        if self._frame is None and self._stager is None:
            self._reframe(np.array([low, high]))

    def learn(
        self,
        rows: Reals,
        order: Indices,
        rates: Floats,
        sigmas: Floats,
        weights: Floats | None = None,
    ) -> float:
        """Step on ``rows[order]``, and return the sum of the distances to the winners.

        `weights`, one for each step, count only in that sum and in `weight_seen`.
        """
        order = np.ascontiguousarray(order, dtype=np.intp)
        rates, sigmas = (np.ascontiguousarray(each, dtype=np.float64) for each in (rates, sigmas))
        if rows.shape[1] != self._start.shape[1] or not order.shape == rates.shape == sigmas.shape:
            raise ValueError("Each step needs a row as wide as the codebook, a rate and a sigma.")
        if order.size and not 0 <= order.min() <= order.max() < len(rows):
            raise IndexError(f"The order of the steps names a row outside the {len(rows)} given.")

        total = 0.0
        for first in range(0, len(order), self._chunk):
            part = slice(first, first + self._chunk)
            taken, distances = self._take_steps(rows, order[part], rates[part], sigmas[part])
            if weights is None:
                self.weight_seen += len(distances)
            else:
                self.weight_seen += float(weights[part][taken].sum())
                distances *= weights[part][taken]
            total += float(distances.sum())
        return total

    def codebook(self) -> Floats:
        """Return the prototypes in the user's units. Values that never moved are exact."""
        if self._frame is None:
            return self._start.copy()
        prototypes = self._stepper.prototypes()
        if not np.isfinite(prototypes).all():
            raise ValueError(DIVERGED)
        unmoved = prototypes == self._frame.enter(self._start, self._dtype)
        return np.where(unmoved, self._start, self._frame.leave(prototypes))

    def snapshot(self) -> dict[str, Any] | None:
        """Return what `restore` needs to go on with the same bytes; `codebook` is rounded."""
        if self._frame is None:
            return None
        return {
            "start": self._start,
            "frame": vars(self._frame),
            "prototypes": self._stepper.prototypes(),
            "weight_seen": self.weight_seen,
        }

    def restore(self, snapshot: dict[str, Any] | None) -> None:
        """Take the place of the learner, with the same arguments, that gave `snapshot`."""
        if snapshot is not None:
            start, prototypes = snapshot["start"], snapshot["prototypes"]
            prototypes = prototypes.reshape(self._start.shape).astype(self._dtype)
            self._settle(start, Frame(**snapshot["frame"]), prototypes)
            self.weight_seen = float(snapshot["weight_seen"])

    def _take_steps(
        self, rows: Reals, order: Indices, rates: Floats, sigmas: Floats
    ) -> tuple[Indices | slice, Floats]:
        """Return which steps of a chunk were taken, and their distances."""
        stager = self._stager
        if stager is None:
            framed, frame = self._framed(
                len(order), partial(gather, rows, order), lambda: self._finite(rows, order)
            )
            return slice(None), np.sqrt(self._step(framed, rates, sigmas)) / frame.magnification

        try:
            taken, destinations, stretches = stager.destinations(rows, order)
        except UnmatchedRow as error:
            self._reject(rows, error.row)
        if not taken.size:
            return taken, np.empty(0)
        framed, frame = self._framed(
            len(taken), partial(stager.spread, destinations, stretches), lambda: destinations
        )
        sums = self._step(framed, rates[taken], sigmas[taken])
        return taken, stager.distances(sums, stretches, frame.magnification)

    def _step(self, framed: Reals, rates: Floats, sigmas: Floats) -> Floats:
        sums = self._stepper.learn(framed, rates, sigmas, **self._weighing.for_steps(sigmas))
        if sums is None:
            raise ValueError(DIVERGED)
        return sums

    def _framed(self, n_steps: int, fill: Fill, values: Callable[[], Reals]) -> tuple[Reals, Frame]:
        """Return what `fill` writes in the frame, first fitted to `values()` if they leave it."""
        framed: Reals = np.empty((n_steps, self._row_width), self._dtype)
        frame = self._frame
        if frame is None or not fill(frame.centre, frame.gain, PEAK_LIMIT, framed):
            frame = self._reframe(values())
            fill(frame.centre, frame.gain, PEAK_LIMIT, framed)
        return framed, frame

    def _reframe(self, values: Reals) -> Frame:
        start = self._start if self._frame is None else self.codebook()
        frame = Frame.around(start, values, self._factors, may_centre=self._metric != "cosine")
        self._settle(start, frame, frame.enter(start, self._dtype))
        return frame

    def _settle(self, start: Floats, frame: Frame, prototypes: Reals) -> None:
        self._stepper = Stepper(
            prototypes,
            self._weighing.runs,
            self._weighing.built_in,
            self._n_threads,
            self._metric if self._stager else None,
        )
        self._start, self._frame = start, frame

    def _finite(self, rows: Reals, order: Indices) -> Reals:
        chosen = rows[order]
        if not np.isfinite(chosen).all():
            self._reject(rows, order[np.isfinite(chosen).all(axis=1).argmin()])
        return chosen

    def _reject(self, rows: Reals, row: int) -> NoReturn:
        columns = np.flatnonzero(np.isinf(rows[row]) if self._masked else ~np.isfinite(rows[row]))
        if not columns.size:
            raise ValueError(f"The length of row {row} overflows. Rescale the data.") from None
        raise ValueError(
            f"Row {row}, column {columns[0]} is {rows[row, columns[0]]}. "
            "Online training needs finite values: drop or fill it."
        ) from None
