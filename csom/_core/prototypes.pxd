from libc.math cimport sqrt

from .kernels cimport Frame, Kernels
from .runtime cimport Arena


cdef extern from *:
    """
    #define UNDERFLOWED_LENGTH 1e-200 /* a squared length whose terms may have vanished */
    """
    const double UNDERFLOWED_LENGTH


cdef enum Metric:
    EUCLIDEAN, COSINE, MANHATTAN


# Everything that is needed to rank a row's candidate units.
cdef struct Codebook:
    const Kernels* kernels
    Py_ssize_t n_units
    Metric metric
    bint masked            # whether NaN in a row is a gap
    const double* values   # [n_units][features]: as published, or their directions under cosine
    const double* factors
    bint has_factors       # or else all are 1
    const double* zeros
    Frame frame
    bint frames_float32    # whether the frame's float32 constants are in range
    float* table           # [n_units, rounded up to whole vectors][frame.padded]


cdef class Prototypes:
    cdef Codebook codebook
    cdef Arena arena
    cdef object arrays
    cdef readonly double spread  # the furthest that a scaled value lies from the centre

    cdef int turn_to_directions(self) except -1
    cdef int place_frame(self) except -1
    cdef void find_centre(self) noexcept nogil


cdef inline const float* table_row(const Codebook* codebook, Py_ssize_t unit) noexcept nogil:
    return codebook.table + unit * codebook.frame.padded


cdef inline const double* values_of(const Codebook* codebook, Py_ssize_t unit) noexcept nogil:
    return codebook.values + unit * codebook.frame.features


cdef inline double squared_length(
    const Codebook* codebook, const void* x, bint is_double, const double* factors
) noexcept nogil:
    return codebook.kernels.exact_sum(
        x, is_double, False, codebook.zeros, factors, 0, codebook.frame.features
    )


cdef inline double to_direction(
    const Codebook* codebook, const void* x, bint is_double, const double* factors, double* out
) noexcept nogil:
    """Write x / |x * factors|. Returns 0 if x has no direction, and no finite value on overflow."""
    cdef double squared = squared_length(codebook, x, is_double, factors)
    if squared < UNDERFLOWED_LENGTH:
        codebook.kernels.widen(x, is_double, codebook.frame.features, 1e200, out)
        x, is_double = out, True
        squared = squared_length(codebook, x, is_double, factors)
    codebook.kernels.widen(x, is_double, codebook.frame.features, 1 / sqrt(squared), out)
    return squared
