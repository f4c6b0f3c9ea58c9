"""Exact best-matching units of dense rows: the entry points."""

import numpy as np

from libc.math cimport NAN, isfinite

from .crossing cimport LEAST_CROSSED_ROWS, begin_crossing, cross
from .direct cimport MAX_BATCH, Bench, match_directly, new_bench
from .index cimport Index
from .kernels cimport CROSSED_ROWS, MAX_PICKED, Crossing
from .lone cimport match_lone_rows
from .metric cimport UNUSABLE, USABLE, Row, Verdict, defining_sum, distance_of, stage
from .packets cimport Effort, match_packets
from .prototypes cimport COSINE, EUCLIDEAN, Codebook, Prototypes, values_of
from .ranking cimport Query, Ranking
from .rows cimport ceil_divide, is_viewable, round_up, row_at, view_rows, words
from .runtime cimport Arena, Task, run_tasks, team_size
from .sums cimport Addition

cdef enum:
    TASK_PRODUCTS = 1 << 22

MOST_RANKED_IN_LANES = MAX_PICKED

cdef object ndarray = np.ndarray, empty = np.empty, intp = np.dtype(np.intp)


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
    Bench* benches


def match(
    Prototypes prototypes not None, Index index, rows, int k, units, distances, int n_threads,
    Index gap_index=None, Addition addition=None,
):
    """Write each row's `k` best units, and their distances unless that array is None.

    Without an index, every unit is measured directly, as Manhattan distance requires. So it is for
    rows with gaps unless there is a `gap_index`, which serves Euclidean distance only.
    An `addition` of these rows and units may be made on the way.

    Returns how many rows went through `index` in packets, and their scores and direct distances.
    """
    cdef Query query = new_query(prototypes, k)
    view_rows(rows, query.rows.features, &query.rows)
    cdef Effort effort = Effort(0, 0, 0)
    cdef Bench bench
    answer_into(&query, units, distances)
    if index is None or query.rows.count == 0:
        run_over_rows(match_rows, &query, MAX_BATCH, n_threads)
    elif index.layout.embedding.rank and 6 * query.rows.count < query.codebook.kernels.packet:
        arena = Arena.__new__(Arena)
        bench = new_bench(&query, 1, arena)
        match_lone_rows(&bench, index)
    else:
        effort = match_packets(&query, index, gap_index, addition, n_threads)
    check_usable(&query)
    return effort.rows, effort.scored, effort.measured


def nearest_to_one(Prototypes prototypes not None, X):
    """The unit of an array that is one usable row, in an array; None for anything else.

    For small codebooks, where checking the input in Python would take longer than the search.
    """
    cdef Query query = new_query(prototypes, 1)
    cdef Py_ssize_t number = 0
    if type(X) is not ndarray or not is_viewable(X, query.rows.features, &query.rows):
        return None
    if query.rows.count != 1:
        return None
    cdef Arena arena = Arena.__new__(Arena)
    cdef Bench bench = new_bench(&query, 1, arena)
    units = empty(1, intp)
    answer_into(&query, units, None)
    match_directly(&bench, &number, 1)
    return None if query.has_unusable else units


def all_distances(Prototypes prototypes not None, rows, int n_threads):
    """The exact distance from every row to every unit."""
    cdef Query query = new_query(prototypes, 1)
    view_rows(rows, query.rows.features, &query.rows)
    table, verdicts = np.empty((len(rows), query.codebook.n_units)), np.zeros(len(rows), intp)
    answer_into(&query, verdicts, None)
    query.distances = <double*>words(table, table.size)
    run_over_rows(fill_distances, &query, CROSSED_ROWS, n_threads)
    check_usable(&query)
    return table


def unit_distances(Prototypes prototypes not None, first, second):
    """The exact distances between the units of two equally long, contiguous intp arrays."""
    cdef const Codebook* codebook = &prototypes.codebook
    cdef Py_ssize_t n, count = len(first)
    found = np.empty(count)
    cdef const Py_ssize_t* i = <Py_ssize_t*>words(first, count)
    cdef const Py_ssize_t* j = <Py_ssize_t*>words(second, count)
    cdef double* out = <double*>words(found, count)
    cdef Row row = Row(NULL, True, codebook.factors, NULL, 1, NULL)
    with nogil:
        for n in range(count):
            if not (0 <= i[n] < codebook.n_units and 0 <= j[n] < codebook.n_units):
                raise IndexError("A unit is outside the map.")
            row.values = values_of(codebook, i[n])
            out[n] = distance_of(codebook, &row, defining_sum(codebook, &row, j[n]))
    return found


