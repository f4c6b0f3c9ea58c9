# A row's best units, ordered in float32 where that is safe and in float64 where it is not.
#
# With u = 2^-24, frame coordinates carry a relative error of at most 8u each, and a sum of d
# squares over four or more lanes at most (d/4 + 24)u. As |v| <= |y| + |y - v|, a direct float32
# distance r is therefore within (d/4 + 24)u r + 20u |y| of the true one, which also covers the
# far smaller rounding of the float64 definition. Only overlapping intervals are re-scored.

from libc.math cimport INFINITY, isfinite, sqrt

from .kernels cimport Rows
from .prototypes cimport Codebook, exact_distance


cdef extern from *:
    """
    #define ROUNDOFF 5.97e-8 /* u, rounded up */
    #define UNDERFLOW 1e-18  /* covers all that float32 loses below its least normal number */
    #define MAX_NORM 1e6     /* rows further out in the frame are matched in float64 alone */
    """
    const double ROUNDOFF, UNDERFLOW, MAX_NORM


cdef struct Entry:
    Py_ssize_t unit
    double low, high   # bounds on the distance in the frame
    double exact       # the defining squared distance, or -1 until it is needed


cdef struct Ranking:
    const Codebook* codebook
    const Rows* rows
    Py_ssize_t row
    double relative_error, absolute_error
    Entry* entries     # best first
    int k, filled


cdef inline void begin(Ranking* ranking, Py_ssize_t row, double squared_norm) noexcept nogil:
    ranking.row = row
    ranking.filled = 0
    ranking.relative_error = (0.25 * ranking.rows.features + 24) * ROUNDOFF
    ranking.absolute_error = 20 * ROUNDOFF * sqrt(squared_norm) + UNDERFLOW


cdef inline double exact_of(const Ranking* ranking, Entry* entry) noexcept nogil:
    if entry.exact < 0:
        entry.exact = exact_distance(ranking.codebook, ranking.rows, ranking.row, entry.unit)
    return entry.exact


cdef inline bint precedes(const Ranking* ranking, Entry* a, Entry* b) noexcept nogil:
    if a.low > b.high:
        return False
    if a.high < b.low or exact_of(ranking, a) < exact_of(ranking, b):
        return True
    return a.exact == b.exact and a.unit < b.unit


cdef inline void insert(Ranking* ranking, Entry entry) noexcept nogil:
    cdef int place = ranking.filled
    while place > 0 and precedes(ranking, &entry, &ranking.entries[place - 1]):
        if place < ranking.k:
            ranking.entries[place] = ranking.entries[place - 1]
        place -= 1
    if place < ranking.k:
        ranking.entries[place] = entry
        ranking.filled += ranking.filled < ranking.k


cdef inline void offer(Ranking* ranking, Py_ssize_t unit, double squared) noexcept nogil:
    """Consider a unit whose direct float32 distance is the root of `squared`."""
    cdef double distance = sqrt(squared)
    cdef double error = distance * ranking.relative_error + ranking.absolute_error
    insert(ranking, Entry(unit, distance - error, distance + error, -1))


cdef inline double cutoff(const Ranking* ranking) noexcept nogil:
    """A distance that none of the k best units exceeds."""
    cdef double highest = 0
    cdef int place
    if ranking.filled < ranking.k:
        return INFINITY
    for place in range(ranking.k):
        highest = max(highest, ranking.entries[place].high)
    return highest


cdef inline bint rank_exactly(Ranking* ranking, Py_ssize_t row) noexcept nogil:
    """Rank every unit in float64. False if a distance is not finite."""
    cdef Py_ssize_t unit
    cdef double squared
    begin(ranking, row, 0)
    for unit in range(ranking.codebook.n_units):
        squared = exact_distance(ranking.codebook, ranking.rows, row, unit)
        if not isfinite(squared):
            return False
        insert(ranking, Entry(unit, 0, INFINITY, squared))
    return True
