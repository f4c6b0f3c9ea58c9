"""Sums of rows by group, in which NaN is a gap."""

from .kernels cimport Rows
from .rows cimport row_at, view_rows, words

ctypedef fused real:
    float
    double


def add_by_group(rows, groups, weights, sums, counts):
    """Add each row to the sums of each of its groups, passing over groups below 0.

    `groups` and `weights` are ``(n_rows, k)``; `weights` may be None for all ones. For each
    observed value, `sums[group]` gains weight * value and `counts[group]` gains the weight.
    """
    cdef Rows view
    view_rows(rows, -1, &view)
    cdef Py_ssize_t row, i, start, d = view.features, k = groups.shape[1], n_groups = len(sums)
    cdef const Py_ssize_t* group = <Py_ssize_t*>words(groups, view.count * k)
    cdef const double* given = NULL if weights is None else <double*>words(weights, view.count * k)
    cdef double* total = <double*>words(sums, n_groups * d)
    cdef double* count = <double*>words(counts, n_groups * d)
    cdef double weight
    with nogil:
        for row in range(view.count):
            for i in range(row * k, (row + 1) * k):
                if group[i] >= n_groups:
                    raise IndexError("A group has no sums.")
                if group[i] < 0:
                    continue
                start, weight = group[i] * d, given[i] if given else 1
                if view.is_double:
                    add(<double*>row_at(&view, row), d, weight, total + start, count + start)
                else:
                    add(<float*>row_at(&view, row), d, weight, total + start, count + start)


cdef inline void add(
    real* x, Py_ssize_t d, double weight, double* sums, double* counts
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(d):
        if x[j] == x[j]:
            sums[j] += weight * x[j]
            counts[j] += weight
