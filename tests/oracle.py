"""The definitions, in slow and obvious NumPy."""

import numpy as np


def squared_distances(X, codebook, factors=1.0):
    differences = np.asarray(X, float)[:, None] - np.asarray(codebook, float)
    return ((differences * factors) ** 2).sum(axis=-1)


def nearest(X, codebook, factors=1.0):
    return squared_distances(X, codebook, factors).argmin(axis=1)


def grid_distances(topology):
    units = np.arange(topology.n_units)
    return topology.distance(units[:, None], units) / topology.step


NEIGHBORHOODS = {
    "gaussian": lambda d, sigma: np.exp(-(d**2) / (2 * sigma**2)),
    "bubble": lambda d, sigma: 1.0 * (d <= sigma + 1e-9),
    "cut-gaussian": lambda d, sigma: np.exp(-(d**2) / (2 * sigma**2)) * (d <= sigma + 1e-9),
    "epanechnikov": lambda d, sigma: np.maximum(0, 1 - (d / sigma) ** 2),
    "triangle": lambda d, sigma: np.maximum(0, 1 - d / sigma),
}


def batch(X, codebook, topology, sigmas, neighborhood="gaussian", factors=1.0):
    X, codebook = np.asarray(X, float), np.array(codebook, float)
    for sigma in sigmas:
        weights = NEIGHBORHOODS[neighborhood](grid_distances(topology), sigma)
        pull = weights[:, nearest(X, codebook, factors)]
        reached = pull.sum(axis=1) > 0
        codebook[reached] = pull[reached] @ X / pull[reached].sum(axis=1, keepdims=True)
    return codebook


def online(X, codebook, topology, rates, sigmas, neighborhood="gaussian", factors=1.0):
    codebook, distances = np.array(codebook, float), grid_distances(topology)
    for x, rate, sigma in zip(np.asarray(X, float), rates, sigmas, strict=True):
        winner = nearest([x], codebook, factors)[0]
        pull = rate * NEIGHBORHOODS[neighborhood](distances[winner], sigma)
        codebook += pull[:, None] * (x - codebook)
    return codebook


def directions(X, factors=1.0):
    with np.errstate(invalid="ignore"):
        return X / np.sqrt(np.nansum((X * factors) ** 2, axis=-1, keepdims=True))


def distances(X, codebook, factors=1.0, metric="euclidean"):
    """In any metric, over each row's observed values; NaN for a row that has none."""
    X, codebook = np.asarray(X, float)[:, None], np.asarray(codebook, float)
    observed = ~np.isnan(X)
    if metric == "cosine":
        products = directions(X, factors) * directions(codebook * observed, factors) * factors**2
        found, has_value = 1 - np.nansum(products, axis=-1), np.nan_to_num(X).any(axis=-1)
    else:
        gaps = np.where(observed, np.abs(X - codebook) * factors, 0)
        stretch, has_value = X.shape[-1] / np.maximum(observed.sum(-1), 1), observed.any(axis=-1)
        is_manhattan = metric == "manhattan"
        found = gaps.sum(-1) * stretch if is_manhattan else np.sqrt((gaps**2).sum(-1) * stretch)
    return np.where(has_value, found, np.nan)


def online_in_metric(X, codebook, topology, rates, sigmas, factors=1.0, metric="euclidean"):
    """Return the codebook and each step's distance, which is NaN where the row is skipped."""
    codebook, apart, found = np.array(codebook, float), grid_distances(topology), []
    for x, rate, sigma in zip(np.asarray(X, float), rates, sigmas, strict=True):
        to_units, observed = distances([x], codebook, factors, metric)[0], ~np.isnan(x)
        if metric == "cosine" and not np.nan_to_num(x * factors).any():
            to_units[:] = np.nan
        found.append(to_units.min())
        if not np.isnan(found[-1]):
            x = directions(x, factors) * np.sqrt(observed.mean()) if metric == "cosine" else x
            pull = rate * NEIGHBORHOODS["gaussian"](apart[to_units.argmin()], sigma)
            codebook += pull[:, None] * np.where(observed, x - codebook, 0)
    return codebook, np.array(found)
