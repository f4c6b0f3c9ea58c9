"""Float64 sums over rows, with the same bytes at any thread count."""

import numpy as np

from libc.math cimport INFINITY, sqrt

from .kernels cimport Kernels, Rows, Totals
from .metric cimport ROW_SCRATCH, USABLE, Row, defining_sum, distance_of, stage
from .prototypes cimport COSINE, EUCLIDEAN, Codebook, Prototypes
from .rows cimport ceil_divide, prefetch_row, round_up, row_at, view_rows, words
from .runtime cimport Arena, kernels, run_tasks, team_size

cdef enum:
    BATCH = 1024
    PASS_VALUES = 1 << 24     # read between two looks for Ctrl-C
    SHARE_BYTES = 1 << 19     # of sums and prototypes, to stay in one core's cache
    STATS_VALUES = 1 << 18
    MAX_STATS_BLOCKS = 256


cdef struct SumJob:
    const Codebook* codebook
    Rows rows
    Totals totals
    Py_ssize_t width, start, end, units_per_task, scratch_size
    double* scratch


cdef struct StatsJob:
    const Kernels* kernels
    Rows rows
    const double* shift
    double* stats
    Py_ssize_t rows_per_task, padded


def accumulate(
    Prototypes prototypes not None, rows, units, origin, sums, errors, weights, int n_threads
):
    """Add each row to its unit's totals, passing over rows whose unit is -1.

    `sums[unit]` gains weight * (row - origin), then the weight itself, then for masked prototypes
    the weight of each observed component. `errors[unit]` gains weight * distance. Threads share
    out the units, not the rows, so that each total is added up in row order.
    """
    cdef SumJob job
    cdef const Codebook* codebook = &prototypes.codebook
    cdef Py_ssize_t n_units = codebook.n_units, d = codebook.frame.features
    view_rows(rows, d, &job.rows)
    cdef Py_ssize_t n = job.rows.count
    job.codebook, job.width = codebook, 2 * d + 1 if codebook.masked else d + 1
    job.totals = Totals(
        <ptrdiff_t*>words(units, n), codebook.values, codebook.factors, <double*>words(origin, d),
        NULL, <double*>words(sums, n_units * job.width), <double*>words(errors, n_units),
    )
    if weights is not None:
        job.totals.weights = <double*>words(weights, n)

    cdef int team = team_size(n_threads, n * (10 + d / 2.0))
    cdef Arena arena = Arena()
    job.scratch_size = round_up(ROW_SCRATCH * d, 8)
    job.scratch = <double*>arena.take(team * job.scratch_size * sizeof(double))
    # Every task reads all the labels, which only wide rows make up for.
    cdef Py_ssize_t tasks = min(ceil_divide(16 * n_units * d, SHARE_BYTES), 1 + d // 16)
    job.units_per_task = ceil_divide(n_units, round_up(tasks, team))
    job.end = 0
    while job.end < n:
        job.start, job.end = job.end, min(n, job.end + ceil_divide(PASS_VALUES, d))
        run_tasks(add_share, &job, ceil_divide(n_units, job.units_per_task), team)


cdef void add_share(void* shared, Py_ssize_t task, int thread) noexcept nogil:
    cdef const SumJob* job = <SumJob*>shared
    cdef const ptrdiff_t* units = job.totals.units
    cdef Py_ssize_t row, end = job.end, first = task * job.units_per_task
    cdef size_t share = min(job.units_per_task, job.codebook.n_units - first)
    cdef ptrdiff_t chosen[BATCH]
    cdef int count = 0
    for row in range(job.start, end):
        chosen[count] = row
        count += <size_t>(units[row] - first) < share
        if count == BATCH:
            add_rows(job, chosen, count, thread)
            count = 0
    add_rows(job, chosen, count, thread)


cdef void add_rows(
    const SumJob* job, const ptrdiff_t* chosen, int count, int thread
) noexcept nogil:
    cdef const Codebook* codebook = job.codebook
    cdef const char* x
    cdef Row row
    cdef int i
    if codebook.metric == EUCLIDEAN and not codebook.masked:
        codebook.kernels.add_rows(&job.rows, chosen, count, &job.totals)
        return
    row.scratch = job.scratch + thread * job.scratch_size
    for i in range(count):
        prefetch_row(&job.rows, chosen[min(i + 4, count - 1)])
        x = row_at(&job.rows, chosen[i])
        if stage(codebook, x, job.rows.is_double, codebook.masked, &row) == USABLE:
            add_staged(job, &row, chosen[i])


cdef inline void add_staged(const SumJob* job, const Row* row, Py_ssize_t number) noexcept nogil:
    cdef const Codebook* codebook = job.codebook
    cdef Py_ssize_t j, d = job.rows.features, unit = job.totals.units[number]
    cdef double weight = 1 if job.totals.weights == NULL else job.totals.weights[number]
    cdef double* sums = job.totals.sums + unit * job.width
    cdef const double* origin = job.totals.origin
    cdef const double* values = <const double*>row.values
    cdef const double* observed = row.observed
    cdef double distance = distance_of(codebook, row, defining_sum(codebook, row, unit))
    job.totals.errors[unit] += weight * distance
    if not row.is_double or (observed != NULL and codebook.metric == COSINE):
        # A direction over fewer components has larger ones, which must not pull harder.
        codebook.kernels.widen(row.values, row.is_double, d, 1 / sqrt(row.stretch), row.scratch)
        values = row.scratch
    sums[d] += weight
    if observed == NULL:
        for j in range(d):
            sums[j] += (values[j] - origin[j]) * weight
        for j in range(d + 1, job.width):
            sums[j] += weight
    else:
        for j in range(d):
            sums[j] += (values[j] - origin[j]) * observed[j] * weight
            sums[d + 1 + j] += observed[j] * weight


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
