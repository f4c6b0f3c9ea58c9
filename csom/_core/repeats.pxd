# Answers that one thread gave lately, for rows that come again.
#
# Many equal rows draw many prototypes onto one point, and those ties cost the most to settle.

from libc.string cimport memcmp, memcpy

from .ranking cimport Query
from .rows cimport row_at


cdef enum:
    MEMO_BITS = 10
    LEAST_ROWS_FOR_MEMOS = 256


cdef union Bits:
    float value
    unsigned pattern


cdef struct Memo:
    float norm         # of the row, as a hash; 0 while the memo is empty
    Py_ssize_t number


cdef inline unsigned pattern_of(float value) noexcept nogil:
    cdef Bits bits
    bits.value = value
    return bits.pattern


cdef inline Memo* memo_for(Memo* memos, float norm) noexcept nogil:
    return memos + (<unsigned>(pattern_of(norm) * 2654435761u) >> (32 - MEMO_BITS))


cdef inline void remember(Memo* memos, Py_ssize_t number, float norm) noexcept nogil:
    """Note a row that has been answered. `memos` may be NULL."""
    if memos != NULL:
        memo_for(memos, norm)[0] = Memo(norm, number)


cdef inline bint recall(Memo* memos, Query* query, Py_ssize_t number, float norm) noexcept nogil:
    """Copy the answer of a remembered row with the same bytes, if there is one."""
    if memos == NULL or norm == 0:
        return False
    cdef const Memo* memo = memo_for(memos, norm)
    cdef size_t k = query.k, size = query.rows.features * (8 if query.rows.is_double else 4)
    if memo.norm != norm:
        return False
    if memcmp(row_at(&query.rows, number), row_at(&query.rows, memo.number), size):
        return False
    memcpy(query.units + number * k, query.units + memo.number * k, k * sizeof(Py_ssize_t))
    if query.distances != NULL:
        memcpy(query.distances + number * k, query.distances + memo.number * k, k * sizeof(double))
    return True
