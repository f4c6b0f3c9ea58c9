"""Copy rows, and fill their gaps from their prototypes."""

import numpy as np

from .kernels cimport Rows
from .rows cimport ceil_divide, row_at, view_rows, words
from .runtime cimport run_tasks, team_size

ctypedef fused real:
    float
    double

cdef enum:
    TASK_VALUES = 1 << 14
    SWEEPS = 3
    LANES = 8
    PADDING = 16  # keeps two threads' scratch off one cache line


cdef struct Job:
    Rows rows, out
    const Py_ssize_t* units
    const double* gains
    const double* codebook
    const double* slopes
    const double* floors
    double* scratch
    Py_ssize_t* gaps
    Py_ssize_t rows_per_task


def fill_gaps(rows, units, gains, codebook, slopes, floors, out, int n_threads=0):
    """Write `rows` to `out`, with each NaN replaced by ``max(floors, w + r)``.

    w is ``gains * codebook[units]``, and r is x - w where x is observed. At the gaps r solves
    ``r = slopes @ r``, as far as a few Gauss-Seidel sweeps from 0 take it. The diagonal of `slopes`
    must be 0. `gains` may be None for all ones, and `slopes` for all zeros.
    """
    cdef Job job
    view_rows(rows, -1, &job.rows)
    cdef Py_ssize_t n = job.rows.count, d = job.rows.features
    view_rows(out, d, &job.out)
    if out.dtype != rows.dtype or job.out.count != n or not out.flags.writeable:
        raise ValueError("out must be writeable, with the shape and type of the rows.")
    if n and not 0 <= units.min() <= units.max() < len(codebook):
        raise ValueError("Every row needs a unit of the codebook.")
    job.units = <Py_ssize_t*>words(units, n)
    job.gains = NULL if gains is None else <double*>words(gains, n)
    job.codebook = <double*>words(codebook, len(codebook) * d)
    job.slopes = NULL if slopes is None else <double*>words(slopes, d * d)
    job.floors = <double*>words(floors, d)
    cdef int team = team_size(n_threads, n * (20 + 6.0 * d))
    scratch, gaps = np.empty((team, 2 * d + PADDING)), np.empty((team, d + PADDING), np.intp)
    job.scratch = <double*>words(scratch, scratch.size)
    job.gaps = <Py_ssize_t*>words(gaps, gaps.size)
    job.rows_per_task = ceil_divide(TASK_VALUES, d)
    run_tasks(fill_block, &job, ceil_divide(n, job.rows_per_task), team)


cdef void fill_block(void* shared, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <Job*>shared
    cdef const char* x
    cdef const char* out
    cdef Py_ssize_t row, first = task * job.rows_per_task
    for row in range(first, min(first + job.rows_per_task, job.rows.count)):
        x, out = row_at(&job.rows, row), row_at(&job.out, row)
        if job.rows.is_double:
            fill_row(job, row, thread, <double*>x, <double*>out)
        else:
            fill_row(job, row, thread, <float*>x, <float*>out)


cdef inline void fill_row(
    const Job* job, Py_ssize_t row, int thread, real* x, real* out
) noexcept nogil:
    cdef Py_ssize_t i, j, n_gaps = 0, d = job.rows.features
    cdef Py_ssize_t* gaps = job.gaps + thread * (d + PADDING)
    for j in range(d):
        out[j] = x[j]
        gaps[n_gaps] = j
        n_gaps += x[j] != x[j]
    if n_gaps == 0:
        return
    cdef const double* w = job.codebook + job.units[row] * d
    cdef double total, gain = job.gains[row] if job.gains else 1
    cdef double* residuals = job.scratch + thread * (2 * d + PADDING)
    cdef double* from_observed = residuals + d
    cdef const double* slopes
    for j in range(d):
        residuals[j] = x[j] - gain * w[j]
    for i in range(n_gaps):
        residuals[gaps[i]] = 0
    if job.slopes:
        for i in range(n_gaps):
            from_observed[i] = dot(job.slopes + gaps[i] * d, residuals, d)
        for _ in range(SWEEPS if n_gaps > 1 else 1):
            for i in range(n_gaps):
                slopes, total = job.slopes + gaps[i] * d, from_observed[i]
                for j in range(n_gaps):
                    total += slopes[gaps[j]] * residuals[gaps[j]]
                residuals[gaps[i]] = total
    for i in range(n_gaps):
        j = gaps[i]
        out[j] = <real>max(gain * w[j] + residuals[j], job.floors[j])


cdef inline double dot(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    # Separate sums let the compiler use vectors without reordering any addition.
    cdef double sums[LANES]
    cdef double total = 0
    cdef Py_ssize_t lane, i = 0
    for lane in range(LANES):
        sums[lane] = 0
    while i + LANES <= count:
        for lane in range(LANES):
            sums[lane] += a[i + lane] * b[i + lane]
        i += LANES
    for lane in range(i, count):
        total += a[lane] * b[lane]
    return total + ((sums[0] + sums[4]) + (sums[1] + sums[5])) + (
        (sums[2] + sums[6]) + (sums[3] + sums[7])
    )
