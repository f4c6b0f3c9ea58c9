"""Quartiles by selection. On Zen 4, NumPy's sort would cost several times the training."""

import numpy as np

from cython cimport floating
from libc.math cimport NAN, isnan

from .kernels cimport Rows
from .rows cimport row_at, view_rows, words
from .runtime cimport run_tasks, team_size
from .selection cimport select


cdef struct Job:
    Rows lines
    double* found


def quartiles(lines, int n_threads=0):
    """Return each line's lower and upper quartile, as `numpy.nanquantile` would.

    `lines` is overwritten.
    """
    cdef Job job
    if not lines.flags.writeable:
        raise ValueError("quartiles needs an array that it may overwrite.")
    view_rows(lines, -1, &job.lines)
    found = np.empty((job.lines.count, 2))
    job.found = <double*>words(found, found.size)
    run_tasks(split_line, &job, job.lines.count, team_size(n_threads, 15.0 * lines.size))
    return found


cdef void split_line(void* shared, Py_ssize_t line, int thread) noexcept nogil:
    cdef const Job* job = <Job*>shared
    if job.lines.is_double:
        split(<double*>row_at(&job.lines, line), job.lines.features, job.found + 2 * line)
    else:
        split(<float*>row_at(&job.lines, line), job.lines.features, job.found + 2 * line)


cdef void split(floating* values, Py_ssize_t count, double* found) noexcept nogil:
    cdef Py_ssize_t i, n = 0
    cdef floating value
    for i in range(count):
        value = values[n] = values[i]
        n += not isnan(value)
    found[0] = found[1] = values[0] if n else NAN
    if n > 1:
        found[1] = at_rank(values, n, 0.75 * (n - 1))
        found[0] = at_rank(values, <Py_ssize_t>(0.75 * (n - 1)) + 2, 0.25 * (n - 1))


cdef double at_rank(floating* values, Py_ssize_t count, double rank) noexcept nogil:
    """Interpolate between the two values round `rank`, and leave all up to them at the front."""
    cdef Py_ssize_t i, n_least = <Py_ssize_t>rank + 2
    select(values, count, n_least)
    cdef floating below = min(values[0], values[1]), above = max(values[0], values[1])
    for i in range(2, n_least):
        if values[i] > below:
            below, above = min(above, values[i]), max(above, values[i])
    return below + (rank - (n_least - 2)) * (<double>above - below)
