"""How far the nearest points of one space rank behind in another."""

import numpy as np


def excess_rank(near, judged, Py_ssize_t k):
    """Sum ``max(rank in judged - k, 0)`` over the `k` least of `near`, and over all lines.

    Both are contiguous float64 tables of one shape. Ties count with the mean over their orders.
    """
    if near.shape != judged.shape or not 0 < k <= near.shape[1]:
        raise ValueError("The tables must have one shape, with at least k columns.")
    cdef const double[:, ::1] nearness = near, values = judged, ordered = np.sort(judged)
    cdef const double[:] borders = np.partition(near, k - 1)[:, k - 1]
    cdef Py_ssize_t line, j, n_inside, n_tied, n = nearness.shape[1]
    cdef double inside, tied, total = 0
    with nogil:
        for line in range(nearness.shape[0]):
            inside = tied = n_inside = n_tied = 0
            for j in range(n):
                if nearness[line, j] < borders[line]:
                    inside += mean_excess(&ordered[line, 0], n, values[line, j], k)
                    n_inside += 1
                elif nearness[line, j] == borders[line]:
                    tied += mean_excess(&ordered[line, 0], n, values[line, j], k)
                    n_tied += 1
            total += inside + tied * (k - n_inside) / n_tied  # those on the border share the rest
    return total


cdef inline double mean_excess(
    const double* ordered, Py_ssize_t n, double value, Py_ssize_t k
) noexcept nogil:
    # The rank of `value` is equally likely to be any of before + 1 .. through.
    cdef Py_ssize_t before = count_below(ordered, n, value, False), through = before + 1
    if through < n and ordered[through] == value:
        through = count_below(ordered, n, value, True)
    cdef double low = max(before - k, 0), high = max(through - k, 0)
    return (high * (high + 1) - low * (low + 1)) / (2 * (through - before))


cdef inline Py_ssize_t count_below(
    const double* ordered, Py_ssize_t n, double value, bint or_equal
) noexcept nogil:
    cdef Py_ssize_t half, count = 0
    while n:
        half, n = (n + 1) // 2, n // 2
        count += half * (
            ordered[count + half - 1] <= value if or_equal else ordered[count + half - 1] < value
        )
    return count
