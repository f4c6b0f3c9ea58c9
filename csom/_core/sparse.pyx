"""Search and sums for rows in compressed sparse form, in time that follows their stored values.

Centring would fill in the zeros, so only the prototypes are centred. With m their centre, units
are scored as b - 2 y.(v - m), where b is |v|^2 less its least value. With u = 2^-24 and n stored
values, float32 is off by at most (n + 10)u (b + 2 |y| |v - m|). Only close calls and reported
distances spread the row out and use the float64 definition.
"""

import numpy as np

from libc.math cimport INFINITY, frexp, isfinite, ldexp, sqrt

from .direct cimport new_rankings
from .kernels cimport SPARSE_STRIP, Totals
from .metric cimport USABLE, Verdict, stage
from .prototypes cimport COSINE, UNDERFLOWED_LENGTH, Codebook, Prototypes, squared_length, values_of
from .ranking cimport (
    DEFINITION_ERROR, MAX_NORM, ROUNDOFF, UNDERFLOW, Entry, Query, Ranking, begin, cutoff, insert,
    report, report_exactly, report_none,
)
from .rows cimport ceil_divide, round_up, words
from .runtime cimport Arena, run_tasks, team_size
from .search cimport answer_into, check_usable, new_query
from .sums cimport Sums

cdef enum:
    BLOCK_SCORES = 1 << 18   # the more rows share a strip, the more of it they find in the cache
    MAX_BLOCK = 1024


cdef struct Stored:
    Py_ssize_t count
    const ptrdiff_t* starts
    const ptrdiff_t* columns
    const double* values


cdef struct Worker:
    Ranking* ranking
    double* spread_row     # [features], zero between uses
    float* scores          # [block][units, rounded up]
    int* close


cdef struct Job:
    const Codebook* codebook
    Stored rows
    Query* query
    float* strips          # per SPARSE_STRIP units: b, then -2 (v - m) feature by feature
    const double* lengths  # |w * c|^2 per unit
    double gain, longest   # frame = gain * x * c; the greatest |v|
    double least_length    # of `lengths`
    double bias, spread    # the greatest b and |v - m|
    float* frame_values
    Py_ssize_t per_task
    Worker* workers
    Totals totals          # for sums only


