"""The last part of a batch step: from smoothed sums to prototypes, in one pass over memory."""

from .kernels cimport Rows
from .rows cimport ceil_divide, row_at, view_rows, words
from .runtime cimport run_tasks, team_size

cdef enum:
    TASK_VALUES = 1 << 14


cdef struct Job:
    Rows codebook, sums
    const double* origin
    const double* low
    const double* high
    Py_ssize_t units_per_task


def move_to_means(codebook, sums, origin, low, high, int n_threads=0):
    """Set each prototype to ``origin + sum / weight``; one with no weight stays as it is.

    `sums` is ``(n_units, n_features + 1)``, with the weight last; for rows with gaps, a weight
    for each component follows. A mean lies between `low` and `high`, so clipping to them only
    undoes rounding.
    """
    cdef Job job
    view_rows(codebook, -1, &job.codebook)
    view_rows(sums, -1, &job.sums)
    cdef Py_ssize_t n_units = job.codebook.count, d = job.codebook.features
    if (
        job.sums.count != n_units
        or job.sums.features not in (d + 1, 2 * d + 1)
        or not (job.codebook.is_double and job.sums.is_double and codebook.flags.writeable)
    ):
        raise ValueError("The sums do not match a writable float64 codebook.")
    job.origin, job.low = <double*>words(origin, d), <double*>words(low, d)
    job.high, job.units_per_task = <double*>words(high, d), ceil_divide(TASK_VALUES, d)
    cdef int team = team_size(n_threads, 3.0 * n_units * d)
    run_tasks(move_units, &job, ceil_divide(n_units, job.units_per_task), team)


cdef void move_units(void* shared, Py_ssize_t task, int thread) noexcept nogil:
    cdef Job job = (<Job*>shared)[0]
    cdef Py_ssize_t unit, j, d = job.codebook.features, first = task * job.units_per_task
    cdef double weight
    cdef double* prototype
    cdef const double* total
    for unit in range(first, min(first + job.units_per_task, job.codebook.count)):
        prototype, total = <double*>row_at(&job.codebook, unit), <double*>row_at(&job.sums, unit)
        weight = total[d]
        if job.sums.features > d + 1:
            for j in range(d):
                if total[d + 1 + j] > 0:
                    prototype[j] = mean(&job, j, total[j], total[d + 1 + j])
        elif weight > 0:
            for j in range(d):
                prototype[j] = mean(&job, j, total[j], weight)


cdef inline double mean(const Job* job, Py_ssize_t j, double total, double weight) noexcept nogil:
    cdef double value = job.origin[j] + total / weight
    value = value if value > job.low[j] else job.low[j]
    return value if value < job.high[j] else job.high[j]
