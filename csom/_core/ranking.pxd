# A row's best units, ordered in float32 where that is safe and in float64 where it is not.
#
# With u = 2^-24, frame coordinates carry a relative error of at most 8u each, and a sum of d
# terms over four or more lanes at most (d/4 + 24)u. As |v| <= |y| + |y - v|, a direct float32
# distance r is therefore within (d/4 + 24)u r + 20u |y| of the true one, which also covers the
# far smaller rounding of the float64 definition. Only overlapping intervals are re-scored.

from libc.math cimport INFINITY, NAN, isfinite, sqrt

from .kernels cimport Rows
from .metric cimport UNUSABLE, Row, Verdict, defining_sum, distance_of
from .prototypes cimport Codebook, table_row


cdef extern from *:
    """
    #define ROUNDOFF 5.97e-8 /* u, rounded up */
    #define UNDERFLOW 1e-18  /* covers all that float32 loses below its least normal number */
    #define MAX_NORM 1e6     /* rows further out in the frame are matched in float64 alone */
    #define DEFINITION_ERROR 2e-14 /* of the float64 sum, relative to the squared lengths */
    """
    const double ROUNDOFF, UNDERFLOW, MAX_NORM, DEFINITION_ERROR


# The question, and where its answer goes.
cdef struct Query:
    const Codebook* codebook
    Rows rows
    int k
    Py_ssize_t* units      # [rows][k]
    double* distances      # [rows][k], or NULL
    bint has_unusable      # some row's units are UNUSABLE


cdef struct Entry:
    Py_ssize_t unit
    double low, high       # bounds on something that grows with the distance
    double exact           # the defining sum, or -1 until it is needed


cdef struct Ranking:
    Query* query
    Row row
    Py_ssize_t number      # of the row
    double norm, relative_error, absolute_error
    Entry* entries         # [k], best first
    int filled


cdef inline void begin(Ranking* ranking, Py_ssize_t number, double norm) noexcept nogil:
    """Start on a staged row whose length in the frame is `norm`, as float32 measures it."""
    ranking.number, ranking.norm = number, norm
    ranking.filled = 0
    ranking.relative_error = (0.25 * ranking.query.rows.features + 24) * ROUNDOFF
    ranking.absolute_error = 20 * ROUNDOFF * norm + UNDERFLOW


cdef inline double exact_of(const Ranking* ranking, Entry* entry) noexcept nogil:
    if entry.exact < 0:
        entry.exact = defining_sum(ranking.query.codebook, &ranking.row, entry.unit)
    return entry.exact


cdef inline bint precedes(const Ranking* ranking, Entry* a, Entry* b) noexcept nogil:
    if a.low > b.high:
        return False
    if a.high < b.low or exact_of(ranking, a) < exact_of(ranking, b):
        return True
    return a.exact == b.exact and a.unit < b.unit


cdef inline void insert(Ranking* ranking, Entry entry) noexcept nogil:
    cdef int place = ranking.filled, k = ranking.query.k
    while place > 0 and precedes(ranking, &entry, &ranking.entries[place - 1]):
        if place < k:
            ranking.entries[place] = ranking.entries[place - 1]
        place -= 1
    if place < k:
        ranking.entries[place] = entry
        ranking.filled += ranking.filled < k


cdef inline void offer(Ranking* ranking, Py_ssize_t unit, double distance) noexcept nogil:
    """Consider a unit at a direct float32 `distance`."""
    cdef double error = distance * ranking.relative_error + ranking.absolute_error
    insert(ranking, Entry(unit, distance - error, distance + error, -1))


cdef inline double cutoff(const Ranking* ranking) noexcept nogil:
    """A bound that none of the k best units exceeds."""
    cdef double highest = -INFINITY
    cdef int place
    if ranking.filled < ranking.query.k:
        return INFINITY
    for place in range(ranking.filled):
        highest = max(highest, ranking.entries[place].high)
    return highest


cdef inline float measure(Ranking* ranking, const float* y, Py_ssize_t unit) noexcept nogil:
    """Consider a unit by Euclidean distance; returns a limit on |y - v|^2 - |y|^2 for the rest."""
    cdef const Codebook* codebook = ranking.query.codebook
    offer(ranking, unit, sqrt(
        codebook.kernels.direct_distance(y, table_row(codebook, unit), codebook.frame.padded)
    ))
    cdef double furthest = cutoff(ranking), norm = ranking.norm * (1 - ranking.relative_error)
    return <float>(furthest * furthest - norm * norm + UNDERFLOW)


cdef inline void report(Ranking* ranking) noexcept nogil:
    cdef Query* query = ranking.query
    cdef Py_ssize_t place, at = ranking.number * query.k
    for place in range(query.k):
        query.units[at + place] = ranking.entries[place].unit
        if query.distances != NULL:
            query.distances[at + place] = distance_of(
                query.codebook, &ranking.row, exact_of(ranking, &ranking.entries[place])
            )


cdef inline void report_none(Query* query, Py_ssize_t number, Verdict verdict) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(number * query.k, (number + 1) * query.k):
        query.units[at] = verdict
        if query.distances != NULL:
            query.distances[at] = NAN
    if verdict == UNUSABLE:
        query.has_unusable = True


cdef inline void report_exactly(Ranking* ranking, Py_ssize_t number) noexcept nogil:
    """Rank every unit in float64, for a staged row that float32 cannot serve."""
    cdef Py_ssize_t unit
    cdef double exact
    begin(ranking, number, 0)
    for unit in range(ranking.query.codebook.n_units):
        exact = defining_sum(ranking.query.codebook, &ranking.row, unit)
        if not isfinite(exact):
            report_none(ranking.query, number, UNUSABLE)
            return
        insert(ranking, Entry(unit, 0, INFINITY, exact))
    report(ranking)