cdef class SparseIndex:
    """Prototypes stored feature by feature, for Euclidean or cosine distance without gaps."""

    cdef Prototypes prototypes
    cdef Arena arena
    cdef Job job

    def __init__(self, Prototypes prototypes not None, int n_threads):
        cdef const Codebook* codebook = &prototypes.codebook
        cdef Py_ssize_t unit, n_units = codebook.n_units, d = codebook.frame.features
        cdef double most = 0, least = INFINITY, spread = 0
        cdef int exponent
        self.prototypes, self.arena = prototypes, Arena()
        cdef double* lengths = <double*>self.arena.take(n_units * sizeof(double))
        for unit in range(n_units):
            lengths[unit] = squared_length(
                codebook, values_of(codebook, unit), True, codebook.factors
            )
            most, least = max(most, lengths[unit]), min(least, lengths[unit])
            spread = max(spread, codebook.kernels.exact_sum(
                codebook.frame.centre, True, False, values_of(codebook, unit), codebook.factors,
                0, d,
            ))
        self.job.codebook, self.job.lengths = codebook, lengths
        self.job.longest = frexp(sqrt(most), &exponent)
        self.job.gain = ldexp(1, -exponent)
        self.job.least_length, self.job.spread = least, sqrt(spread) * self.job.gain
        self.job.bias = (most - least) * self.job.gain * self.job.gain
        cdef Py_ssize_t n_strips = ceil_divide(n_units, SPARSE_STRIP)
        self.job.strips = <float*>self.arena.take(n_strips * SPARSE_STRIP * (d + 1) * sizeof(float))
        run_tasks(fill_strip, &self.job, n_strips, team_size(n_threads, 2.0 * n_units * d))

    def match(self, rows, int k, units, distances, int n_threads):
        """Write each row's `k` best units, and their distances unless that array is None."""
        cdef Job job = self.job
        cdef Query query = new_query(self.prototypes, k)
        arrays = view_stored(rows, query.rows.features, &job.rows)
        query.rows.count = job.rows.count
        answer_into(&query, units, distances)

        cdef Py_ssize_t stored = len(arrays[2])
        cdef Py_ssize_t n_units = round_up(job.codebook.n_units, SPARSE_STRIP)
        cdef int thread, team = team_size(n_threads, (stored + job.rows.count) * n_units / 8.0)
        cdef Arena arena = Arena()
        job.query = &query
        job.per_task = min(BLOCK_SCORES // n_units, MAX_BLOCK, job.rows.count // team) + 1
        job.frame_values = <float*>arena.take(stored * sizeof(float))
        job.workers = <Worker*>arena.take(team * sizeof(Worker))
        for thread in range(team):
            job.workers[thread] = Worker(
                new_rankings(&query, 1, arena),
                <double*>arena.take_zeroed(query.rows.features * sizeof(double)),
                <float*>arena.take(job.per_task * n_units * sizeof(float)),
                <int*>arena.take(n_units * sizeof(int)),
            )
        run_tasks(match_block, &job, ceil_divide(job.rows.count, job.per_task), team)
        check_usable(&query)

    def add(self, Sums sums not None, rows, units, weights, int n_threads):
        """Add the rows to sums whose origin is zero."""
        cdef Job job = self.job
        cdef Py_ssize_t n_units = job.codebook.n_units, d = job.codebook.frame.features
        arrays = view_stored(rows, d, &job.rows)
        job.totals = sums.totals
        job.totals.units = <ptrdiff_t*>words(units, job.rows.count)
        if weights is not None:
            job.totals.weights = <double*>words(weights, job.rows.count)
        cdef int team = team_size(n_threads, 20.0 * len(arrays[2]))
        job.per_task = ceil_divide(n_units, 4 * team)
        run_tasks(add_share, &job, ceil_divide(n_units, job.per_task), team)


cdef tuple view_stored(rows, Py_ssize_t features, Stored* stored):
    """Describe a CSR matrix without duplicates; returns the arrays that `stored` points into."""
    starts = np.ascontiguousarray(rows.indptr, np.intp)
    columns = np.ascontiguousarray(rows.indices, np.intp)
    values = np.ascontiguousarray(rows.data, np.float64)
    if (
        rows.shape[1] != features
        or starts[0] < 0
        or (np.diff(starts, append=len(values)) < 0).any()
        or (len(columns) and columns.view(np.uintp).max() >= features)
    ):
        raise ValueError("The sparse matrix has indices outside its shape, or the wrong width.")
    stored[0] = Stored(
        rows.shape[0],
        <ptrdiff_t*>words(starts, rows.shape[0] + 1),
        <ptrdiff_t*>words(columns, len(values)),
        <double*>words(values, len(values)),
    )
    return starts, columns, values


cdef void fill_strip(void* shared, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <Job*>shared
    cdef const Codebook* codebook = job.codebook
    cdef Py_ssize_t j, member, first = task * SPARSE_STRIP, d = codebook.frame.features
    cdef Py_ssize_t count = min(SPARSE_STRIP, codebook.n_units - first)
    cdef float* line = job.strips + first * (d + 1)
    cdef double scale
    cdef const double* values = values_of(codebook, first)
    for member in range(SPARSE_STRIP):
        line[member] = INFINITY
    for member in range(count):
        line[member] = (job.lengths[first + member] - job.least_length) * job.gain * job.gain
    for j in range(d):
        line += SPARSE_STRIP
        scale = -2 * job.gain * codebook.factors[j]
        for member in range(count):
            line[member] = <float>((values[member * d + j] - codebook.frame.centre[j]) * scale)
        for member in range(count, SPARSE_STRIP):
            line[member] = 0


cdef double stored_length(const Job* job, Py_ssize_t row, double gain=1) noexcept nogil:
    cdef double value, total = 0
    cdef Py_ssize_t i
    for i in range(job.rows.starts[row], job.rows.starts[row + 1]):
        value = job.rows.values[i] * gain * job.codebook.factors[job.rows.columns[i]]
        total += value * value
    if total < UNDERFLOWED_LENGTH and gain == 1:
        return stored_length(job, row, 1e200)
    return sqrt(total) / gain


cdef void match_block(void* shared, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <Job*>shared
    cdef const Codebook* codebook = job.codebook
    cdef Worker* worker = &job.workers[thread]
    cdef const ptrdiff_t* starts = job.rows.starts + task * job.per_task
    cdef Py_ssize_t i, row, strip, first = task * job.per_task
    cdef Py_ssize_t count = min(job.per_task, job.rows.count - first)
    cdef Py_ssize_t n_units = round_up(codebook.n_units, SPARSE_STRIP)
    cdef double norms[MAX_BLOCK + 1]
    cdef float least[MAX_BLOCK + 1]
    cdef double scale, length
    for row in range(count):
        length = stored_length(job, first + row)
        scale = job.gain
        if codebook.metric == COSINE:
            scale = job.gain / length if length > 1e-100 else INFINITY
        norms[row] = length * scale if isfinite(job.longest) else INFINITY
        least[row] = INFINITY
        for i in range(starts[row], starts[row + 1]):
            job.frame_values[i] = job.rows.values[i] * codebook.factors[job.rows.columns[i]] * scale
    for strip in range(n_units // SPARSE_STRIP):
        for row in range(count):
            least[row] = min(least[row], codebook.kernels.sparse_scores(
                job.rows.columns + starts[row], job.frame_values + starts[row],
                starts[row + 1] - starts[row],
                job.strips + strip * SPARSE_STRIP * (codebook.frame.features + 1),
                worker.scores + row * n_units + strip * SPARSE_STRIP,
            ))
    for row in range(count):
        rank_row(job, worker, first + row, worker.scores + row * n_units, least[row], norms[row])


cdef void rank_row(
    const Job* job, Worker* worker, Py_ssize_t row, const float* scores, double least, double norm
) noexcept nogil:
    cdef const Codebook* codebook = job.codebook
    cdef Ranking* ranking = worker.ranking
    cdef Py_ssize_t i, start = job.rows.starts[row], end = job.rows.starts[row + 1]
    cdef double error = (
        (end - start + 10) * ROUNDOFF * (job.bias + 2 * norm * job.spread)
        + DEFINITION_ERROR * (norm + job.longest) * (norm + job.longest) + UNDERFLOW
    )
    cdef double limit = least + 2 * error if job.query.k == 1 else INFINITY
    cdef int unit, n_close = codebook.kernels.list_at_most(
        scores, codebook.n_units, <float>limit, worker.close
    )
    if norm <= MAX_NORM and n_close == job.query.k == 1 and job.query.distances == NULL:
        job.query.units[row] = worker.close[0]
        return

    for i in range(start, end):
        worker.spread_row[job.rows.columns[i]] = job.rows.values[i]
    cdef Verdict verdict = stage(codebook, worker.spread_row, True, False, &ranking.row)
    if verdict != USABLE:
        report_none(job.query, row, verdict)
    elif not norm <= MAX_NORM:
        report_exactly(ranking, row)
    else:
        begin(ranking, row, 0)
        for i in range(n_close):
            unit = worker.close[i]
            if scores[unit] <= limit and unit < codebook.n_units:
                insert(ranking, Entry(unit, scores[unit] - error, scores[unit] + error, -1))
                limit = min(limit, cutoff(ranking) + error)
        report(ranking)
    for i in range(start, end):
        worker.spread_row[job.rows.columns[i]] = 0


cdef void add_share(void* shared, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <Job*>shared
    cdef const Codebook* codebook = job.codebook
    cdef Py_ssize_t i, row, unit, column, d = codebook.frame.features, first = task * job.per_task
    cdef Py_ssize_t end = min(first + job.per_task, codebook.n_units)
    cdef double weight, scale, value, squared, factor, distance
    cdef const double* w
    for row in range(job.rows.count):
        unit = job.totals.units[row]
        if not first <= unit < end:
            continue
        weight = 1 if job.totals.weights == NULL else job.totals.weights[row]
        scale = 1 / stored_length(job, row) if codebook.metric == COSINE else 1
        if not isfinite(scale):
            continue
        w, squared = values_of(codebook, unit), job.lengths[unit]
        for i in range(job.rows.starts[row], job.rows.starts[row + 1]):
            column, value = job.rows.columns[i], job.rows.values[i] * scale
            factor = codebook.factors[column]
            squared += value * factor * (value - 2 * w[column]) * factor
            job.totals.sums[unit * job.totals.stride + column] += weight * value
        job.totals.sums[unit * job.totals.stride + d] += weight
        squared = max(squared, 0)
        distance = squared / 2 if codebook.metric == COSINE else sqrt(squared)
        job.totals.errors[unit] += weight * distance
