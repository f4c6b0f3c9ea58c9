from .ranking cimport Query, Ranking
from .repeats cimport Memo
from .runtime cimport Arena


cdef enum:
    MAX_BATCH = 16


# One thread's room for matching a batch of rows directly.
cdef struct Bench:
    int size
    Ranking* rankings
    float* frame_rows    # [size][padded]
    float* minus_masks   # [size][padded]
    float* sums          # [size][units, rounded up]
    int* close           # [units, rounded up], and for a large k room to sort them
    Memo* memos          # or NULL

cdef Ranking* new_rankings(Query* query, int count, Arena arena) except NULL
cdef Bench new_bench(Query* query, int size, Arena arena) except *
cdef bint admit(Bench* bench, int seat, Py_ssize_t number) noexcept nogil
cdef void match_batch(Bench* bench, int count) noexcept nogil
cdef void match_directly(Bench* bench, const Py_ssize_t* numbers, Py_ssize_t count) noexcept nogil
