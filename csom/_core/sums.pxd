from .kernels cimport Rows, Totals
from .prototypes cimport Codebook, Prototypes
from .runtime cimport Arena


cdef class Sums:
    cdef Prototypes prototypes
    cdef object memory
    cdef Totals totals                 # of the first strand
    cdef Py_ssize_t width              # of a unit's sums, without padding
    cdef Py_ssize_t n_strands, strand_size, block
    cdef readonly bint is_about_zero
    cdef Py_ssize_t n_rows             # so far


# Some consecutive rows, on their way into the sums.
cdef struct Adding:
    const Codebook* codebook
    Rows rows
    Totals totals
    Py_ssize_t n_strands, strand_size, block
    Py_ssize_t first_row               # among all those summed
    Py_ssize_t n_blocks                # that these rows touch
    double* scratch                    # [thread][room]
    Py_ssize_t room


cdef class Addition:
    cdef Adding adding
    cdef object arrays
    cdef Arena arena
    cdef bint is_done

    cdef int begin(self, int team) except -1


cdef inline Py_ssize_t block_start(const Adding* adding, Py_ssize_t block) noexcept nogil:
    """Blocks are counted from the one that holds the first of these rows."""
    return min(max(block * adding.block - adding.first_row % adding.block, 0), adding.rows.count)

cdef void add_block(
    const Adding* adding, Py_ssize_t block, Py_ssize_t first_unit, Py_ssize_t n_units, int thread
) noexcept nogil
