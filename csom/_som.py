"""The estimator that users hold: it checks, delegates, and keeps the fitted map."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csom import _checks, _documents
from csom._atomic import FilePath
from csom._data.space import Space
from csom._estimator import Estimator, not_fitted
from csom._map import NEIGHBOR_RADIUS, Floats, Map, Units
from csom._training.fit import Callback, Fit, fit, history_columns
from csom._training.initialization import checked_codebook
from csom._training.settings import Settings
from csom.topology import Topology, TopologySpec, resolve

Span = float | tuple[float | None, float | None] | None


class SOM(Estimator):
    """A self-organizing map.

    Parameters
    ----------
    shape : (rows, cols), optional
        By default about ``5 * sqrt(n_rows)`` units, at most 10,000, with sides in the ratio of
        the data's two main standard deviations, at most 3.
    topology : str, Topology or callable, default "rectangular"
        A registered name such as "hexagonal" or "toroidal", a `Topology`, or a function
        ``f(a, b, shape)`` giving the distance between arrays of ``(row, col)`` pairs.
    algorithm : {"auto", "batch", "online"}, default "auto"
        "auto" takes batch steps on samples while sigma is wide, then full passes.
        The other two are the textbook algorithms.
    epochs : int, optional
        Full passes over the rows. By default, enough for the data and the grid.
    sigma : float or (start, end), optional
        The neighbourhood's width in grid steps. None, for the pair or for one end, stands for
        half the grid's width at the start and 0.6 at the end.
    learning_rate : float or (start, end), optional
        Online only; by default ``(0.5, 0.01)``.
    decay : {"exponential", "linear", "inverse"} or callable, default "exponential"
        How sigma and the rate move; a function gets ``(start, end, progress)``.
    neighborhood : str or callable, default "gaussian"
        "gaussian", "bubble", "cut-gaussian", "epanechnikov", "triangle", or ``f(d, sigma)``.
    init : {"pca", "random", "sample"} or array, default "pca"
        The first codebook: on the plane of the two main components, uniform in the data's
        range, copies of rows, or the given prototypes in the units of `X`.
    scale : {"standard", "range", "robust"}, optional
        Divide each column by its standard deviation, range or interquartile range when measuring
        distances. The scaling is stored and applied to all later input.
    shuffle : bool, default True
        Online only; False keeps the order of the rows.
    n_init : int, default 1
        Train this many maps, and keep the one with the least ``QE * (1 + 2 * TE)``.
    random_state : int, Generator, RandomState or None, default 0
        A seed gives the same bytes at any number of threads. None draws a fresh one.
    n_threads : int, optional
        By default, as many as the process may use.
    progress : bool or "auto", default "auto"
        "auto" shows a bar once a fit has run for a second in a terminal or notebook.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((1000, 3))
    >>> som = SOM((8, 12), "hexagonal").fit(X)
    >>> som.topology_.reshape(som.hits(X)).shape
    (8, 12)
    """

    _fit: Fit | None = None

    def __init__(
        self,
        shape: tuple[int, int] | None = None,
        topology: TopologySpec = "rectangular",
        *,
        algorithm: str = "auto",
        epochs: int | None = None,
        sigma: Span = None,
        learning_rate: Span = None,
        decay: str | Callable[..., Any] = "exponential",
        neighborhood: str | Callable[..., Any] = "gaussian",
        init: str | ArrayLike = "pca",
        scale: str | None = None,
        shuffle: bool = True,
        n_init: int = 1,
        random_state: int | np.random.Generator | np.random.RandomState | None = 0,
        n_threads: int | None = None,
        progress: bool | str = "auto",
    ) -> None:
        self.shape = shape
        self.topology = topology
        self.algorithm = algorithm
        self.epochs = epochs
        self.sigma = sigma
        self.learning_rate = learning_rate
        self.decay = decay
        self.neighborhood = neighborhood
        self.init = init
        self.scale = scale
        self.shuffle = shuffle
        self.n_init = n_init
        self.random_state = random_state
        self.n_threads = n_threads
        self.progress = progress

    @classmethod
    def from_codebook(
        cls,
        codebook: ArrayLike,
        shape: tuple[int, int] | None,
        topology: TopologySpec = "rectangular",
        **params: Any,
    ) -> Self:
        """Return a fitted map that holds a copy of the given prototypes.

        Parameters
        ----------
        codebook : array of shape (n_units, n_features) or (rows, cols, n_features)
        shape, topology, **params
            As for `SOM`, except ``scale``, which can only be learnt from data.
        """
        som = cls(shape, topology, **params)
        if Settings(som).scale is not None:
            raise ValueError(
                "scale is learnt from data, which from_codebook does not see. Leave it out, "
                "and scale the prototypes and all later rows yourself."
            )
        grid = resolve(topology, shape)
        prototypes = checked_codebook(codebook, grid, "codebook")
        som._fit = Fit(Map(prototypes, grid, Space(prototypes.shape[1])), None, history_columns([]))
        return som

    def fit(self, X: ArrayLike, y: object = None, *, callback: Callback | None = None) -> Self:
        """Train a new map. After an error or Ctrl-C, the estimator keeps its earlier one.

        Parameters
        ----------
        X : array of shape (n_rows, n_features)
            Finite numbers of any type and layout; never modified.
        y : ignored
        callback : callable, optional
            Called with a `Step` after each step. Return True to stop and keep the map so far.
        """
        self._fit = fit(X, Settings(self), callback)
        return self

    def fit_predict(self, X: ArrayLike, y: object = None, **fit_params: Any) -> Units:
        """Train a new map, and return each row's unit."""
        return self.fit(X, **fit_params).labels_

    def fit_transform(self, X: ArrayLike, y: object = None, **fit_params: Any) -> Floats:
        """Train a new map, and return each row's position on it."""
        units = self.fit_predict(X, **fit_params)
        return self.topology_.positions[units]

    def predict(self, X: ArrayLike) -> Units:
        """Return each row's unit, ``(n_rows,)``: the nearest, and on a tie the lowest."""
        fitted = (self._fit or self._fitted()).map
        if (unit := fitted.search.nearest_to_one(X)) is not None:
            return unit
        return fitted.nearest(fitted.space.table(X), _checks.threads(self.n_threads))

    def match(self, X: ArrayLike, k: int = 1) -> tuple[Units, Floats]:
        """Return each row's `k` nearest units and their distances, nearest first.

        Returns
        -------
        units, distances : ndarray of shape (n_rows, k)
        """
        fitted, k = self._fitted_map(), _checks.count("k", k)
        if k > len(fitted.codebook):
            raise ValueError(f"k={k} is too many: use at most the {len(fitted.codebook)} units.")
        return fitted.match(fitted.table(X), k, _checks.threads(self.n_threads))

    def transform(self, X: ArrayLike) -> Floats:
        """Return the ``(x, y)`` position of each row's unit, ``(n_rows, 2)``."""
        return self.topology_.positions[self.predict(X)]

    def quantize(self, X: ArrayLike) -> NDArray[Any]:
        """Return each row's prototype, ``(n_rows, n_features)``."""
        return self.codebook_[self.predict(X)]

    def distances(self, X: ArrayLike) -> Floats:
        """Return the distance from every row to every unit, ``(n_rows, n_units)``."""
        fitted = self._fitted_map()
        table = fitted.table(X)
        _checks.fits_in_memory(
            8 * table.n_rows * len(fitted.codebook),
            f"A table of {table.n_rows} rows by {len(fitted.codebook)} units",
            "Pass fewer rows at a time, or use match(X, k).",
        )
        return fitted.distances(table, _checks.threads(self.n_threads))

    def quantization_error(self, X: ArrayLike) -> float:
        """Return the mean distance from a row to its unit, in the scaled space."""
        fitted = self._fitted_map()
        return fitted.quantization_error(fitted.table(X), _checks.threads(self.n_threads))

    def topographic_error(self, X: ArrayLike, radius: float = NEIGHBOR_RADIUS) -> float:
        """Return the share of rows whose two best units are more than `radius` steps apart.

        The default takes in 8 neighbours on a square lattice and 6 on a hexagonal one;
        ``radius=1`` leaves out the square lattice's diagonals.
        """
        fitted, radius = self._fitted_map(), _checks.number("radius", radius)
        return fitted.topographic_error(fitted.table(X), radius, _checks.threads(self.n_threads))

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return minus the quantization error, so that higher is better."""
        return -self.quantization_error(X)

    def hits(self, X: ArrayLike) -> Units:
        """Return how many rows each unit wins, ``(n_units,)``."""
        fitted = self._fitted_map()
        return fitted.hits(fitted.table(X), _checks.threads(self.n_threads))

    def u_matrix(self) -> Floats:
        """Return each unit's mean distance to its edge neighbours, ``(n_units,)``."""
        return self._fitted_map().u_matrix()

    def save(self, path: FilePath) -> None:
        """Write the map and its settings to one file, which `csom.load` reads.

        A crash or a full disk leaves an earlier file at `path` whole. ``labels_``, ``n_threads``
        and ``progress`` are not saved, nor is any code.
        """
        _documents.save(path, self)

    @property
    def codebook_(self) -> NDArray[Any]:
        """The read-only ``(n_units, n_features)`` prototypes, in the units of the data.

        They are float32 for unscaled float32 input, and float64 otherwise.
        """
        return self._fitted_map().codebook

    @property
    def topology_(self) -> Topology:
        """The map's grid."""
        return self._fitted_map().topology

    @property
    def n_features_in_(self) -> int:
        """The number of columns that the map expects."""
        return self._fitted_map().space.n_features

    @property
    def labels_(self) -> Units:
        """The unit of each training row."""
        labels = self._fitted().labels
        if labels is None:
            raise AttributeError("Only a map just fitted on rows has labels_. Use predict(X).")
        return labels

    @property
    def history_(self) -> dict[str, NDArray[Any]]:
        """One value per training step, under each of four keys.

        "sigma" and "learning_rate" (NaN unless online) are those at the end of the step.
        "rows_seen" is a running total. "error" is the mean distance from the step's rows to
        their units, before those rows moved them.
        """
        return self._fitted().history

    def _repr_html_(self) -> str | None:
        from csom._summary import as_html

        return None if self._fit is None else as_html(self)

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None

    def _fitted(self) -> Fit:
        if self._fit is None:
            raise not_fitted("This SOM is not fitted yet. Call fit(X), or use SOM.from_codebook.")
        return self._fit

    def _fitted_map(self) -> Map:
        return self._fitted().map
