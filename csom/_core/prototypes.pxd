from .kernels cimport Frame, Kernels, Rows
from .runtime cimport Arena


# Everything that is needed to rank a row's candidate units.
cdef struct Codebook:
    const Kernels* kernels
    Py_ssize_t n_units
    const double* values   # [n_units][features], as published
    const double* factors
    Frame frame
    bint frames_float32    # whether the frame's float32 constants are in range
    float* table           # [n_units, rounded up to whole vectors][frame.padded]


cdef class Prototypes:
    cdef Codebook codebook
    cdef Arena arena
    cdef object arrays

    cdef int place_frame(self, const Rows* units) except -1
    cdef void find_centre(self) noexcept nogil


cdef inline const float* table_row(const Codebook* codebook, Py_ssize_t unit) noexcept nogil:
    return codebook.table + unit * codebook.frame.padded


cdef inline double exact_distance(
    const Codebook* codebook, const Rows* rows, Py_ssize_t row, Py_ssize_t unit
) noexcept nogil:
    return codebook.kernels.exact_distance(
        rows, row, codebook.values + unit * rows.features, codebook.factors
    )
