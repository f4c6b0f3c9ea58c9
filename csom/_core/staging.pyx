"""Rows as online steps need them under a metric, with gaps, or with factors of zero."""

import numpy as np

from libc.math cimport NAN, isfinite, isnan, sqrt

from .kernels cimport COUNTED, DESTINATION, OBSERVED, PROBE, STAGED_LINES, Rows
from .metric cimport ROW_SCRATCH, UNOBSERVED, USABLE, Row, Verdict, distance_of, stage
from .prototypes cimport COSINE, Codebook, Metric
from .rows cimport prefetch_row, row_at, view_rows, words
from .runtime cimport Arena, kernels

from .prototypes import METRICS
from .search import UnmatchedRow


ctypedef fused stored:
    float
    double

cdef enum:
    ROWS_AHEAD = 8

LINES = STAGED_LINES


cdef class Stager:
    """Sees rows as the search does, and turns the kernels' sums into the search's distances."""

    cdef Codebook space  # without prototypes
    cdef Arena arena
    cdef double* scratch
    cdef object factors

    def __init__(self, factors, metric, bint masked):
        cdef Py_ssize_t d = len(factors)
        self.factors, self.arena = factors, Arena()
        self.scratch = <double*>self.arena.take(ROW_SCRATCH * d * sizeof(double))
        self.space.kernels = kernels()
        self.space.metric, self.space.masked = <Metric><int>METRICS[metric], masked
        self.space.factors = <double*>words(factors, d)
        self.space.frame.features = d
        self.space.frame.centre = <double*>self.arena.take_zeroed(d * sizeof(double))
        self.space.zeros = self.space.frame.centre
        self.space.frames_float32 = False  # so that staged values are always float64

    def destinations(self, rows, const Py_ssize_t[::1] order):
        """Return the steps that are not skipped, where each pulls to, and its stretch.

        Destinations have NaN at gaps. Raises `UnmatchedRow` for a row that is not finite.
        """
        cdef Rows source
        cdef Row row
        cdef Verdict verdict
        cdef Py_ssize_t step, count = 0, n_steps = order.shape[0], d = self.space.frame.features
        view_rows(rows, d, &source)
        found = np.empty(n_steps, np.intp), np.empty((n_steps, d)), np.empty(n_steps)
        cdef Py_ssize_t[::1] steps = found[0]
        cdef double[:, ::1] destinations = found[1]
        cdef double[::1] stretches = found[2]
        row.scratch = self.scratch
        with nogil:
            for step in range(n_steps):
                prefetch_row(&source, order[min(step + ROWS_AHEAD, n_steps - 1)])
                verdict = stage(
                    &self.space, row_at(&source, order[step]), source.is_double, self.space.masked,
                    &row,
                )
                if verdict == UNOBSERVED:
                    continue
                if verdict != USABLE or not self.write_destination(&row, &destinations[count, 0]):
                    raise UnmatchedRow(order[step])
                steps[count], stretches[count] = step, row.stretch
                count += 1
        return tuple([array[:count] for array in found])

    cdef bint write_destination(self, const Row* row, double* out) noexcept nogil:
        """Returns whether the observed values are finite."""
        cdef const double* values = <const double*>row.values
        cdef Py_ssize_t j, d = self.space.frame.features
        # As in a batch: a direction over fewer components must not pull harder.
        cdef double length = 1 / sqrt(row.stretch) if self.space.metric == COSINE else 1
        cdef bint is_finite = True
        for j in range(d):
            out[j] = values[j] * length
            is_finite &= isfinite(values[j]) != 0
        if row.observed != NULL:
            for j in range(d):
                out[j] = out[j] if row.observed[j] else NAN
        return is_finite

    def spread(
        self,
        const double[:, ::1] destinations,
        const double[::1] stretches,
        const double[::1] centre,
        const double[::1] gain,
        double limit,
        stored[:, ::1] out,
    ):
        """Write each step's lines in a frame; return whether all values are within `limit`."""
        cdef Py_ssize_t step, j, d = destinations.shape[1]
        cdef const double* factors = self.space.factors
        cdef bint is_cosine = self.space.metric == COSINE
        cdef int outside = 0
        cdef double x, value, counted, lengthen
        cdef stored* lines
        with nogil:
            for step in range(destinations.shape[0]):
                lines, lengthen = &out[step, 0], sqrt(stretches[step])
                for j in range(d):
                    x = destinations[step, j]
                    lines[OBSERVED * d + j] = not isnan(x)
                    lines[COUNTED * d + j] = counted = (not isnan(x)) & (factors[j] > 0)
                    value = 0 if isnan(x) else x - centre[j]
                    lines[DESTINATION * d + j] = <stored>(value * gain[j])
                    outside |= not -limit <= value * gain[j] <= limit
                    value *= factors[j] * lengthen if is_cosine else gain[j] * counted
                    lines[PROBE * d + j] = <stored>value
        return not outside

    def distances(self, const double[::1] sums, const double[::1] stretches, double magnification):
        """Return the distances in the metric, from sums in a frame that magnifies so much."""
        found = np.empty(sums.shape[0])
        cdef double[::1] out = found
        cdef Py_ssize_t step
        cdef Row row
        if self.space.metric == COSINE:
            magnification = 1
        for step in range(sums.shape[0]):
            row.stretch = stretches[step]
            out[step] = distance_of(&self.space, &row, sums[step]) / magnification
        return found
