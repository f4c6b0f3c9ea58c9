from .index cimport Index
from .ranking cimport Query
from .sums cimport Addition


# The work that a search did, from which its route is judged.
cdef struct Effort:
    Py_ssize_t rows        # that went through packets
    Py_ssize_t scored      # row-unit and row-ball scores
    Py_ssize_t measured    # direct float32 distances

cdef Effort match_packets(
    Query* query, Index index, Index gap_index, Addition addition, int n_threads
) except *
