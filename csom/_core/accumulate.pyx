"""Float64 sums over rows, with the same bytes at any thread count."""

import numpy as np

from libc.math cimport INFINITY

from .kernels cimport Kernels, Rows, Totals
from .rows cimport ceil_divide, round_up, view_rows, words
from .runtime cimport kernels, run_tasks, team_size

cdef enum:
    BATCH = 1024
    PASS_VALUES = 1 << 24     # read between two looks for Ctrl-C
    SHARE_BYTES = 1 << 19     # of sums and prototypes, to stay in one core's cache
    STATS_VALUES = 1 << 18
    MAX_STATS_BLOCKS = 256


cdef struct SumJob:
    const Kernels* kernels
    Rows rows
    Totals totals
    Py_ssize_t start, end, units_per_task


cdef struct StatsJob:
    const Kernels* kernels
    Rows rows
    const double* shift
    double* stats
    Py_ssize_t rows_per_task, padded


def accumulate(rows, units, codebook, factors, origin, sums, errors, weights=None, int n_threads=0):
    """Add each row to its unit's totals.

    `sums[unit]` gains weight * (row - origin) and then the weight itself; `errors[unit]` gains
    weight * distance. Threads share out the units, not the rows, so that each total is added up
    in row order.
    """
    cdef SumJob job
    cdef Py_ssize_t n_units = len(codebook)
    view_rows(rows, -1, &job.rows)
    cdef Py_ssize_t n = job.rows.count, d = job.rows.features
    if factors is None:
        factors = np.ones(d)
    job.kernels = kernels()
    job.totals = Totals(
        <ptrdiff_t*>words(units, n),
        <double*>words(codebook, n_units * d),
        <double*>words(factors, d),
        <double*>words(origin, d),
        NULL,
        <double*>words(sums, n_units * (d + 1)),
        <double*>words(errors, n_units),
    )
    if weights is not None:
        job.totals.weights = <double*>words(weights, n)
    cdef int team = team_size(n_threads, n * (10 + d / 2.0))
    # Every task reads all the labels, which only wide rows make up for.
    cdef Py_ssize_t tasks = round_up(min(ceil_divide(16 * n_units * d, SHARE_BYTES), 1 + d // 16), team)
    job.units_per_task = ceil_divide(n_units, tasks)
    job.end = 0
    while job.end < n:
        job.start, job.end = job.end, min(n, job.end + ceil_divide(PASS_VALUES, d))
        run_tasks(add_share, &job, ceil_divide(n_units, job.units_per_task), team)


cdef void add_share(void* shared, Py_ssize_t task, int thread) noexcept nogil:
    cdef const SumJob* job = <SumJob*>shared
    cdef const ptrdiff_t* units = job.totals.units
    cdef Py_ssize_t row, end = job.end, share = job.units_per_task, first = task * share
    cdef ptrdiff_t chosen[BATCH]
    cdef int count = 0
    for row in range(job.start, end):
        chosen[count] = row
        count += <size_t>(units[row] - first) < <size_t>share
        if count == BATCH:
            job.kernels.add_rows(&job.rows, chosen, count, &job.totals)
            count = 0
    job.kernels.add_rows(&job.rows, chosen, count, &job.totals)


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
