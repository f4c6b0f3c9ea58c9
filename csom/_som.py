"""The estimator that users hold: it checks, delegates, and keeps the fitted map."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csom import _checks, _documents
from csom._atomic import FilePath
from csom._data.frames import as_frame, chosen_columns
from csom._data.table import Table
from csom._estimator import Transformer, not_fitted
from csom._map import NEIGHBOR_RADIUS, Floats, Map, Units, of_units
from csom._training.fit import Callback, Fit, fit, history_columns, with_weights
from csom._training.initialization import checked_codebook
from csom._training.partial import partial_fit
from csom._training.settings import Settings
from csom.topology import Topology, TopologySpec, resolve

Span = float | tuple[float | None, float | None] | None
Data = Any
"""An array, frame or sparse matrix; a path; a function that yields chunks; a Dask collection."""


class SOM(Transformer):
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
    metric : {"euclidean", "cosine", "manhattan"}, default "euclidean"
        Cosine is ``1 - cos``, trained on the rows' directions. Manhattan chooses the winners, but
        prototypes still move to means, not medians.
    scale : {"standard", "range", "robust"}, optional
        Divide each column by its standard deviation, range or interquartile range when measuring
        distances. The scaling is stored and applied to all later input.
    feature_weights : sequence or dict, optional
        Multiplies each column's term in the distance, after scaling. A dict goes by column name,
        with 1 for the others. A column of weight 0 is learnt, but chooses no winner.
    missing : {"error", "mask"}, default "error"
        "mask" leaves NaN and nulls out of distances and updates. A row with nothing observed gets
        unit -1, and NaN as its distance, position and prototype.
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
        metric: str = "euclidean",
        scale: str | None = None,
        feature_weights: ArrayLike | Mapping[Any, float] | None = None,
        missing: str = "error",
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
        self.metric = metric
        self.scale = scale
        self.feature_weights = feature_weights
        self.missing = missing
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
            A frame also gives the columns their names.
        shape, topology, **params
            As for `SOM`, except ``scale``, which can only be learnt from data.
        """
        som = cls(shape, topology, **params)
        settings = Settings(som)
        if settings.scale is not None:
            raise ValueError(
                "scale is learnt from data, which from_codebook does not see. Leave it out, "
                "and scale the prototypes and all later rows yourself."
            )
        grid = resolve(topology, shape)
        prototypes = checked_codebook(codebook, grid, "codebook")
        frame = as_frame(codebook, "codebook")
        names = None if frame is None else chosen_columns(frame.columns, None, "codebook")[1]
        space = settings.space(prototypes.shape[1], names)
        given = Map(prototypes, grid, space)
        space.check_spread(given.search.spread, "codebook")
        som._fit = Fit(given, None, history_columns([]))
        return som

    def fit(
        self,
        X: Data,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        callback: Callback | None = None,
        checkpoint: FilePath | None = None,
    ) -> Self:
        """Train a new map. After an error or Ctrl-C, the estimator keeps its earlier one.

        Parameters
        ----------
        X : array, frame, sparse matrix, path, function or Dask collection
            Rows by features; never modified. A path is a CSV, Parquet or ``.npy`` table, and a
            function returns a fresh iterator of chunks. See docs/data.md.
        y : ignored
        sample_weight : array of shape (n_rows,), optional
            How much each row counts, in training and in scaling. 0 leaves a row out.
        callback : callable, optional
            Called with a `Step` after each step. Return True to stop and keep the map so far.
        checkpoint : path, optional
            A file that keeps the state of training. The same call after a kill goes on from it,
            to the same bytes. One from other settings or data is refused. It is never deleted.
        """
        self._fit = fit(X, Settings(self), sample_weight, callback, checkpoint)
        return self

    def partial_fit(
        self,
        X: Data,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        freeze_after: float | None = None,
        half_life: float | None = None,
    ) -> Self:
        """Learn from the next rows of a stream. After an error or Ctrl-C, nothing has changed.

        A new map needs a shape, or warns and takes 100 units. It keeps a sample of its rows and is
        laid out anew from that as they double, so unit numbers change until it is `frozen_`. A
        frozen or fitted map only folds rows in, at the final sigma. See docs/streaming.md.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        freeze_after : number, optional
            Freeze if the stream has this many rows by the end of the call: 0 for now, ``math.inf``
            for never. By default 1,000 for each unit, and at least 100,000.
        half_life : number, optional
            Once frozen, halve the weight of earlier rows with every so many new ones.
        """
        settings = Settings(self)
        self._fit = partial_fit(self._fit, X, settings, sample_weight, freeze_after, half_life)
        return self

    def fit_predict(self, X: Data, y: object = None, **fit_params: Any) -> Units:
        """Train a new map, and return each row's unit."""
        labels = self.fit(X, **fit_params)._fitted().labels
        return self.predict(X) if labels is None else labels

    def fit_transform(self, X: Data, y: object = None, **fit_params: Any) -> Floats:
        """Train a new map, and return each row's position on it."""
        labels = self.fit(X, **fit_params)._fitted().labels
        if labels is None:
            return self.transform(X)
        return self._as_output(of_units(self.topology_.positions, labels), X)

    def predict(self, X: Data) -> Units:
        """Return each row's unit, ``(n_rows,)``: the nearest, and on a tie the lowest."""
        fitted = (self._fit or self._fitted()).map
        if (unit := fitted.search.nearest_to_one(X)) is not None:
            return unit
        n_threads = _checks.threads(self.n_threads)
        return fitted.space.table(X, n_threads).per_row(fitted.nearest, n_threads)

    def match(self, X: Data, k: int = 1) -> tuple[Units, Floats]:
        """Return each row's `k` nearest units and their distances, nearest first.

        Returns
        -------
        units, distances : ndarray of shape (n_rows, k)
        """
        k = _checks.count("k", k)
        fitted, table, n_threads = self._query(X)
        if k > len(fitted.codebook):
            raise ValueError(f"k={k} is too many: use at most the {len(fitted.codebook)} units.")
        return fitted.match(table, k, n_threads)

    def transform(self, X: Data) -> Floats:
        """Return the ``(x, y)`` position of each row's unit, ``(n_rows, 2)``."""
        fitted, table, n_threads = self._query(X)
        columns = self.get_feature_names_out().tolist()
        return self._as_output(table.per_row(fitted.positions, n_threads, columns), X)

    def quantize(self, X: Data) -> NDArray[Any]:
        """Return each row's prototype, ``(n_rows, n_features)``."""
        fitted, table, n_threads = self._query(X)
        return table.per_row(fitted.prototypes, n_threads)

    def distances(self, X: Data) -> Floats:
        """Return the distance from every row to every unit, ``(n_rows, n_units)``."""
        fitted, table, n_threads = self._query(X)
        _checks.fits_in_memory(
            8 * table.n_rows * len(fitted.codebook),
            f"A table of {table.n_rows} rows by {len(fitted.codebook)} units",
            "Pass fewer rows at a time, or use match(X, k).",
        )
        return fitted.distances(table, n_threads)

    def quantization_error(self, X: Data, sample_weight: ArrayLike | None = None) -> float:
        """Return the mean distance from a row to its unit, in the scaled space."""
        fitted, table, n_threads = self._query(X)
        return fitted.quantization_error(with_weights(table, sample_weight), n_threads)

    def topographic_error(self, X: Data, radius: float = NEIGHBOR_RADIUS) -> float:
        """Return the share of rows whose two best units are more than `radius` steps apart.

        The default takes in 8 neighbours on a square lattice and 6 on a hexagonal one;
        ``radius=1`` leaves out the square lattice's diagonals.
        """
        fitted, table, n_threads = self._query(X)
        return fitted.topographic_error(table, _checks.number("radius", radius), n_threads)

    def score(self, X: Data, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the quantization error, so that higher is better."""
        return -self.quantization_error(X, sample_weight)

    def hits(self, X: Data) -> Units:
        """Return how many rows each unit wins, ``(n_units,)``."""
        fitted, table, n_threads = self._query(X)
        return fitted.hits(table, n_threads)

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
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of those columns, if they had any."""
        names = self._fitted_map().space.names
        if names is None:
            raise AttributeError("This map was fitted on columns without names.")
        return np.array(names, dtype=object)

    @property
    def labels_(self) -> Units:
        """The unit of each training row."""
        labels = self._fitted().labels
        if labels is None:
            raise AttributeError("Only a map just fitted in memory has labels_. Use predict(X).")
        return labels

    @property
    def n_samples_seen_(self) -> int:
        """How many rows `fit` and the calls of `partial_fit` after it were given."""
        stream = self._fitted().stream
        return 0 if stream is None else stream.rows_seen

    @property
    def frozen_(self) -> bool:
        """Whether `partial_fit` will keep the map's layout and scaling."""
        stream = self._fitted().stream
        return stream is None or stream.ordering is None

    @property
    def history_(self) -> dict[str, NDArray[Any]]:
        """One value per training step or call of `partial_fit`, under each of four keys.

        "sigma" and "learning_rate" (NaN unless online) are those at the end of the step.
        "rows_seen" is a running total. "error" is the mean distance from the step's rows to
        their units, before those rows moved them.
        """
        return self._fitted().history

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Return the names of the columns of `transform`."""
        self._fitted()
        return np.array(["som_x", "som_y"], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, self.missing == "mask"
        return tags

    def _query(self, X: Data) -> tuple[Map, Table, int]:
        fitted, n_threads = self._fitted_map(), _checks.threads(self.n_threads)
        return fitted, fitted.table(X, n_threads), n_threads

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
