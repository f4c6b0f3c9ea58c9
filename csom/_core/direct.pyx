"""The search that measures every unit in float32: for a few rows, rows with gaps, and Manhattan."""

from libc.math cimport INFINITY, sqrt

from .metric cimport ROW_SCRATCH, USABLE, Verdict, needs_float64, stage
from .prototypes cimport MANHATTAN, Codebook, table_row
from .ranking cimport MAX_NORM, Entry, begin, cutoff, offer, report, report_exactly, report_none
from .rows cimport round_up, row_at

cdef enum:
    BLOCK_FLOATS = 6144   # of prototypes that a batch of rows shares in the first cache
    WIDEST_VECTOR = 16


cdef Ranking* new_rankings(Query* query, int count, Arena arena) except NULL:
    cdef Py_ssize_t i, doubles = round_up(ROW_SCRATCH * query.rows.features, 8)
    cdef double* scratch = <double*>arena.take(
        count * (doubles * sizeof(double) + sizeof(Ranking) + query.k * sizeof(Entry))
    )
    cdef Ranking* rankings = <Ranking*>(scratch + count * doubles)
    for i in range(count):
        rankings[i].query = query
        rankings[i].row.scratch = scratch + i * doubles
        rankings[i].entries = <Entry*>(rankings + count) + i * query.k
    return rankings


cdef Bench new_bench(Query* query, int size, Arena arena) except *:
    cdef Py_ssize_t lines = size * query.codebook.frame.padded
    cdef Py_ssize_t units = round_up(query.codebook.n_units, WIDEST_VECTOR)
    cdef float* floats = <float*>arena.take((2 * lines + (size + 1) * units) * sizeof(float))
    cdef float* sums = floats + 2 * lines
    return Bench(
        size, new_rankings(query, size, arena), floats, floats + lines, sums,
        <int*>(sums + size * units),
    )


cdef void match_directly(Bench* bench, const Py_ssize_t* numbers, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    cdef int waiting = 0
    for i in range(count):
        waiting += admit(bench, waiting, numbers[i])
        if waiting == bench.size or (waiting and i == count - 1):
            match_batch(bench, waiting)
            waiting = 0


cdef bint admit(Bench* bench, int seat, Py_ssize_t number) noexcept nogil:
    """Put a row in the frame, or answer it at once and return False."""
    cdef Ranking* ranking = &bench.rankings[seat]
    cdef Query* query = ranking.query
    cdef const Codebook* codebook = query.codebook
    cdef Py_ssize_t j, d = codebook.frame.features, padded = codebook.frame.padded
    cdef Verdict verdict = stage(
        codebook, row_at(&query.rows, number), query.rows.is_double, codebook.masked, &ranking.row
    )
    if verdict != USABLE:
        report_none(query, number, verdict)
        return False
    cdef double norm = sqrt(codebook.kernels.to_frame(
        &codebook.frame, ranking.row.values, ranking.row.is_double, bench.frame_rows + seat * padded
    ))
    if not norm <= MAX_NORM or needs_float64(codebook, &ranking.row):
        report_exactly(ranking, number)
        return False
    begin(ranking, number, norm * sqrt(d) if codebook.metric == MANHATTAN else norm)

    cdef float* minus_mask = bench.minus_masks + seat * padded
    if uses_mask(ranking):
        for j in range(padded):
            minus_mask[j] = -(j < d)
    if ranking.row.observed != NULL:
        for j in range(d):
            minus_mask[j] = -<float>ranking.row.observed[j]
    return True


cdef inline bint uses_mask(const Ranking* ranking) noexcept nogil:
    return ranking.row.observed != NULL or ranking.query.codebook.metric == MANHATTAN


cdef void match_batch(Bench* bench, int count) noexcept nogil:
    cdef const Codebook* codebook = bench.rankings.query.codebook
    cdef Py_ssize_t first = 0, n_units = codebook.n_units, padded = codebook.frame.padded
    cdef Py_ssize_t block = round_up(BLOCK_FLOATS // padded + 1, WIDEST_VECTOR)
    cdef Py_ssize_t units = round_up(n_units, WIDEST_VECTOR)
    cdef float least[MAX_BATCH]
    cdef int seat
    for seat in range(count):
        least[seat] = INFINITY
    while first < n_units:
        for seat in range(count):
            least[seat] = min(least[seat], codebook.kernels.direct_sums(
                bench.frame_rows + seat * padded,
                bench.minus_masks + seat * padded if uses_mask(&bench.rankings[seat]) else NULL,
                codebook.metric == MANHATTAN, table_row(codebook, first), padded,
                min(block, n_units - first), bench.sums + seat * units + first,
            ))
        first += block
    for seat in range(count):
        rank_close_units(&bench.rankings[seat], bench.sums + seat * units, least[seat], bench.close)


cdef void rank_close_units(
    Ranking* ranking, const float* sums, double least, int* close
) noexcept nogil:
    cdef const Codebook* codebook = ranking.query.codebook
    cdef bint squared = codebook.metric != MANHATTAN
    cdef double limit = INFINITY
    cdef int i, unit
    if ranking.query.k == 1:
        limit = beyond_doubt(ranking, sqrt(least) if squared else least, squared)
    for i in range(codebook.kernels.list_at_most(sums, codebook.n_units, <float>limit, close)):
        unit = close[i]
        if sums[unit] <= limit and unit < codebook.n_units:
            offer(ranking, unit, sqrt(sums[unit]) if squared else sums[unit])
            limit = min(limit, beyond_doubt(ranking, cutoff(ranking), squared))
    report(ranking)


cdef inline double beyond_doubt(
    const Ranking* ranking, double distance, bint squared
) noexcept nogil:
    """A float32 sum above which a unit is surely further than one at `distance`."""
    cdef double widened = distance * (1 + 3 * ranking.relative_error) + 3 * ranking.absolute_error
    return widened * widened if squared else widened
