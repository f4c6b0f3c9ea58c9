"""How far the nearest points of one space rank behind in another."""

import numpy as np

from libc.string cimport memcpy, memset

from .rows cimport words
from .runtime cimport Arena, run_tasks, team_size


cdef struct Tally:
    Py_ssize_t below, equal  # how many of a line's values are so, against one of them


cdef struct Job:
    Py_ssize_t n, k
    const double* near
    const double* judged
    double* excesses  # per line
    double* heaps     # per thread, room for a line
    Tally* tallies


def excess_rank(near, judged, Py_ssize_t k, int n_threads=0):
    """Sum ``max(rank in judged - k, 0)`` over the `k` least of `near`, and over all lines.

    Both are contiguous float64 tables of one shape. Ties count with the mean over their orders.
    """
    if near.shape != judged.shape or not 0 < k <= near.shape[1]:
        raise ValueError("The tables must have one shape, with at least k columns.")
    cdef Py_ssize_t n_lines = near.shape[0], n = near.shape[1]
    cdef int team = team_size(n_threads, 8.0 * n_lines * n)
    cdef Arena arena = Arena()
    excesses = np.empty(n_lines)
    cdef Job job = Job(
        n, k, <double*>words(near, near.size), <double*>words(judged, near.size),
        <double*>words(excesses, n_lines), <double*>arena.take(team * n * sizeof(double)),
        <Tally*>arena.take(team * n * sizeof(Tally)),
    )
    run_tasks(judge_line, &job, n_lines, team)
    return float(excesses.sum())


cdef void judge_line(void* shared, Py_ssize_t line, int thread) noexcept nogil:
    """Only the neighbours are sorted. On a good map, most other points lie beyond them all."""
    cdef const Job* job = <Job*>shared
    cdef Py_ssize_t j, n = job.n, k = job.k, n_neighbors = 0, n_tied = 0
    cdef const double* near = job.near + line * n
    cdef const double* judged = job.judged + line * n
    cdef double* neighbors = job.heaps + thread * n
    cdef Tally* tallies = job.tallies + thread * n
    cdef double excess, inside = 0, tied = 0, border = kth_least(near, n, k, neighbors)
    for j in range(n):
        if not near[j] > border:  # which leaves a neighbour even if a topology gives NaN
            neighbors[n_neighbors], n_neighbors = judged[j], n_neighbors + 1
    heapsort(neighbors, n_neighbors)
    tally(judged, n, neighbors, n_neighbors, tallies)
    for j in range(n):
        if not near[j] > border:
            excess = mean_excess(tallies[place_of(neighbors, n_neighbors, judged[j])], k)
            if near[j] < border:
                inside += excess
            else:
                tied, n_tied = tied + excess, n_tied + 1
    # Those on the border share what is left of the k places.
    job.excesses[line] = inside + tied * (k - (n_neighbors - n_tied)) / n_tied


cdef inline double mean_excess(Tally place, Py_ssize_t k) noexcept nogil:
    # The rank is equally likely to be any of below + 1 .. below + equal.
    cdef double low = max(place.below - k, 0), high = max(place.below + place.equal - k, 0)
    return (high * (high + 1) - low * (low + 1)) / (2 * place.equal)


cdef void tally(
    const double* values, Py_ssize_t n, const double* marks, Py_ssize_t n_marks, Tally* out
) noexcept nogil:
    """Count the values against each of the sorted marks; of equal marks, against the first."""
    cdef Py_ssize_t j, place
    cdef double last = marks[n_marks - 1]
    memset(out, 0, n_marks * sizeof(Tally))
    for j in range(n):
        if values[j] <= last:
            place = place_of(marks, n_marks, values[j])
            out[place].below += values[j] < marks[place]
            out[place].equal += values[j] == marks[place]
    for place in range(1, n_marks):
        out[place].below += out[place - 1].below + out[place - 1].equal


cdef inline Py_ssize_t place_of(const double* marks, Py_ssize_t n, double value) noexcept nogil:
    """The first of the sorted marks that is not below `value`, or else the last."""
    cdef Py_ssize_t half, place = 0
    while n > 1:
        half, n = n // 2, n - n // 2
        place += half * (marks[place + half - 1] < value)
    return place


cdef double kth_least(
    const double* values, Py_ssize_t n, Py_ssize_t k, double* heap
) noexcept nogil:
    cdef Py_ssize_t j
    memcpy(heap, values, k * sizeof(double))
    heapify(heap, k)
    for j in range(k, n):
        if values[j] < heap[0]:
            sink(heap, k, 0, values[j])
    return heap[0]


cdef void heapsort(double* values, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t end
    cdef double largest
    heapify(values, n)
    for end in range(n - 1, 0, -1):
        largest = values[0]
        sink(values, end, 0, values[end])
        values[end] = largest


cdef void heapify(double* heap, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t place
    for place in range(size // 2 - 1, -1, -1):
        sink(heap, size, place, heap[place])


cdef inline void sink(double* heap, Py_ssize_t size, Py_ssize_t place, double value) noexcept nogil:
    """Put `value` at `place`, or further down, in a heap with the largest on top."""
    cdef Py_ssize_t child = 2 * place + 1
    while child < size:
        child += child + 1 < size and heap[child] < heap[child + 1]
        if heap[child] <= value:
            break
        heap[place], place, child = heap[child], child, 2 * child + 1
    heap[place] = value
