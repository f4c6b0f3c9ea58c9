"""What a practised NumPy user would write in place of each call: float64, BLAS, in chunks."""

from collections.abc import Iterator

import numpy as np

CHUNK_SCORES = 1 << 18
SPREADS = {
    "standard": lambda X: X.std(axis=0),
    "range": lambda X: np.ptp(X, axis=0),
    "robust": lambda X: np.subtract(*np.percentile(X, (75, 25), axis=0)),
}


class PlainMap:
    """A rectangular map that ranks units by ``|w|^2 - 2 x.w``, so near ties may fall either way."""

    def __init__(self, codebook: np.ndarray, shape: tuple[int, int]) -> None:
        self.codebook, self.shape = codebook, shape
        self.minus_twice = -2 * codebook.astype(float).T
        self.lengths = np.einsum("ij,ij->j", self.minus_twice, self.minus_twice) / 4
        self.cells = np.column_stack(np.divmod(np.arange(len(codebook)), shape[1]))

    def scores(self, X: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        X, size = np.asarray(X), max(256, CHUNK_SCORES // len(self.codebook))
        for first in range(0, len(X), size):
            rows = X[first : first + size].astype(float, copy=False)
            scores = rows @ self.minus_twice
            scores += self.lengths
            yield slice(first, first + size), rows, scores

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.concatenate([scores.argmin(axis=1) for _, _, scores in self.scores(X)])

    def match(self, X: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        units, distances = np.empty((len(X), k), np.intp), np.empty((len(X), k))
        for part, rows, scores in self.scores(X):
            lines = np.arange(len(rows))
            if k <= 2:
                for place in range(k):
                    units[part, place] = best = scores.argmin(axis=1)
                    distances[part, place], scores[lines, best] = scores[lines, best], np.inf
            else:
                best = scores.argpartition(k - 1, axis=1)[:, :k]
                kept = scores[lines[:, None], best]
                order = lines[:, None], kept.argsort(axis=1)
                units[part], distances[part] = best[order], kept[order]
            complete(distances[part], rows)
        return units, distances

    def distances(self, X: np.ndarray) -> np.ndarray:
        rows = np.asarray(X, float)
        scores = rows @ self.minus_twice
        scores += self.lengths
        return complete(scores, rows)

    def errors(self, X: np.ndarray) -> np.ndarray:
        return self.match(X, 1)[1][:, 0]

    def hits(self, X: np.ndarray) -> np.ndarray:
        return np.bincount(self.predict(X), minlength=len(self.codebook))

    def topographic_error(self, X: np.ndarray) -> float:
        first, second = self.cells[self.match(X, 2)[0].T]
        return float((np.abs(first - second).max(axis=1) > 1).mean())

    def u_matrix(self) -> np.ndarray:
        grid = self.codebook.astype(float, copy=False).reshape(*self.shape, -1)
        totals, counts = np.zeros((2, *self.shape))
        for before, after in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
            lengths = np.linalg.norm(grid[after] - grid[before], axis=-1)
            for side in (before, after):
                totals[side] += lengths
                counts[side] += 1
        return (totals / counts).ravel()

    def sums(self, units: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        n_units, width = len(self.codebook), values.shape[1]
        places = (units[:, None] * width + np.arange(width)).ravel()
        sums = np.bincount(places, values.ravel(), n_units * width).reshape(n_units, width)
        return sums, np.bincount(units, minlength=n_units)

    def distortion(self, X: np.ndarray, sigma: float) -> float:
        pulls = np.kron(*(gaussian(side, sigma) for side in self.shape))
        total = 0.0
        for _, rows, scores in self.scores(X):
            weights = pulls[scores.argmin(axis=1)]
            scores += np.einsum("ij,ij->i", rows, rows)[:, None]
            total += np.vdot(weights, scores)
        return total / len(X)


def complete(scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Turn scores into distances, in place."""
    scores += np.einsum("ij,ij->i", rows, rows)[:, None]
    return np.sqrt(np.maximum(scores, 0, out=scores), out=scores)


def gaussian(length: int, sigma: float) -> np.ndarray:
    steps = np.arange(length)
    return np.exp(-((steps[:, None] - steps) ** 2) / (2 * sigma**2))


def batch(
    X: np.ndarray,
    start: np.ndarray,
    shape: tuple[int, int],
    steps: list[tuple[float, int]],
    scale: str | None = None,
) -> np.ndarray:
    """Each step is a sigma and a number of rows, which are drawn at random unless it is all."""
    rng = np.random.default_rng(0) if any(size < len(X) for _, size in steps) else None
    X, spread = np.asarray(X, float), 1
    if scale:
        spread = SPREADS[scale](X)
        spread[spread == 0] = 1
        X = X / spread
    codebook = start / spread
    for sigma, size in steps:
        rows = X[rng.integers(len(X), size=size)] if rng and size < len(X) else X
        plain = PlainMap(codebook, shape)
        totals = np.column_stack(plain.sums(plain.predict(rows), rows)).reshape(shape[0], -1)
        totals = (gaussian(shape[0], sigma) @ totals).reshape(*shape, -1)
        totals = (gaussian(shape[1], sigma) @ totals).reshape(len(codebook), -1)
        np.divide(totals[:, :-1], totals[:, -1:], out=codebook, where=totals[:, -1:] > 1e-8)
    return codebook * spread


def online(
    X: np.ndarray, start: np.ndarray, shape: tuple[int, int], sigma: float, rate: float
) -> np.ndarray:
    codebook = start.astype(float)
    down, across = (gaussian(side, sigma) for side in shape)
    for x in np.asarray(X, float):
        gaps = x - codebook
        row, col = divmod(np.einsum("ij,ij->i", gaps, gaps).argmin(), shape[1])
        gaps *= np.outer(rate * down[row], across[col]).reshape(-1, 1)
        codebook += gaps
    return codebook
