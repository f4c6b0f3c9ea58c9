# Quickselect, partitioning without branches.


cdef struct Keyed:
    float key
    int point

ctypedef fused item_t:
    float
    double
    Keyed


cdef inline void select(item_t* items, Py_ssize_t count, Py_ssize_t wanted) noexcept nogil:
    """Move the `wanted` least items to the front. None may be NaN."""
    cdef Py_ssize_t front
    cdef unsigned long long draw = 1
    cdef item_t pivot
    while 0 < wanted < count:
        draw = draw * 6364136223846793005ULL + 1442695040888963407ULL
        pivot = items[(draw >> 20) % count]
        front = partition(items, count, pivot, False)
        if front == 0:  # Setting the pivot's equals aside keeps ties from making this quadratic.
            front = partition(items, count, pivot, True)
        elif front >= wanted:
            count = front
            continue
        items, count, wanted = items + front, count - front, wanted - front


cdef inline Py_ssize_t partition(
    item_t* items, Py_ssize_t count, item_t pivot, bint with_equals
) noexcept nogil:
    cdef Py_ssize_t i, front = 0
    cdef item_t item
    for i in range(count):
        item = items[i]
        items[i] = items[front]
        items[front] = item
        front += not is_less(pivot, item) if with_equals else is_less(item, pivot)
    return front


cdef inline bint is_less(item_t a, item_t b) noexcept nogil:
    if item_t is Keyed:
        return a.key < b.key
    else:
        return a < b
