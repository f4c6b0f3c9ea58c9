"""Rows and codebooks that are hard on a search, each as ``kind(rng, n, units, features)``."""

import numpy as np

from tests import oracle


def sheet(rng, count, features):
    """Points on a smooth surface, as a trained codebook's are."""
    phases = rng.random((count, 2)) @ rng.normal(0, 2, (2, 6))
    return np.sin(phases) @ rng.normal(size=(6, features))


def trained(rng, n, units, features):
    points = sheet(rng, n + units, features)
    return points[:n] + rng.normal(0, 0.1, (n, features)), points[n:]


def untrained(rng, n, units, features):
    return rng.normal(size=(n, features)), rng.normal(size=(units, features))


def collapsed(rng, n, units, features):
    X, codebook = untrained(rng, n, units, features)
    return X, 1 + codebook * rng.choice([0, 1e-15, 1e-9, 1e-6, 1e-4])


def duplicated(rng, n, units, features):
    X, codebook = trained(rng, n, units, features)
    codebook = codebook[rng.integers(0, max(1, units // 3), units)]
    X[::2] = codebook[rng.integers(0, units, len(X[::2]))]
    return X, codebook


def tied(rng, n, units, features):
    return rng.integers(0, 5, (n, features)) / 2, rng.integers(0, 3, (units, features)) * 1.0


def on_borders(rng, n, units, features):
    """Rows a hair from the midpoint of two neighbouring prototypes."""
    X, codebook = trained(rng, n, units, features)
    pairs = codebook[np.argsort(oracle.squared_distances(X, codebook), axis=1)[:, :2]]
    return pairs.mean(axis=1) + X * 10.0 ** rng.uniform(-16, -5, (n, 1)), codebook


def offset(rng, n, units, features):
    X, codebook = trained(rng, n, units, features)
    shift = rng.choice([1e3, 1e6, 1e9])
    return X + shift, codebook + shift


def far_clusters(rng, n, units, features):
    return [
        part + 1e6 * (rng.random((len(part), 1)) < 0.5) for part in trained(rng, n, units, features)
    ]


def badly_scaled(rng, n, units, features):
    scales = 10.0 ** rng.uniform(-8, 8, features)
    return [part * scales for part in trained(rng, n, units, features)]


def extreme(rng, n, units, features):
    scale = rng.choice([1e-42, 1e-30, 1e20, 1e36])
    return [part * scale for part in trained(rng, n, units, features)]


def with_outliers(rng, n, units, features):
    X, codebook = trained(rng, n, units, features)
    X[::5] *= 10.0 ** rng.uniform(0, 25, (len(X[::5]), 1))
    codebook[rng.integers(units)] *= 10.0 ** rng.uniform(0, 12)
    return X, codebook


KINDS = [trained, untrained, collapsed, duplicated, tied, on_borders]
KINDS += [offset, far_clusters, badly_scaled, extreme, with_outliers]
