"""A codebook twice over: its exact values, and a centred float32 copy to shortlist with."""

import numpy as np

from libc.float cimport FLT_MAX, FLT_MIN
from libc.math cimport INFINITY, fabs, frexp, isfinite, ldexp, sqrt

from .kernels cimport Rows
from .rows cimport ceil_divide, round_up, view_rows, words
from .runtime cimport kernels

cdef enum:
    MAX_UNITS = 1 << 23  # the tiles count positions in float32
    CENTRE_SAMPLE = 16
    MOST_CENTRE_ROUNDS = 30

# Squared float64 distances neither overflow nor vanish between these.
cdef double MIN_SPREAD = 1e-140, MAX_SPREAD = 1e140
cdef float FAR_AWAY = 1e18

LEAST_SPREAD = MIN_SPREAD
METRICS = {"euclidean": EUCLIDEAN, "cosine": COSINE, "manhattan": MANHATTAN}


cpdef check_unit_count(Py_ssize_t count):
    if count > MAX_UNITS:
        raise ValueError(
            f"The map has {count:,} units, but the limit is {MAX_UNITS:,}. Use a smaller shape."
        )


cdef class Prototypes:
    """The codebook in a frame where its largest coordinate is between 1/2 and 1.

    Centring spares float32 from the data's offset, and the gain from its magnitude.
    """

    def __init__(self, values, factors=None, metric="euclidean", bint masked=False):
        cdef Codebook* codebook = &self.codebook
        cdef Rows units
        cdef Py_ssize_t unit, j
        cdef double* ones
        values = np.ascontiguousarray(values, dtype=np.float64)
        view_rows(values, -1, &units)
        check_unit_count(units.count)
        if not units.count or not units.features:
            raise ValueError("A codebook needs at least one unit and one feature.")
        codebook.has_factors = factors is not None
        self.arrays = values, factors
        self.arena = Arena.__new__(Arena)

        codebook.kernels = kernels()
        codebook.n_units = units.count
        codebook.values = <const double*>units.data
        if codebook.has_factors:
            codebook.factors = <double*>words(factors, units.features)
        else:
            codebook.factors = ones = <double*>self.arena.take(units.features * sizeof(double))
            for j in range(units.features):
                ones[j] = 1
        codebook.metric, codebook.masked = METRICS[metric], masked
        codebook.frame.features = units.features
        codebook.zeros = <double*>self.arena.take_zeroed(units.features * sizeof(double))
        if codebook.metric == COSINE:
            self.turn_to_directions()
        self.place_frame()

        cdef Py_ssize_t padded = codebook.frame.padded
        cdef Py_ssize_t lines = round_up(units.count, codebook.kernels.f32_lanes)
        codebook.table = <float*>self.arena.take(lines * padded * sizeof(float))
        with nogil:
            for unit in range(units.count):
                codebook.kernels.to_frame(
                    &codebook.frame, values_of(codebook, unit), True, codebook.table + unit * padded
                )
            for j in range(units.count * padded, lines * padded):
                codebook.table[j] = FAR_AWAY

    @property
    def shape(self):
        return self.codebook.n_units, self.codebook.frame.features

    @property
    def group(self):
        """Units in a register tile; the rank of a projection is a multiple of this."""
        return self.codebook.kernels.group

    @property
    def lanes(self):
        return self.codebook.kernels.f32_lanes

    def centred(self):
        """The frame coordinates as a float64 array."""
        cdef Py_ssize_t unit, j, d = self.codebook.frame.features
        cdef const float* source
        result = np.empty((self.codebook.n_units, d))
        cdef double* out = <double*>words(result, result.size)
        with nogil:
            for unit in range(self.codebook.n_units):
                source = table_row(&self.codebook, unit)
                for j in range(d):
                    out[unit * d + j] = source[j]
        return result

    cdef int turn_to_directions(self) except -1:
        cdef Codebook* codebook = &self.codebook
        cdef Py_ssize_t unit, d = codebook.frame.features
        cdef double* directions = <double*>self.arena.take(codebook.n_units * d * sizeof(double))
        for unit in range(codebook.n_units):
            if not 0 < to_direction(
                codebook, values_of(codebook, unit), True, codebook.factors, directions + unit * d
            ) < INFINITY:
                raise ValueError(
                    f"Prototype {unit} is zero or too large, so it has no cosine distance."
                )
        codebook.values = directions
        return 0

    cdef int place_frame(self) except -1:
        cdef Codebook* codebook = &self.codebook
        cdef Frame* frame = &codebook.frame
        cdef Py_ssize_t j, d = frame.features, padded = round_up(d, codebook.kernels.f32_lanes)
        cdef Rows units = Rows(<char*>codebook.values, codebook.n_units, d, 8 * d, True)
        cdef size_t size = padded * (6 * sizeof(double) + 3 * sizeof(float))
        cdef double* stats = <double*>self.arena.take_zeroed(size)
        cdef float* floats = <float*>(stats + 6 * padded)
        frame[0] = Frame(
            d, padded, stats + 4 * padded, stats + 5 * padded,
            floats, floats + padded, floats + 2 * padded,
        )
        self.find_centre()

        cdef double spread = 0, reach, gain
        cdef int exponent
        for j in range(d):
            stats[j] = stats[padded + j] = frame.centre[j]
        codebook.kernels.add_column_stats(&units, 0, units.count, frame.centre, stats, padded)
        for j in range(d):
            reach = max(frame.centre[j] - stats[j], stats[padded + j] - frame.centre[j])
            reach *= codebook.factors[j]
            spread = max(spread, reach if isfinite(reach + stats[2 * padded + j]) else INFINITY)
        if spread > MAX_SPREAD:
            raise ValueError(
                f"The prototypes lie up to {spread:.3g} apart, but squared distances need a "
                f"spread under {MAX_SPREAD:g}. Rescale the data."
            )

        self.spread = spread
        # Prototypes that decay towards a point must not be told apart where float64 cannot.
        frexp(max(spread, MIN_SPREAD) if spread else 0, &exponent)
        codebook.frames_float32 = True
        for j in range(d):
            gain = frame.gain[j] = ldexp(codebook.factors[j], -exponent)
            if fabs(frame.centre[j]) > FLT_MAX or gain > FLT_MAX or 0 < gain < FLT_MIN:
                codebook.frames_float32 = False
                continue
            frame.high[j] = <float>frame.centre[j]
            frame.low[j] = <float>((frame.high[j] - frame.centre[j]) * gain)
            frame.gain32[j] = <float>gain
        return 0

    cdef void find_centre(self) noexcept nogil:
        """Approach the geometric median of a few units by Weiszfeld's iteration.

        A mean would follow one far prototype away from all the others. A median per column would
        leave the subspace that the prototypes span.
        """
        cdef const Codebook* codebook = &self.codebook
        cdef Py_ssize_t i, j, d = codebook.frame.features
        cdef Py_ssize_t step = ceil_divide(codebook.n_units, CENTRE_SAMPLE) | 1
        cdef Py_ssize_t count = ceil_divide(codebook.n_units, step)
        cdef double* centre = codebook.frame.centre
        cdef double weights[CENTRE_SAMPLE]
        cdef double total, share, nearness = 0
        cdef const double* unit
        for i in range(CENTRE_SAMPLE):
            weights[i] = 1
        for _ in range(MOST_CENTRE_ROUNDS):
            total = weights[0]
            for j in range(d):
                centre[j] = codebook.values[j]
            for i in range(1, count):
                total += weights[i]
                share = weights[i] / total
                unit = values_of(codebook, i * step)
                for j in range(d):
                    centre[j] += share * (unit[j] - centre[j])
            total = 0
            for i in range(count):
                weights[i] = 1 / sqrt(codebook.kernels.exact_sum(
                    centre, True, False, values_of(codebook, i * step), codebook.factors, 0, d
                ))
                if not 0 < weights[i] < INFINITY:
                    return
                total += weights[i]
            if total < 1.1 * nearness:
                return
            nearness = total
