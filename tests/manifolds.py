"""Points on shapes whose best topology is known."""

import numpy as np


def _uniform(n_columns, seed):
    return np.random.default_rng(seed).random((2000, n_columns))


def _on_circles(turns):
    return np.hstack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)])


def circle(seed=0):
    return _on_circles(_uniform(1, seed))


def arc(seed=0):
    return _on_circles(0.6 * _uniform(1, seed))


def square(seed=0):
    return _uniform(2, seed)


def tube(seed=0):
    turns, height = np.hsplit(_uniform(2, seed), 2)
    return np.hstack([_on_circles(turns), 1.8 * height])


def flat_torus(seed=0):
    return _on_circles(_uniform(2, seed))


def sphere(seed=0):
    points = np.random.default_rng(seed).normal(size=(2000, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)
