"""Laying columns side by side as rows."""

import numpy as np

from .kernels cimport PREFETCH, Rows
from .rows cimport CACHE_LINE, Strided, ceil_divide, view_rows, view_strided, words
from .runtime cimport Arena, run_tasks, team_size

ctypedef fused source_t:
    float
    double

ctypedef fused target_t:
    float
    double

cdef enum:
    GROUP = 4               # columns read side by side
    STRIPE_VALUES = 1 << 12  # written before moving down, so that they stay in the nearest cache
    LEAST_STRIPE_ROWS = 128
    TASK_VALUES = 1 << 15


cdef struct Column:
    const char* data
    Py_ssize_t stride
    bint is_double


cdef struct CopyJob:
    const Column* columns
    const Py_ssize_t* indices
    Rows out
    Py_ssize_t first, stripe, rows_per_task


cdef class ColumnViews:
    """Float32 or float64 columns of equal length, with any strides, read in place.

    They are given as a list, or as the rows of one array.
    """

    cdef Column* columns
    cdef Py_ssize_t n_rows
    cdef object arrays
    cdef Arena arena

    def __init__(self, arrays):
        cdef Strided view
        cdef Py_ssize_t i, j = 0
        self.arrays, self.arena = arrays, Arena.__new__(Arena)
        self.n_rows = len(arrays[0])
        self.columns = <Column*>self.arena.take(len(arrays) * sizeof(Column))
        for array in arrays if isinstance(arrays, list) else [arrays]:
            view_strided(array, &view)
            if view.shape[2] != self.n_rows or j + view.shape[1] > len(arrays):
                raise ValueError("The columns must have the same length.")
            for i in range(view.shape[1]):
                self.columns[j] = Column(
                    view.data + i * view.strides[1], view.strides[2], view.is_double
                )
                j += 1

    def rows(self, which, dtype, int n_threads=0):
        """Copy the rows of a slice without a step, or those of an array of indices."""
        cdef CopyJob job
        cdef Py_ssize_t n, d = len(self.arrays)
        job.columns, job.indices, job.first = self.columns, NULL, 0
        if isinstance(which, slice):
            job.first, stop, _ = which.indices(self.n_rows)
            n = max(stop - job.first, 0)
        elif n := len(which):
            which = np.ascontiguousarray(which, np.intp)
            if which.min() < 0 or which.max() >= self.n_rows:
                raise IndexError("A row is outside the table.")
            job.indices = <Py_ssize_t*>words(which, n)
        out = np.empty((n, d), dtype)
        if n:
            view_rows(out, d, &job.out)
            job.stripe = max(LEAST_STRIPE_ROWS, STRIPE_VALUES // d)
            job.rows_per_task = max(job.stripe, TASK_VALUES // d)
            team = team_size(n_threads, n * d * (1.0 if job.indices == NULL else 8.0))
            run_tasks(copy_share, &job, ceil_divide(n, job.rows_per_task), team)
        return out


cdef void copy_share(void* shared, Py_ssize_t task, int thread) noexcept nogil:
    cdef const CopyJob* job = <CopyJob*>shared
    cdef Py_ssize_t start = task * job.rows_per_task, stop
    cdef Py_ssize_t end = min(start + job.rows_per_task, job.out.count)
    while start < end:
        stop = min(start + job.stripe, end)
        if job.out.is_double:
            copy_stripe(job, <double*>job.out.data, start, stop)
        else:
            copy_stripe(job, <float*>job.out.data, start, stop)
        start = stop


cdef inline void copy_stripe(
    const CopyJob* job, target_t* out, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef Py_ssize_t j = 0, width, ahead
    cdef const Column* columns
    while j < job.out.features:
        columns, width = job.columns + j, 1
        while width < min(GROUP, job.out.features - j) and is_alike(columns, columns + width):
            width += 1
        if width < GROUP:
            width = 1
        if job.indices == NULL:
            for ahead in range(j + GROUP, min(j + GROUP + width, job.out.features)):
                prefetch_run(job.columns + ahead, job.first + start, stop - start)
        if columns.is_double:
            copy_group(job, columns, <const double*>columns.data, width, out + j, start, stop)
        else:
            copy_group(job, columns, <const float*>columns.data, width, out + j, start, stop)
        j += width


cdef inline void prefetch_run(const Column* column, Py_ssize_t first, Py_ssize_t n) noexcept nogil:
    """The runs are too short for the CPU to notice them."""
    cdef Py_ssize_t i
    for i from first <= i < first + min(n, LEAST_STRIPE_ROWS) by CACHE_LINE // sizeof(double):
        PREFETCH(column.data + i * column.stride)


cdef inline bint is_alike(const Column* a, const Column* b) noexcept nogil:
    return a.is_double == b.is_double and a.stride == b.stride


cdef inline void copy_group(
    const CopyJob* job,
    const Column* columns,
    const source_t* a,
    Py_ssize_t width,
    target_t* out,
    Py_ssize_t start,
    Py_ssize_t stop,
) noexcept nogil:
    cdef Py_ssize_t i, at, d = job.out.features, first = job.first
    cdef Py_ssize_t step = columns.stride // <Py_ssize_t>sizeof(source_t)
    cdef const Py_ssize_t* indices = job.indices
    if width == 1:
        for i in range(start, stop):
            out[i * d] = <target_t>a[step * (first + i if indices == NULL else indices[i])]
        return
    cdef const source_t* b = <const source_t*>columns[1].data
    cdef const source_t* c = <const source_t*>columns[2].data
    cdef const source_t* e = <const source_t*>columns[3].data
    for i in range(start, stop):
        at = step * (first + i if indices == NULL else indices[i])
        out[i * d], out[i * d + 1], out[i * d + 2], out[i * d + 3] = (
            <target_t>a[at], <target_t>b[at], <target_t>c[at], <target_t>e[at]
        )
