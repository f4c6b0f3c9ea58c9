# The C side of the core; simd/kernels.h documents every entry.

cdef extern from "simd/kernels.h" nogil:
    ctypedef struct Product:
        const double* a
        const double* b
        double* out
        Py_ssize_t rows, depth, columns
        Py_ssize_t a_row_stride, a_column_stride, b_row_stride, out_row_stride
        bint add

    ctypedef struct Kernels:
        const char* name
        int f32_lanes, f64_lanes
        void (*multiply)(const Product* product) noexcept nogil

    int csom_usable_targets(const Kernels** targets)
    int lowest_bit(unsigned bits)
