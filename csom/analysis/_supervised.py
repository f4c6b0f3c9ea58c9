"""Classify and regress by looking up each row's unit."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csom import _checks, _storage
from csom._data.sources import checked_weights
from csom._som import SOM
from csom._types import Floats
from csom.analysis import _targets
from csom.analysis._labelling import Classes, Numbers, unit_means
from csom.analysis._model import MapModel, SOMSpec
from csom.analysis._passes import check_length
from csom.analysis._shaping import shaped_by_target

PRIOR_ROWS = 0.1  # keeps a probability off 0, but overturns no real vote


class _Supervised(MapModel):
    target_weight: float

    def _map_for(self, X: Any, targets: Numbers) -> SOM:
        som, weight = self._own_som(), _checks.number("target_weight", self.target_weight)
        if som.__sklearn_is_fitted__():
            if weight:
                raise ValueError(
                    "target_weight shapes a map while it is trained, but this SOM is already "
                    "fitted. Pass an unfitted one, or leave target_weight at 0."
                )
            return som
        shape: Any = getattr(X, "shape", ())
        if len(shape) == 2 and isinstance(shape[0], int):
            check_length(targets.y, "y", shape[0])  # now, rather than after the training
        som.fit(X)
        return shaped_by_target(som, X, targets, weight) if weight else som

    def _look_up(self, X: Any, per_unit: NDArray[Any], otherwise: Any) -> NDArray[Any]:
        """Return the entry of each row's unit, or `otherwise` for a row with nothing observed."""
        return np.concatenate([per_unit, otherwise]).take(np.asarray(self.som_.predict(X)), axis=0)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class SOMClassifier(_Supervised):
    """Label a map's units from their rows, and give each new row its unit's label.

    A unit with few rows also listens to rows for which it is a runner-up. One that no labelled
    row comes near takes the label of the nearest labelled unit, along paths through the data.

    Parameters
    ----------
    som : SOM or (rows, cols), optional
        A fitted map is used as it is. Otherwise a copy is trained, on all rows, labelled or not.
    target_weight : float, default 0
        Above 0, the classes shape the map: they join the features during training, with this many
        times the features' spread. 0.5 is a good start.
    unlabeled : optional
        A value of `y` that means "no label", such as -1. None, NaN and NA always do.

    Attributes
    ----------
    som_ : SOM
    classes_ : ndarray of shape (n_classes,)
    class_shares_ : ndarray of shape (n_classes,)
        Their shares of the labelled rows: the answer for a row with nothing observed.
    unit_labels_ : ndarray of shape (n_units,)
    unit_probabilities_ : ndarray of shape (n_units, n_classes)

    Examples
    --------
    >>> X = np.random.default_rng(0).random((400, 2))
    >>> model = SOMClassifier((8, 8)).fit(X, np.where(X[:, 0] < 0.5, "left", "right"))
    >>> model.predict([[0.1, 0.5], [0.9, 0.5]]).tolist()
    ['left', 'right']
    """

    def __init__(
        self, som: SOMSpec = None, *, target_weight: float = 0.0, unlabeled: Any = None
    ) -> None:
        self.som = som
        self.target_weight = target_weight
        self.unlabeled = unlabeled

    def fit(self, X: Any, y: Any) -> Self:
        """Label the units from rows `X` and their labels `y`, which may be of any type."""
        classes, codes = _targets.encode(_targets.label_column(y), self.unlabeled)
        if (
            classes.dtype.kind == "f"
            and not (np.isfinite(classes) & (classes == classes.round())).all()
        ):
            raise ValueError(
                "Unknown label type: y is continuous. Use SOMRegressor, or pass y.astype(str)."
            )
        if not len(classes):
            raise ValueError("y has no labels. Label at least one row.")
        targets = Classes(codes, len(classes))
        som = self._map_for(X, targets)
        means, support = unit_means(som, X, targets)
        shares, rows = np.bincount(codes[codes >= 0]) / (codes >= 0).sum(), np.maximum(support, 1)
        self.unit_probabilities_ = (rows * means + PRIOR_ROWS * shares) / (rows + PRIOR_ROWS)
        self.som_, self.classes_, self.class_shares_ = som, classes, shares
        return self

    @property
    def unit_labels_(self) -> NDArray[Any]:
        """The likeliest class of each unit."""
        self._fitted_som()
        return self.classes_[self.unit_probabilities_.argmax(axis=1)]

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's class, ``(n_rows,)``."""
        return self._look_up(X, self.unit_labels_, self.classes_[[self.class_shares_.argmax()]])

    def predict_proba(self, X: Any) -> Floats:
        """Return each row's probability of each of `classes_`, ``(n_rows, n_classes)``."""
        self._fitted_som()
        return self._look_up(X, self.unit_probabilities_, [self.class_shares_])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of the labelled rows that are classified correctly."""
        predicted = self.predict(X)
        classes, codes = _targets.encode(_targets.label_column(y), self.unlabeled)
        check_length(codes, "y", len(predicted))
        if not (is_known := codes >= 0).any():
            raise ValueError("y has no labels to score against.")
        weights = _row_weights(sample_weight, len(codes))[is_known]
        return float(np.average(predicted[is_known] == classes[codes[is_known]], weights=weights))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags

    def _state(self) -> _storage.Document:
        return {
            "classes": _targets.describe_labels(self.classes_),
            "class_shares": self.class_shares_,
            "unit_probabilities": self.unit_probabilities_,
        }

    def _restore(self, state: _storage.Document) -> None:
        self.classes_ = _targets.restore_labels(state["classes"])
        shape = len(self.som_.codebook_), len(self.classes_)
        self.class_shares_ = _storage.array(state, "class_shares", np.float64, shape[1:])
        self.unit_probabilities_ = _storage.array(state, "unit_probabilities", np.float64, shape)


class SOMRegressor(_Supervised):
    """Give each unit the mean target of its rows, and each new row its unit's value.

    Units with few rows or none are treated as in `SOMClassifier`.

    Parameters
    ----------
    som : SOM or (rows, cols), optional
        A fitted map is used as it is. Otherwise a copy is trained, on all rows, labelled or not.
    target_weight : float, default 0
        Above 0, the targets shape the map: they join the features during training, with this many
        times the features' spread. It helps most when many features are irrelevant.

    Attributes
    ----------
    som_ : SOM
    unit_values_ : ndarray of shape (n_units,) or (n_units, n_targets)
    target_mean_ : ndarray of shape (1,) or (1, n_targets)
        The answer for a row with nothing observed.
    """

    def __init__(self, som: SOMSpec = None, *, target_weight: float = 0.0) -> None:
        self.som = som
        self.target_weight = target_weight

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from rows `X` and `y`, ``(n_rows,)`` or ``(n_rows, n_targets)``; NaN is unknown."""
        y = _targets.numeric_targets(y)
        targets = Numbers(y.reshape(len(y), -1), y[0].size)
        som = self._map_for(X, targets)
        self.unit_values_ = unit_means(som, X, targets)[0].reshape(-1, *y.shape[1:])
        self.som_, self.target_mean_ = som, np.nanmean(y, axis=0, keepdims=True)
        return self

    def predict(self, X: Any) -> Floats:
        """Return each row's value, shaped like the `y` of `fit`."""
        self._fitted_som()
        return self._look_up(X, self.unit_values_, self.target_mean_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R² over the known values, averaged over the targets."""
        predicted, y = self.predict(X), _targets.numeric_targets(y)
        check_length(y, "y", len(predicted))
        if y.size != predicted.size:
            raise ValueError(f"y has {y[0].size} targets, but the model has {predicted[0].size}.")
        weights = _row_weights(sample_weight, len(y))
        scores = []
        for truth, guess in zip(
            y.reshape(len(y), -1).T, predicted.reshape(len(y), -1).T, strict=True
        ):
            if not (is_known := ~np.isnan(truth)).any():
                raise ValueError("y has a target with no known value to score against.")
            truth, guess, used = truth[is_known], guess[is_known], weights[is_known]
            missed = (used * (truth - guess) ** 2).sum()
            total = (used * (truth - np.average(truth, weights=used)) ** 2).sum()
            scores.append(1 - missed / total if total else float(missed == 0))
        return float(np.mean(scores))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        tags.target_tags.multi_output = True
        return tags

    def _state(self) -> _storage.Document:
        return {"unit_values": self.unit_values_, "target_mean": self.target_mean_}

    def _restore(self, state: _storage.Document) -> None:
        n_units, width = len(self.som_.codebook_), state["unit_values"].shape[1:2]
        self.unit_values_ = _storage.array(state, "unit_values", np.float64, (n_units, *width))
        self.target_mean_ = _storage.array(state, "target_mean", np.float64, (1, *width))


def _row_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = checked_weights(sample_weight, "sample_weight")
    check_length(weights, "sample_weight", n_rows)
    return weights
