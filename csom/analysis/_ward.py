"""Ward's clustering, in which only groups that touch on the grid may merge."""

from __future__ import annotations

import heapq

import numpy as np

from csom._types import Floats, Units


def ward(points: Floats, weights: Floats, edges: Units, n_groups: int) -> Units:
    """Return a group number from 0 for each point; more than `n_groups` if the grid is in pieces.

    Each step makes the merge that adds least to the weighted sum of squares.
    """
    n_points = len(points)
    centres, weights = points.copy(), weights.astype(np.float64)
    touching: list[set[int]] = [set() for _ in range(n_points)]
    for a, b in edges.tolist():
        touching[a].add(b)
        touching[b].add(a)
    changed_at, parents = [0] * n_points, np.arange(n_points)
    offers: list[tuple[float, int, int, int]] = []

    def offer(a: int, others: list[int], step: int) -> None:
        squares = ((centres[others] - centres[a]) ** 2).sum(axis=1)
        costs = squares * weights[a] * weights[others] / (weights[a] + weights[others])
        for cost, b in zip(costs.tolist(), others, strict=True):
            heapq.heappush(offers, (cost, min(a, b), max(a, b), step))

    for a in range(n_points):
        offer(a, [b for b in touching[a] if b > a], 0)
    step = 0
    while offers and n_points - step > n_groups:
        _, a, b, offered_at = heapq.heappop(offers)
        if offered_at < max(changed_at[a], changed_at[b]):
            continue
        step += 1
        changed_at[a] = changed_at[b] = step
        parents[b] = a
        weights[a] += weights[b]
        centres[a] += (centres[b] - centres[a]) * (weights[b] / weights[a])
        for other in touching[b]:
            touching[other].discard(b)
            touching[other].add(a)
        touching[a] = (touching[a] | touching[b]) - {a, b}
        offer(a, list(touching[a]), step)
    for point in range(n_points):  # a parent has the lower number, so it is resolved first
        parents[point] = parents[parents[point]]
    return np.unique(parents, return_inverse=True)[1]
