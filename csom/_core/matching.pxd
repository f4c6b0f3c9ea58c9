# What every route of the search shares: the question and the answer.

from libc.math cimport sqrt

from .kernels cimport Rows
from .prototypes cimport Codebook
from .ranking cimport Ranking, exact_of, rank_exactly


cdef struct Query:
    const Codebook* codebook
    Rows rows
    int k
    Py_ssize_t* units      # [rows][k]
    double* distances      # [rows][k], or NULL
    bint unmatched         # some row's first unit is -1


cdef inline void report(Query* query, Ranking* ranking) noexcept nogil:
    cdef Py_ssize_t place, at = ranking.row * query.k
    for place in range(query.k):
        query.units[at + place] = ranking.entries[place].unit
        if query.distances != NULL:
            query.distances[at + place] = sqrt(exact_of(ranking, &ranking.entries[place]))


cdef inline void match_exactly(Query* query, Ranking* ranking, Py_ssize_t row) noexcept nogil:
    """For a row that float32 cannot hold."""
    if rank_exactly(ranking, row):
        report(query, ranking)
    else:
        query.units[row * query.k] = -1
        query.unmatched = True
