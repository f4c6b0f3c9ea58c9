"""Each column's range and float64 moments, with the same bytes at any thread count."""

import numpy as np

from cython cimport floating
from libc.math cimport INFINITY, isnan

from .kernels cimport Kernels, Rows
from .rows cimport ceil_divide, round_up, row_at, view_rows, words
from .runtime cimport kernels, run_tasks, team_size

cdef enum:
    STATS_VALUES = 1 << 18
    MAX_STATS_BLOCKS = 256
    WEIGHTED_VALUES = 1 << 15
    LEAST_WEIGHTED_ROWS = 128


cdef struct StatsJob:
    const Kernels* kernels
    Rows rows
    const double* shift
    double* stats
    Py_ssize_t rows_per_task, padded


cdef struct SumJob:
    Rows rows
    const double* shift
    const double* weights
    double* sums
    Py_ssize_t rows_per_task, line


def column_stats(rows, shift, int n_threads=0):
    """Per column: least, greatest, and the sum and sum of squares of the values minus `shift`.

    The sums are not finite if a value is not.
    """
    cdef StatsJob job
    view_rows(rows, -1, &job.rows)
    cdef Py_ssize_t n = job.rows.count, d = job.rows.features
    job.kernels = kernels()
    job.shift = <double*>words(shift, d)
    job.padded = round_up(d, 8)
    job.rows_per_task = max(STATS_VALUES // job.padded, ceil_divide(n, MAX_STATS_BLOCKS), 64)
    blocks = np.zeros((max(1, ceil_divide(n, job.rows_per_task)), 4, job.padded))
    blocks[:, 0], blocks[:, 1] = INFINITY, -INFINITY
    job.stats = <double*>words(blocks, blocks.size)
    run_tasks(add_stats_block, &job, len(blocks), team_size(n_threads, n * job.padded / 4.0))
    stats = blocks[0]
    if len(blocks) > 1:
        with np.errstate(over="ignore", invalid="ignore"):
            stats = np.vstack([blocks[:, 0].min(0), blocks[:, 1].max(0), blocks[:, 2:].sum(0)])
    return stats[:, :d].copy()


cdef void add_stats_block(void* shared, Py_ssize_t task, int thread) noexcept nogil:
    cdef const StatsJob* job = <StatsJob*>shared
    cdef Py_ssize_t start = task * job.rows_per_task
    job.kernels.add_column_stats(
        &job.rows, start, min(start + job.rows_per_task, job.rows.count), job.shift,
        job.stats + task * 4 * job.padded, job.padded,
    )


def weighted_sums(rows, shift, weights, int n_threads=0):
    """Per column of complete rows, the weighted sum and sum of squares about `shift`."""
    cdef SumJob job
    view_rows(rows, -1, &job.rows)
    cdef Py_ssize_t n = job.rows.count, d = job.rows.features
    job.shift, job.weights = <double*>words(shift, d), <double*>words(weights, n)
    job.rows_per_task = max(LEAST_WEIGHTED_ROWS, WEIGHTED_VALUES // d)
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
    const SumJob* job, const floating* x, double weight, double* sums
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
    const Rows* rows, const floating* x, const double* weights, double* low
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
            x = <const floating*>row_at(rows, i)
            if not isnan(x[j]):
                shift[j] = x[j]
                break
    # Gaps fall at random, so these loops have no branches to mispredict.
    for i in range(rows.count):
        x, share = <const floating*>row_at(rows, i), 1 if weights == NULL else weights[i]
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
