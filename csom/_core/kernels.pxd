# The C side of the core; simd/kernels.h documents every entry.

cdef extern from "simd/kernels.h" nogil:
    ctypedef struct Kernels:
        const char* name
        int f32_lanes, f64_lanes

    int csom_usable_targets(const Kernels** targets)
    int lowest_bit(unsigned bits)