cdef Query new_query(Prototypes prototypes, int k) except *:
    """A query whose rows are still to be filled in."""
    cdef Query query
    if not 1 <= k <= prototypes.codebook.n_units:
        raise ValueError(f"k must be between 1 and {prototypes.codebook.n_units}, not {k}.")
    query.codebook, query.k, query.has_unusable = &prototypes.codebook, k, False
    query.rows.features = prototypes.codebook.frame.features
    return query


cdef int answer_into(Query* query, units, distances) except -1:
    query.units = <Py_ssize_t*>words(units, query.rows.count * query.k)
    query.distances = NULL
    if distances is not None:
        query.distances = <double*>words(distances, query.rows.count * query.k)
    return 0


cdef int check_usable(const Query* query) except -1:
    cdef Py_ssize_t row = 0
    if query.has_unusable:
        while query.units[row * query.k] != UNUSABLE:
            row += 1
        raise UnmatchedRow(row)
    return 0


cdef int run_over_rows(Task task, Query* query, int batch, int n_threads) except -1:
    cdef Py_ssize_t n = query.rows.count
    cdef Py_ssize_t products = query.codebook.n_units * (query.rows.features + 16)
    cdef int thread, team = 1 if n < 2 else team_size(n_threads, <double>n * products / 8)
    cdef Py_ssize_t share = min(round_up(TASK_PRODUCTS // products + 1, batch), n // team + 1)
    cdef Arena arena = Arena.__new__(Arena)
    cdef Job job = Job(query, share, <Bench*>arena.take(team * sizeof(Bench)))
    for thread in range(team):
        job.benches[thread] = new_bench(query, min(share, batch), arena)
    return run_tasks(task, &job, ceil_divide(n, share), team)


cdef void match_rows(void* shared, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <Job*>shared
    cdef Py_ssize_t i, count, first = task * job.rows_per_task
    cdef Py_ssize_t end = min(first + job.rows_per_task, job.query.rows.count)
    cdef Py_ssize_t numbers[MAX_BATCH]
    while first < end:
        count = min(MAX_BATCH, end - first)
        for i in range(count):
            numbers[i] = first + i
        match_directly(&job.benches[thread], numbers, count)
        first += count


cdef void fill_distances(void* shared, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <Job*>shared
    cdef Py_ssize_t first = task * job.rows_per_task
    cdef Py_ssize_t end = min(first + job.rows_per_task, job.query.rows.count)
    while first < end:
        fill_lines(job.benches[thread].rankings, first, min(first + CROSSED_ROWS, end))
        first += CROSSED_ROWS


cdef void fill_lines(Ranking* seats, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    """Measure complete rows together, if there are enough to pay for transposing the codebook."""
    cdef Query* query = seats.query
    cdef const Codebook* codebook = query.codebook
    cdef Py_ssize_t i, number, unit
    cdef Row* row
    cdef Verdict verdict
    cdef Crossing crossing
    begin_crossing(&crossing, codebook)
    crossing.takes_roots = codebook.metric == EUCLIDEAN
    for number in range(first, end):
        row = &seats[number - first].row
        verdict = stage(
            codebook, row_at(&query.rows, number), query.rows.is_double, codebook.masked, row
        )
        if verdict != USABLE or row.observed != NULL or end - first < LEAST_CROSSED_ROWS:
            fill_line(query, row, number, verdict)
        else:
            cross(&crossing, codebook, row, query.distances + number * codebook.n_units)
    if crossing.n_rows and not codebook.kernels.exact_table(&crossing):
        for number in range(first, end):  # to find the row at fault
            row = &seats[number - first].row
            fill_line(query, row, number, stage(
                codebook, row_at(&query.rows, number), query.rows.is_double, codebook.masked, row
            ))
    elif codebook.metric == COSINE:
        for i in range(crossing.n_rows):
            for unit in range(codebook.n_units):
                crossing.out[i][unit] = distance_of(codebook, row, crossing.out[i][unit])


cdef void fill_line(Query* query, Row* row, Py_ssize_t number, Verdict verdict) noexcept nogil:
    cdef const Codebook* codebook = query.codebook
    cdef Py_ssize_t unit
    cdef double distance
    for unit in range(codebook.n_units):
        distance = NAN
        if verdict == USABLE:
            distance = distance_of(codebook, row, defining_sum(codebook, row, unit))
            verdict = USABLE if isfinite(distance) else UNUSABLE
        query.distances[number * codebook.n_units + unit] = distance
    if verdict == UNUSABLE:
        query.units[number], query.has_unusable = UNUSABLE, True
