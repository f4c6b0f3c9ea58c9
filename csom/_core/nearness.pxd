from .kernels cimport Kernels

cdef int order_by_nearness(
    const Kernels* kernels, const float* points, Py_ssize_t padded, int* order, Py_ssize_t count,
    Py_ssize_t run,
) except -1
