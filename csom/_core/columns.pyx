"""Work on columns: laying them side by side as rows, and summing them by weight."""

import numpy as np

from libc.math cimport INFINITY, isnan

from .kernels cimport Rows
from .rows cimport ceil_divide, row_at, view_rows, words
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


cdef struct SumJob:
    Rows rows
    const double* shift
    const double* weights
    double* sums
    Py_ssize_t rows_per_task, line


cdef class ColumnViews:
    """Float32 or float64 columns of equal length, with any strides, read in place."""

    cdef Column* columns
    cdef Py_ssize_t n_rows
    cdef list arrays
    cdef Arena arena

    def __init__(self, arrays):
        cdef const double[:] doubles
        cdef const float[:] floats
        cdef Py_ssize_t j
        self.arrays, self.arena = list(arrays), Arena()
        self.n_rows = len(self.arrays[0])
        self.columns = <Column*>self.arena.take(len(self.arrays) * sizeof(Column))
        for j, array in enumerate(self.arrays):
            if not 0 < len(array) == self.n_rows:
                raise ValueError("The columns must have the same length, above 0.")
            if array.itemsize == sizeof(double):
                doubles = array
                self.columns[j] = Column(<const char*>&doubles[0], doubles.strides[0], True)
            else:
                floats = array
                self.columns[j] = Column(<const char*>&floats[0], floats.strides[0], False)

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
    cdef Py_ssize_t j = 0, width
    cdef const Column* columns
    while j < job.out.features:
        columns, width = job.columns + j, 1
        while width < min(GROUP, job.out.features - j) and is_alike(columns, columns + width):
            width += 1
        if width < GROUP:
            width = 1
        if columns.is_double:
            copy_group(job, columns, <const double*>columns.data, width, out + j, start, stop)
        else:
            copy_group(job, columns, <const float*>columns.data, width, out + j, start, stop)
        j += width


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


def weighted_sums(rows, shift, weights, int n_threads=0):
    """Per column of complete rows, the weighted sum and sum of squares of the values minus `shift`."""
    cdef SumJob job
    view_rows(rows, -1, &job.rows)
    cdef Py_ssize_t n = job.rows.count, d = job.rows.features
    job.shift, job.weights = <double*>words(shift, d), <double*>words(weights, n)
    job.rows_per_task = max(LEAST_STRIPE_ROWS, TASK_VALUES // d)
    job.line = d + 16  # so that no two tasks write to one cache line
    blocks = np.zeros((ceil_divide(n, job.rows_per_task), 2, job.line))
    job.sums = <double*>words(blocks, blocks.size)
    run_tasks(sum_share, &job, len(blocks), team_size(n_threads, n * d))
    return blocks.sum(axis=0)[:, :d]


cdef void sum_share(void* shared, Py_ssize_t task, int thread) noexcept nogil:
    cdef const SumJob* job = <SumJob*>shared
    cdef Py_ssize_t i, start = task * job.rows_per_task
    cdef double* sums = job.sums + 2 * task * job.line
    for i in range(start, min(start + job.rows_per_task, job.rows.count)):
        if job.rows.is_double:
            add_weighted(job, <const double*>row_at(&job.rows, i), job.weights[i], sums)
        else:
            add_weighted(job, <const float*>row_at(&job.rows, i), job.weights[i], sums)


cdef inline void add_weighted(
    const SumJob* job, const source_t* x, double weight, double* sums
) noexcept nogil:
    cdef Py_ssize_t j
    cdef const double* shift = job.shift
    cdef double* squares = sums + job.line
    cdef double value
    for j in range(job.rows.features):
        value = x[j] - shift[j]
        sums[j] += value * weight
        squares[j] += value * value * weight


def observed_stats(rows, weights):
    """Like `column_stats`, but weighted, and passing over NaN.

    Per column: least, greatest, sum, sum of squares, weight, and the shift that the sums are
    about, which is the first observed value.
    """
    cdef Rows view
    view_rows(rows, -1, &view)
    cdef const double* shares = NULL if weights is None else <double*>words(weights, view.count)
    stats = np.zeros((6, view.features))
    stats[0], stats[1] = INFINITY, -INFINITY
    cdef double* out = <double*>words(stats, stats.size)
    with nogil:
        if view.is_double:
            add_observed(&view, <const double*>view.data, shares, out)
        else:
            add_observed(&view, <const float*>view.data, shares, out)
    return stats


cdef void add_observed(
    const Rows* rows, const source_t* x, const double* weights, double* low
) noexcept nogil:
    cdef Py_ssize_t i, j, d = rows.features
    cdef double* high = low + d
    cdef double* total = high + d
    cdef double* squares = total + d
    cdef double* weight = squares + d
    cdef double* shift = weight + d
    cdef double value, share
    for j in range(d):
        for i in range(rows.count):
            x = <const source_t*>row_at(rows, i)
            if not isnan(x[j]):
                shift[j] = x[j]
                break
    # Gaps fall at random, so these loops have no branches to mispredict.
    for i in range(rows.count):
        x, share = <const source_t*>row_at(rows, i), 1 if weights == NULL else weights[i]
        for j in range(d):
            value = x[j]
            low[j] = value if value < low[j] else low[j]
            high[j] = value if value > high[j] else high[j]
        for j in range(d):
            weight[j] += (x[j] == x[j]) * share
        for j in range(d):
            value = x[j] - shift[j]
            value = value if x[j] == x[j] else 0
            total[j] += value * share
            squares[j] += value * value * share
