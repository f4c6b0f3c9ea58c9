"""Online training: one row at a time, ``w += rate * h(d(unit, winner)) * (x - w)``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from csom._core.online import Stepper, gather
from csom._training.neighborhoods import BuiltIn, Floats, Neighborhood

if TYPE_CHECKING:
    from csom.topology import Topology

Reals = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]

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


class Frame:
    """The coordinates that steps are taken in: ``(x - centre) * gain``.

    Only columns far from zero are centred, since that is where float32 needs it. In the others
    zero stays exact, so that non-negative rows give non-negative prototypes.
    """

    def __init__(self, codebook: Floats, rows: Reals, factors: Floats) -> None:
        low, high = codebook.min(axis=0), codebook.max(axis=0)
        low, high = np.minimum(low, rows.min(axis=0)), np.maximum(high, rows.max(axis=0))
        nearest_zero = np.clip(0, low, high)
        is_far = np.abs(nearest_zero) > np.maximum(-low, high) / 2
        self.centre = np.where(is_far, nearest_zero, 0)

        with np.errstate(over="ignore"):
            peak = (np.maximum(high - self.centre, self.centre - low) * factors).max()
        if not np.isfinite(peak):
            raise ValueError(
                "The scaled rows or prototypes overflow. Divide the data by a constant."
            )
        # The upper bound keeps the gain itself finite.
        exponent = min(PEAK_EXPONENT - np.frexp(peak)[1], 1000 - np.frexp(factors.max())[1], 1000)
        self.magnification = 2.0 ** int(exponent)
        self.gain = factors * self.magnification

    def enter(self, values: Floats, dtype: type[np.floating[Any]]) -> Reals:
        return ((values - self.centre) * self.gain).astype(dtype, copy=False)

    def gather(self, rows: Reals, order: Indices, out: Reals) -> bool:
        """Enter ``rows[order]`` into ``out``, and return whether they fit the frame."""
        return gather(rows, order, self.centre, self.gain, PEAK_LIMIT, out)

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
        What each difference is multiplied by in a distance; all positive.
    topology : Topology
    neighborhood : Neighborhood
    float32 : bool
        Whether to take the steps in float32, which is about twice as fast.
    n_threads : int
        0 for the default.
    """

    def __init__(
        self,
        codebook: Reals,
        factors: Floats | None,
        topology: Topology,
        neighborhood: Neighborhood,
        float32: bool,
        n_threads: int,
    ) -> None:
        self._start = np.array(codebook, dtype=np.float64)
        n_units, n_features = self._start.shape
        self._factors = np.ones(n_features) if factors is None else factors
        if not (self._factors > 0).all():
            raise ValueError("Online training needs a positive factor for every feature.")
        # The core counts units in its floating type.
        self._dtype = np.float32 if float32 and n_units <= 2**24 else np.float64
        self._n_threads = n_threads
        self._weighing = Weighing(topology, neighborhood, self._dtype)
        # Both wait for the first rows, which may lie far from the starting codebook.
        self._frame: Frame | None = None
        self._stepper: Stepper

        by_work = CHUNK_WORK // (n_units * (n_features + 8))
        by_size = CHUNK_VALUES // max(n_features, len(self._weighing.distinct), 8)
        self._chunk = max(min(by_work, by_size) // CHUNK_MULTIPLE, 1) * CHUNK_MULTIPLE

    def learn(self, rows: Reals, order: Indices, rates: Floats, sigmas: Floats) -> float:
        """Step on ``rows[order]``, and return the sum of the distances to the winners."""
        order = np.ascontiguousarray(order, dtype=np.intp)
        rates, sigmas = (np.ascontiguousarray(each, dtype=np.float64) for each in (rates, sigmas))
        if rows.shape[1] != self._start.shape[1] or not order.shape == rates.shape == sigmas.shape:
            raise ValueError("Each step needs a row as wide as the codebook, a rate and a sigma.")
        if order.size and not 0 <= order.min() <= order.max() < len(rows):
            raise IndexError(f"The order of the steps names a row outside the {len(rows)} given.")

        total = 0.0
        for first in range(0, len(order), self._chunk):
            steps = slice(first, first + self._chunk)
            framed, frame = self._framed(rows, order[steps])
            weights = self._weighing.for_steps(sigmas[steps])
            distances = self._stepper.learn(framed, rates[steps], sigmas[steps], **weights)
            if not np.isfinite(distances):
                raise ValueError(DIVERGED)
            total += distances / frame.magnification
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

    def _framed(self, rows: Reals, order: Indices) -> tuple[Reals, Frame]:
        """Return ``rows[order]`` in the frame, which is first replaced if they do not fit it."""
        framed = np.empty((len(order), rows.shape[1]), self._dtype)
        frame = self._frame
        if frame is None or not frame.gather(rows, order, framed):
            frame = self._reframe(rows, order)
            frame.gather(rows, order, framed)
        return framed, frame

    def _reframe(self, rows: Reals, order: Indices) -> Frame:
        sample = rows[order]
        if not np.isfinite(sample).all():
            place, column = np.argwhere(~np.isfinite(sample))[0]
            raise ValueError(
                f"Row {order[place]}, column {column} is {sample[place, column]}. "
                "Online training needs finite values: drop or fill it."
            )
        start = self.codebook()
        frame = Frame(start, sample, self._factors)
        self._stepper = Stepper(
            frame.enter(start, self._dtype),
            self._weighing.runs,
            self._weighing.built_in,
            self._n_threads,
        )
        self._start, self._frame = start, frame
        return frame
