"""Online training: one row at a time, ``w += rate * h(d(unit, winner)) * (x - w)``."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from csom._core.online import Stepper, gather
from csom._core.search import UnmatchedRow
from csom._core.staging import LINES, Stager
from csom._training.neighborhoods import BuiltIn, Neighborhood
from csom._types import Floats

if TYPE_CHECKING:
    from csom.topology import Topology

Reals = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Fill = Callable[[Floats, Floats, float, Reals], bool]  # (centre, gain, limit, out) -> all within

# A chunk of steps is one call into the core: brief enough for Ctrl-C, small enough for the cache.
CHUNK_WORK = 2**28
CHUNK_VALUES = 2**16
CHUNK_MULTIPLE = 16  # whole blocks of the core

# The largest value is scaled to about 2**44, and scaled again if a row passes 2**52. Squares then
# cannot overflow float32, and most of its range is left for small differences.
PEAK_EXPONENT = 44
PEAK_LIMIT = 2.0**52

DIVERGED = (
    "Online training diverged: the prototypes are no longer finite. Keep the learning rate "
    "times the neighborhood's weight between 0 and 1."
)


def _magnification(peak: Floats, factor: float) -> Floats:
    """Return the power of two that takes `peak` to its place, short of making `factor` overflow."""
    return np.ldexp(1.0, np.minimum(PEAK_EXPONENT - np.frexp(peak)[1], 1000 - np.frexp(factor)[1]))


@dataclass(frozen=True, eq=False)
class Frame:
    """The coordinates that steps are taken in: ``(x - centre) * gain``.

    Only columns far from zero are centred, since that is where float32 needs it. In the others
    zero stays exact, so that non-negative rows give non-negative prototypes. A column whose factor
    is zero is never compared with the others, so it gets a gain of its own.
    """

    centre: Floats
    gain: Floats
    magnification: float

    @classmethod
    def around(cls, codebook: Floats, rows: Reals, factors: Floats, may_centre: bool) -> Frame:
        low = np.fmin(codebook.min(axis=0), np.fmin.reduce(rows))  # these pass over gaps
        high = np.fmax(codebook.max(axis=0), np.fmax.reduce(rows))
        nearest_zero = np.clip(0, low, high)
        is_far = np.abs(nearest_zero) > np.maximum(-low, high) / 2
        centre = np.where(is_far & may_centre, nearest_zero, 0)

        reach = np.maximum(high - centre, centre - low)
        with np.errstate(over="ignore"):
            peak = (reach * factors).max()
        if not np.isfinite(peak):
            raise ValueError(
                "The scaled rows or prototypes overflow. Divide the data by a constant."
            )
        magnification = float(_magnification(peak, max(factors.max(), 0.5)))
        gain = np.where(factors > 0, factors * magnification, _magnification(reach, 1))
        return cls(centre, gain, magnification)

    def enter(self, values: Floats, dtype: type[np.floating[Any]]) -> Reals:
        return ((values - self.centre) * self.gain).astype(dtype, copy=False)

    def leave(self, values: Reals) -> Floats:
        return values / self.gain + self.centre


class Weighing:
    """Chooses the quickest way for a step to get its weights.

    The core evaluates a built-in neighbourhood on the topology's table. A user's function is
    asked for a chunk of steps at once, on the table's distinct distances. Where those are too
    many, or there is no table, Python is asked at every step.
    """

    def __init__(
        self, topology: Topology, neighborhood: Neighborhood, dtype: type[np.floating[Any]]
    ) -> None:
        self._topology, self._neighborhood = topology, neighborhood
        self._units = np.arange(topology.n_units)
        self.built_in: str | None = None
        self.distinct = np.empty(0)

        is_built_in = isinstance(neighborhood, BuiltIn)
        self._distances = runs = topology.distance_runs(dtype if is_built_in else np.float64)
        if runs is not None and isinstance(neighborhood, BuiltIn):
            self.runs, self.built_in = runs, neighborhood.name
        elif runs is not None and (distinct := self._few_distinct(runs[0])) is not None:
            self.distinct = distinct
            self.runs = (np.searchsorted(distinct, runs[0]).astype(dtype), *runs[1:])
        else:
            self.runs = (self._units.astype(dtype), np.zeros_like(self._units), len(self._units), 0)

    def _few_distinct(self, table: Reals) -> Floats | None:
        limit = max(2 * len(self._units), 1024)
        if len(np.unique(table[: 8 * limit])) > limit:  # spares sorting a large irregular table
            return None
        distinct = np.unique(table).astype(np.float64)
        return distinct if len(distinct) <= limit else None

    def for_steps(self, sigmas: Floats) -> dict[str, Any]:
        """Return the arguments that give ``Stepper.learn`` its weights."""
        if self.built_in:
            return {}
        if self.distinct.size and not isinstance(self._neighborhood, BuiltIn):
            return {"weights": self._neighborhood.for_sigmas(self.distinct, sigmas)}
        return {"weights_around": self._around}

    def _around(self, winner: int, sigma: float) -> Floats:
        if self._distances is None:
            distances = self._topology.distance(self._units, winner) / self._topology.step
        else:
            table, origin, run, stride = self._distances
            distances = table[origin[winner] + self._units + self._units // run * (stride - run)]
        return self._neighborhood(np.reshape(distances, len(self._units)), sigma)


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
        # The core counts units in its floating type.
        self._dtype = np.float32 if float32 and n_units <= 2**24 else np.float64
        self._n_threads = n_threads
        self._weighing = Weighing(topology, neighborhood, self._dtype)
        # Both wait for the first rows, which may lie far from the starting codebook.
        self._frame: Frame | None = None
        self._stepper: Stepper

        by_work = CHUNK_WORK // (n_units * (n_features + 8))
        self._row_width = n_features * (1 if is_plain else LINES)
        by_size = CHUNK_VALUES // max(self._row_width, len(self._weighing.distinct), 8)
        self._chunk = max(min(by_work, by_size) // CHUNK_MULTIPLE, 1) * CHUNK_MULTIPLE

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
        start = self.codebook()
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
