# Complete rows measured against all units in float64, together.

from libc.math cimport INFINITY

from .kernels cimport MAX_PACKET, Crossing
from .metric cimport Row
from .prototypes cimport MANHATTAN, Codebook, values_of
from .ranking cimport Entry, Ranking, insert, report


cdef enum:
    RANKED_UNITS = 64  # at a time
    LEAST_CROSSED_ROWS = 4  # that pay for transposing the codebook


cdef inline void begin_crossing(Crossing* crossing, const Codebook* codebook) noexcept nogil:
    crossing.n_rows, crossing.n_units = 0, codebook.n_units
    crossing.codebook, crossing.features = codebook.values, codebook.frame.features
    crossing.absolute, crossing.takes_roots = codebook.metric == MANHATTAN, False
    crossing.factors = codebook.factors if codebook.has_factors else NULL


cdef inline void cross(
    Crossing* crossing, const Codebook* codebook, const Row* row, double* out
) noexcept nogil:
    """Add a staged row, whose sums are to go to `out`."""
    if not row.is_double:
        codebook.kernels.widen(row.values, False, crossing.features, 1, row.scratch)
    crossing.rows[crossing.n_rows] = <const double*>row.values if row.is_double else row.scratch
    crossing.out[crossing.n_rows] = out
    crossing.n_rows += 1


cdef inline void report_crossed(Ranking** rankings, int count) noexcept nogil:
    """Answer up to a packet of begun rows, whose sums must be finite."""
    cdef const Codebook* codebook = rankings[0].query.codebook
    cdef double sums[MAX_PACKET][RANKED_UNITS]
    cdef double worst
    cdef Py_ssize_t first, unit, k = rankings[0].query.k
    cdef int i
    cdef Ranking* ranking
    cdef Crossing crossing
    begin_crossing(&crossing, codebook)
    for i in range(count):
        rankings[i].filled = 0
        cross(&crossing, codebook, &rankings[i].row, sums[i])
    for first from 0 <= first < codebook.n_units by RANKED_UNITS:
        crossing.codebook = values_of(codebook, first)
        crossing.n_units = min(RANKED_UNITS, codebook.n_units - first)
        codebook.kernels.exact_table(&crossing)
        for i in range(count):
            ranking = rankings[i]
            worst = ranking.entries[k - 1].exact if ranking.filled == k else INFINITY
            for unit in range(crossing.n_units):
                if sums[i][unit] < worst:
                    insert(ranking, Entry(first + unit, 0, INFINITY, sums[i][unit]))
                    worst = ranking.entries[k - 1].exact if ranking.filled == k else INFINITY
    for i in range(count):
        report(rankings[i])
