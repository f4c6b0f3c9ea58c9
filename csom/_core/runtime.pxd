from .kernels cimport Kernels

ctypedef void (*Task)(void* job, Py_ssize_t task, int thread) noexcept nogil

cdef const Kernels* kernels() noexcept nogil
cdef double seconds() noexcept nogil
cdef int team_size(int n_threads, double cycles) except -1
cdef int run_tasks(Task run, void* job, Py_ssize_t n_tasks, int team) except -1
cdef void run_briefly(Task run, void* job, Py_ssize_t n_tasks, int team) noexcept nogil


cdef class Arena:
    cdef void* blocks
    cdef void* take(self, size_t size) except NULL
    cdef void* take_zeroed(self, size_t size) except NULL
