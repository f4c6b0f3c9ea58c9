"""Ward's clustering, in which only groups that an edge joins may merge.

A tournament over the edges keeps the cheapest merge at its root. Each group has a linked list of
its ends of edges, where end ``2 * edge + side`` lies opposite ``end ^ 1``.
"""

import numpy as np

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, fmin

cdef enum:
    NONE = -1


def ward(points, weights, edges, Py_ssize_t n_groups):
    """Return a group number from 0 for each point; more than `n_groups` if the edges leave pieces.

    Each step makes the merge that adds least to the weighted sum of squares, on a tie that of the
    earliest edge. Groups are numbered in the order of their first points.
    """
    cdef Groups groups = Groups(points, weights, edges)
    for _ in range(len(points) - n_groups):
        if groups.costs[groups.winners[1]] == INFINITY:
            break
        groups.merge(groups.winners[1])
        PyErr_CheckSignals()
    labels = np.empty(len(points), np.intp)
    cdef Py_ssize_t[::1] label = labels
    cdef Py_ssize_t point, count = 0
    for point in range(label.shape[0]):  # a parent has the lower number, so it is labelled first
        label[point] = count if groups.parents[point] == NONE else label[groups.parents[point]]
        count += groups.parents[point] == NONE
    return labels


@cython.final
cdef class Groups:
    cdef double[:, ::1] centres
    cdef double[::1] weights, costs
    cdef Py_ssize_t[::1] owners, next_ends, first_ends, parents, met_at, winners

    def __init__(self, points, weights, edges):
        self.centres = np.array(points, np.float64, order="C")
        self.weights = np.array(weights, np.float64)
        self.owners = owners = np.array(edges, np.intp).ravel()
        if len(weights) != len(points) or ((owners < 0) | (owners >= len(points))).any():
            raise ValueError("Each point needs a weight, and each edge two of the points.")
        self.first_ends, self.parents, self.met_at = np.full((3, len(points)), NONE, np.intp)
        self.next_ends = np.empty_like(owners)
        cdef Py_ssize_t end, edge, node, n_leaves = 1 << len(edges).bit_length()
        for end in range(self.owners.shape[0]):
            self.link(end, self.owners[end])
        self.costs = np.full(n_leaves, INFINITY)
        for edge in range(len(edges)):
            self.costs[edge] = self.cost(edge)
        self.winners = np.arange(-n_leaves, n_leaves, dtype=np.intp)
        for node in range(n_leaves - 1, 0, -1):
            self.play(node)

    cdef void merge(self, Py_ssize_t edge) noexcept:
        cdef Py_ssize_t j, group, end, following, other
        cdef Py_ssize_t a = min(self.owners[2 * edge], self.owners[2 * edge + 1])
        cdef Py_ssize_t b = max(self.owners[2 * edge], self.owners[2 * edge + 1])
        self.weights[a] += self.weights[b]
        cdef double share = self.weights[b] / self.weights[a]
        for j in range(self.centres.shape[1]):
            self.centres[a, j] += (self.centres[b, j] - self.centres[a, j]) * share
        self.parents[b] = a
        # Of the edges of both, one to each neighbour stays.
        self.met_at[a] = self.met_at[b] = edge
        for group in (a, b):
            following, self.first_ends[group] = self.first_ends[group], NONE
            while following != NONE:
                end, following = following, self.next_ends[following]
                if self.costs[end // 2] == INFINITY:
                    continue
                other = self.owners[end ^ 1]
                if self.met_at[other] == edge:
                    self.offer(end // 2, INFINITY)
                else:
                    self.met_at[other] = edge
                    self.link(end, a)
                    self.offer(end // 2, self.cost(end // 2))

    cdef inline void link(self, Py_ssize_t end, Py_ssize_t group) noexcept:
        self.owners[end], self.next_ends[end] = group, self.first_ends[group]
        self.first_ends[group] = end

    cdef double cost(self, Py_ssize_t edge) noexcept:
        """What the merge would add. It is finite, since infinity marks an edge that is gone."""
        cdef Py_ssize_t j, a = self.owners[2 * edge], b = self.owners[2 * edge + 1]
        cdef double squares = 0, weight_a = self.weights[a], weight_b = self.weights[b]
        for j in range(self.centres.shape[1]):
            squares += (self.centres[a, j] - self.centres[b, j]) ** 2
        return fmin(squares * (weight_a * weight_b / (weight_a + weight_b)), DBL_MAX)

    cdef void offer(self, Py_ssize_t edge, double cost) noexcept:
        cdef Py_ssize_t earlier, node = (self.costs.shape[0] + edge) // 2
        self.costs[edge] = cost
        while node:
            earlier = self.winners[node]
            self.play(node)
            if self.winners[node] == earlier != edge:  # nothing above can change
                break
            node //= 2

    cdef inline void play(self, Py_ssize_t node) noexcept:
        cdef Py_ssize_t left = self.winners[2 * node], right = self.winners[2 * node + 1]
        self.winners[node] = left if self.costs[left] <= self.costs[right] else right
