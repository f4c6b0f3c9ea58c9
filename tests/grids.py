"""Every kind of topology that the estimator must train on, each for the shape (4, 6)."""

import numpy as np

import csom
from csom.topology import available_topologies

SHAPE = (4, 6)


def manhattan(a, b, shape):
    return np.abs(a - b).sum(axis=-1)


class Scattered(csom.Topology):
    """A subclass with no regular structure, and a step that is not 1."""

    n_units = 24
    points = 10 * np.random.default_rng(0).random((n_units, 2))

    def distance(self, i, j):
        return np.linalg.norm(self.points[i] - self.points[j], axis=-1)


TOPOLOGIES = {name: name for name in available_topologies()}
TOPOLOGIES |= {"function": manhattan, "subclass": Scattered()}
