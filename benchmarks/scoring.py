"""One judge, in plain NumPy, for every contestant's answers."""

import numpy as np

BLOCK_ROWS = 512


def map_errors(X: np.ndarray, codebook: np.ndarray, shape: tuple[int, int]) -> tuple[float, float]:
    """Return the quantization error and the topographic error over 8 neighbours."""
    # Centring keeps float32 scores accurate enough to rank neighbouring units.
    centre = X.mean(axis=0, dtype=np.float64)
    prototypes = (codebook.reshape(-1, X.shape[1]) - centre).astype(np.float32)
    half_norms = (prototypes**2).sum(axis=1) / 2
    total_distance, torn = 0.0, 0
    for start in range(0, len(X), BLOCK_ROWS):
        rows = (X[start : start + BLOCK_ROWS] - centre).astype(np.float32)
        closeness = rows @ prototypes.T
        closeness -= half_norms
        best = closeness.argmax(axis=1)
        closeness[np.arange(len(rows)), best] = -np.inf
        second = closeness.argmax(axis=1)
        total_distance += np.linalg.norm(rows - prototypes[best], axis=1).sum(dtype=np.float64)
        steps = np.subtract(np.unravel_index(best, shape), np.unravel_index(second, shape))
        torn += np.count_nonzero(np.abs(steps).max(axis=0) > 1)
    return float(total_distance / len(X)), float(torn / len(X))


def count_misses(X: np.ndarray, codebook: np.ndarray, labels: list[np.ndarray]) -> list[int]:
    """For each labelling, count the rows to which another gives a unit nearer in float64."""
    stacked = np.stack(labels)
    disputed = (stacked != stacked[0]).any(axis=0)
    rows = X[disputed].astype(np.float64)
    distances = np.stack([((rows - codebook[u]) ** 2).sum(axis=1) for u in stacked[:, disputed]])
    # The margin forgives only the order of a float64 sum.
    return (distances > distances.min(axis=0) * (1 + 1e-13)).sum(axis=1).tolist()
