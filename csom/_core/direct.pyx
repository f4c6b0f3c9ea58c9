"""The search that measures every unit in float32: for a few rows, rows with gaps, and Manhattan."""

from libc.math cimport INFINITY, sqrt
from libc.string cimport memset

from .crossing cimport LEAST_CROSSED_ROWS, report_crossed
from .metric cimport ROW_SCRATCH, USABLE, Verdict, needs_float64, stage
from .prototypes cimport MANHATTAN, Codebook, table_row
from .ranking cimport MAX_NORM, Entry, begin, cutoff, offer, report, report_exactly, report_none
from .repeats cimport LEAST_ROWS_FOR_MEMOS, MEMO_BITS, Bits, pattern_of, recall, remember
from .rows cimport round_up, row_at

cdef enum:
    BLOCK_FLOATS = 6144   # of prototypes that a batch of rows shares in the first cache
    WIDEST_VECTOR = 16
    MANY_UNITS = 8        # to rank, from which sorting first beats inserting as they come
    BUCKETS_PER_UNIT = 2
    CLOSE_PATTERNS = 16

cdef float LARGEST_SUM = 1e20  # of a row within MAX_NORM, with room to spare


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
    cdef Py_ssize_t listed = units if query.k < MANY_UNITS else (2 + BUCKETS_PER_UNIT) * units + 2
    cdef float* floats = <float*>arena.take((2 * lines + size * units + listed) * sizeof(float))
    cdef float* sums = floats + 2 * lines
    cdef Memo* memos = NULL
    if query.rows.count >= LEAST_ROWS_FOR_MEMOS:
        memos = <Memo*>arena.take_zeroed(sizeof(Memo) << MEMO_BITS)
    return Bench(
        size, new_rankings(query, size, arena), floats, floats + lines, sums,
        <int*>(sums + size * units), memos,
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
    if recall(bench.memos, query, number, <float>ranking.norm):
        return False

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
    if count >= LEAST_CROSSED_ROWS and match_crossed(bench, count):
        return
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
        remember(bench.memos, bench.rankings[seat].number, <float>bench.rankings[seat].norm)


cdef bint match_crossed(Bench* bench, int count) noexcept nogil:
    """Skip float32 for wide, complete rows that need most of their exact distances anyway."""
    cdef const Query* query = bench.rankings.query
    cdef Ranking* rankings[MAX_BATCH]
    cdef int seat
    if query.k < MANY_UNITS or 2 * query.k < query.codebook.n_units:
        return False
    if query.rows.features < 16 * query.k:
        return False
    for seat in range(count):
        rankings[seat] = &bench.rankings[seat]
        if rankings[seat].row.observed != NULL:
            return False
    report_crossed(rankings, count)
    return True


cdef void rank_close_units(
    Ranking* ranking, const float* sums, double least, int* close
) noexcept nogil:
    cdef const Codebook* codebook = ranking.query.codebook
    cdef bint squared = codebook.metric != MANHATTAN
    cdef double limit = INFINITY
    cdef int i, unit
    if ranking.query.k >= MANY_UNITS:
        rank_many_units(ranking, sums, least, close)
        return
    if ranking.query.k == 1:
        limit = beyond_doubt(ranking, sqrt(least) if squared else least, squared)
    for i in range(codebook.kernels.list_at_most(sums, codebook.n_units, <float>limit, close)):
        unit = close[i]
        if sums[unit] <= limit and unit < codebook.n_units:
            offer(ranking, unit, sqrt(sums[unit]) if squared else sums[unit])
            limit = min(limit, beyond_doubt(ranking, cutoff(ranking), squared))
    report(ranking)


cdef void rank_many_units(
    Ranking* ranking, const float* sums, float least, int* close
) noexcept nogil:
    """Offer the close units nearly in order, by a bucket sort, so that few have to move."""
    cdef const Codebook* codebook = ranking.query.codebook
    cdef bint squared = codebook.metric != MANHATTAN
    cdef int i, unit, n_units = codebook.n_units
    cdef double enough = bound_on_least(sums, n_units, least, ranking.query.k)
    cdef float limit = <float>beyond_doubt(ranking, sqrt(enough) if squared else enough, squared)
    cdef int count = codebook.kernels.list_at_most(sums, n_units, limit, close)
    while close[count - 1] >= n_units:
        count -= 1
    cdef int* ordered = close + count
    cdef int* starts = ordered + count
    # Bit patterns grow like logarithms, so a few far units do not crowd the rest into one bucket.
    cdef unsigned lowest = pattern_of(least), highest = lowest
    for i in range(count):
        highest = max(highest, pattern_of(sums[close[i]]))
    cdef double density = BUCKETS_PER_UNIT * count / (highest - lowest + 1.0)
    memset(starts, 0, (BUCKETS_PER_UNIT * count + 2) * sizeof(int))
    for i in range(count):
        starts[<int>((pattern_of(sums[close[i]]) - lowest) * density) + 1] += 1
    for i in range(BUCKETS_PER_UNIT * count):
        starts[i + 1] += starts[i]
    cdef int* start
    for i in range(count):
        start = starts + <int>((pattern_of(sums[close[i]]) - lowest) * density)
        ordered[start[0]] = close[i]
        start[0] += 1
    for i in range(count):
        unit = ordered[i]
        offer(ranking, unit, sqrt(sums[unit]) if squared else sums[unit])
    report(ranking)


cdef float bound_on_least(const float* sums, int count, float least, int k) noexcept nogil:
    """A value that k of the sums, or a few more, do not exceed. It bisects their bit patterns."""
    cdef Bits low, middle, high
    cdef int i, below
    low.value, high.value = least, LARGEST_SUM
    while high.pattern - low.pattern > CLOSE_PATTERNS:
        middle.pattern, below = low.pattern + (high.pattern - low.pattern) // 2, 0
        for i in range(count):
            below += sums[i] <= middle.value
        if below < k:
            low = middle
            continue
        high = middle
        if below <= k + k // 2:
            break
    return high.value


cdef inline double beyond_doubt(
    const Ranking* ranking, double distance, bint squared
) noexcept nogil:
    """A float32 sum above which a unit is surely further than one at `distance`."""
    cdef double widened = distance * (1 + 3 * ranking.relative_error) + 3 * ranking.absolute_error
    return widened * widened if squared else widened
