"""Exact best-matching units: the entry points, and the route for a few rows."""

import numpy as np

from libc.math cimport isfinite, sqrt

from .index cimport Index
from .matching cimport Query, match_exactly, report
from .packets cimport Effort, match_packets
from .prototypes cimport Codebook, Prototypes, exact_distance
from .ranking cimport MAX_NORM, Entry, Ranking, begin, cutoff, offer
from .rows cimport ceil_divide, round_up, view_rows, words
from .runtime cimport Arena, Task, run_tasks, team_size

cdef enum:
    TASK_PRODUCTS = 1 << 20

cdef double ANY_UNIT = 1e30  # above every squared distance but those to the padding


class UnmatchedRow(ValueError):
    """A row holds NaN or infinity, or is so large that its distances overflow."""

    def __init__(self, row):
        super().__init__(row)
        self.row = row

    def __str__(self):
        return f"Row {self.row} has no finite distance to the prototypes."


cdef struct Job:
    Query* query
    Py_ssize_t rows_per_task
    char* scratch
    Py_ssize_t scratch_size   # per thread


def match(Prototypes prototypes not None, Index index, rows, int k, units, distances, int n_threads):
    """Write each row's `k` best units, and their distances unless that array is None.

    Without an index, every unit is measured directly. Returns how many scores and how many
    direct distances were computed.
    """
    cdef Query query = new_query(prototypes, rows, k)
    cdef Py_ssize_t n = query.rows.count, row = 0
    cdef Effort effort = Effort(0, n * query.codebook.n_units)
    query.units = <Py_ssize_t*>words(units, n * k)
    if distances is not None:
        query.distances = <double*>words(distances, n * k)
    if index is not None and n > 0 and can_frame(&query):
        effort = match_packets(&query, index, n_threads)
    else:
        run_over_rows(match_directly, &query, direct_scratch_size(&query), n_threads)
    if query.unmatched:
        while query.units[row * k] != -1:
            row += 1
        raise UnmatchedRow(row)
    return effort.scored, effort.measured


def all_distances(Prototypes prototypes not None, rows, int n_threads):
    """The exact distance from every row to every unit."""
    cdef Query query = new_query(prototypes, rows, prototypes.codebook.n_units)
    table = np.empty((query.rows.count, query.k))
    query.distances = <double*>words(table, table.size)
    run_over_rows(fill_distances, &query, 0, n_threads)
    if query.unmatched:
        raise UnmatchedRow(int(np.isfinite(table).all(axis=1).argmin()))
    return table


cdef Query new_query(Prototypes prototypes, rows, int k) except *:
    cdef Query query
    if not 1 <= k <= prototypes.codebook.n_units:
        raise ValueError(f"k must be between 1 and {prototypes.codebook.n_units}, not {k}.")
    view_rows(rows, prototypes.codebook.frame.features, &query.rows)
    query.codebook, query.k = &prototypes.codebook, k
    query.units, query.distances, query.unmatched = NULL, NULL, False
    return query


cdef inline bint can_frame(const Query* query) noexcept nogil:
    return query.rows.is_double or query.codebook.frames_float32


cdef int run_over_rows(Task task, Query* query, Py_ssize_t scratch_size, int n_threads) except -1:
    cdef Py_ssize_t n = query.rows.count
    cdef Py_ssize_t products = query.codebook.n_units * (query.rows.features + 32)
    cdef int team = 1 if n < 2 else team_size(n_threads, <double>n * products / 8)
    cdef Arena arena = Arena()
    cdef Job job = Job(
        query, ceil_divide(TASK_PRODUCTS, products), <char*>arena.take(team * scratch_size),
        scratch_size,
    )
    return run_tasks(task, &job, ceil_divide(n, job.rows_per_task), team)


cdef Py_ssize_t direct_scratch_size(const Query* query) noexcept nogil:
    cdef Py_ssize_t floats = query.codebook.frame.padded + 2 * round_up(query.codebook.n_units, 16)
    return round_up(floats * sizeof(float) + query.k * sizeof(Entry), 64)


cdef void match_directly(void* shared, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <Job*>shared
    cdef Query* query = job.query
    cdef const Codebook* codebook = query.codebook
    cdef Py_ssize_t row, i, n_units = codebook.n_units, start = task * job.rows_per_task
    cdef float* y = <float*>(job.scratch + thread * job.scratch_size)
    cdef float* squared = y + codebook.frame.padded
    cdef int* close = <int*>(squared + round_up(n_units, 16))
    cdef Entry* entries = <Entry*>(close + round_up(n_units, 16))
    cdef Ranking ranking = Ranking(codebook, &query.rows, 0, 0, 0, entries, query.k, 0)
    cdef double norm, least, limit
    for row in range(start, min(start + job.rows_per_task, query.rows.count)):
        norm = codebook.kernels.to_frame(&codebook.frame, &query.rows, row, y)
        if not (can_frame(query) and norm <= MAX_NORM * MAX_NORM):
            match_exactly(query, &ranking, row)
            continue
        begin(&ranking, row, norm)
        least = codebook.kernels.direct_distances(y, codebook.table, codebook.frame.padded, n_units, squared)
        limit = beyond_doubt(&ranking, sqrt(least)) if query.k == 1 else ANY_UNIT
        for i in range(codebook.kernels.list_at_most(squared, n_units, <float>limit, close)):
            if squared[close[i]] <= limit:
                offer(&ranking, close[i], squared[close[i]])
                limit = min(limit, beyond_doubt(&ranking, cutoff(&ranking)))
        report(query, &ranking)


cdef inline double beyond_doubt(const Ranking* ranking, double distance) noexcept nogil:
    """A squared float32 distance above which a unit is surely further than one at `distance`."""
    cdef double widened = distance * (1 + 3 * ranking.relative_error) + 3 * ranking.absolute_error
    return widened * widened


cdef void fill_distances(void* shared, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <Job*>shared
    cdef Query* query = job.query
    cdef Py_ssize_t row, unit, start = task * job.rows_per_task
    cdef double squared
    for row in range(start, min(start + job.rows_per_task, query.rows.count)):
        for unit in range(query.k):
            squared = exact_distance(query.codebook, &query.rows, row, unit)
            query.distances[row * query.k + unit] = sqrt(squared)
            if not isfinite(squared):
                query.unmatched = True
