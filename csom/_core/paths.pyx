"""Shortest paths between given pairs. SciPy's search cannot stop once it has found them."""

import numpy as np

from libc.math cimport INFINITY

from .rows cimport words
from .runtime cimport Arena, run_tasks, team_size


cdef struct Entry:
    double length
    Py_ssize_t node


cdef struct Job:
    Py_ssize_t n_nodes, heap_size
    const Py_ssize_t* first_arcs   # by node, into heads and lengths
    const Py_ssize_t* heads
    const double* lengths
    const Py_ssize_t* first_pairs  # by node, into ends and found
    const Py_ssize_t* ends
    double* found
    double* best                   # per thread and node; infinite between searches
    Py_ssize_t* reached
    Entry* heaps


def path_lengths(edges, lengths, Py_ssize_t n_nodes, starts, ends, int n_threads=0):
    """Return the length of the shortest path from each of the sorted `starts` to its end.

    `edges` are ``(m, 2)`` and run both ways. Their `lengths` must not be negative.
    """
    tails, bounds = edges.ravel(), np.arange(n_nodes + 1)
    nodes = np.concatenate([tails, starts, ends])
    if ((nodes < 0) | (nodes >= n_nodes)).any() or (lengths < 0).any():
        raise ValueError("A node is outside the graph, or a length is negative.")
    arcs = tails.argsort(kind="stable")
    first_arcs, first_pairs = tails[arcs].searchsorted(bounds), starts.searchsorted(bounds)
    heads, lengths, found = tails[arcs ^ 1], lengths[arcs // 2], np.empty(len(starts))
    cdef int team = team_size(n_threads, 500.0 * len(starts))
    best, reached = np.full((team, n_nodes), INFINITY), np.empty((team, n_nodes), np.intp)
    cdef Arena arena = Arena()
    cdef Py_ssize_t heap_size = len(arcs) + 2  # an arc is followed once at most
    cdef Job job = Job(
        n_nodes, heap_size,
        <Py_ssize_t*>words(first_arcs, n_nodes + 1), <Py_ssize_t*>words(heads, len(arcs)),
        <double*>words(lengths, len(arcs)),
        <Py_ssize_t*>words(first_pairs, n_nodes + 1), <Py_ssize_t*>words(ends, len(found)),
        <double*>words(found, len(found)),
        <double*>words(best, best.size), <Py_ssize_t*>words(reached, best.size),
        <Entry*>arena.take(team * heap_size * sizeof(Entry)),
    )
    run_tasks(search_from, &job, n_nodes, team)
    return found


cdef void search_from(void* shared, Py_ssize_t start, int thread) noexcept nogil:
    """Dijkstra's search, which goes on for each end only until no shorter path is possible."""
    cdef const Job* job = <Job*>shared
    cdef double* best = job.best + thread * job.n_nodes
    cdef Py_ssize_t* reached = job.reached + thread * job.n_nodes
    cdef Entry* heap = job.heaps + thread * job.heap_size
    cdef Py_ssize_t pair, arc, head, i, size = 1, n_reached = 1
    cdef Entry nearest
    best[start], reached[0], heap[0] = 0, start, Entry(0, start)
    for pair in range(job.first_pairs[start], job.first_pairs[start + 1]):
        while size and heap[0].length < best[job.ends[pair]]:
            nearest, size = heap[0], size - 1
            sink(heap, size, heap[size])
            if nearest.length > best[nearest.node]:
                continue
            for arc in range(job.first_arcs[nearest.node], job.first_arcs[nearest.node + 1]):
                head = job.heads[arc]
                if nearest.length + job.lengths[arc] < best[head]:
                    if best[head] == INFINITY:
                        reached[n_reached], n_reached = head, n_reached + 1
                    best[head] = nearest.length + job.lengths[arc]
                    rise(heap, size, Entry(best[head], head))
                    size += 1
        job.found[pair] = best[job.ends[pair]]
    for i in range(n_reached):
        best[reached[i]] = INFINITY


cdef inline void rise(Entry* heap, Py_ssize_t place, Entry entry) noexcept nogil:
    while place and entry.length < heap[(place - 1) // 2].length:
        heap[place], place = heap[(place - 1) // 2], (place - 1) // 2
    heap[place] = entry


cdef inline void sink(Entry* heap, Py_ssize_t size, Entry entry) noexcept nogil:
    """Replace the root: move its hole down to a leaf, and let `entry` rise from there."""
    cdef Py_ssize_t child = 1, place = 0
    while child < size:
        child += (child + 1 < size) & (heap[child + 1].length < heap[child].length)
        heap[place], place, child = heap[child], child, 2 * child + 1
    rise(heap, place, entry)
