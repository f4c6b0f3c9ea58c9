"""The base of the estimators that are built on a map."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from csom import _documents
from csom._estimator import Estimator, not_fitted
from csom._som import SOM

if TYPE_CHECKING:
    from csom._atomic import FilePath
    from csom._storage import Document

SOMSpec = SOM | tuple[int, int] | None


class MapModel(Estimator):
    """An estimator whose first parameter is a map to use, or to train a copy of."""

    som: SOMSpec
    som_: SOM

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name; if `deep`, also the map's, as ``som__shape`` and so on."""
        params = super().get_params()
        if deep and isinstance(self.som, SOM):
            params |= {f"som__{name}": value for name, value in self.som.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change parameters for the next fit. A ``som__`` parameter means training a new map."""
        nested = {name: params.pop(name) for name in list(params) if name.startswith("som__")}
        super().set_params(**params)
        if nested:
            changes = {name.removeprefix("som__"): value for name, value in nested.items()}
            self.som = SOM(**self._own_som().get_params()).set_params(**changes)
        return self

    def save(self, path: FilePath) -> None:
        """Write this model and its map to one file, which `csom.load` reads."""
        som = self._fitted_som()
        params = {name: value for name, value in super().get_params().items() if name != "som"}
        kind = next(c for c in type(self).__mro__ if c.__module__.startswith(__package__))
        _documents.save(path, som, kind.__name__, {"params": params} | self._state())

    @property
    def n_features_in_(self) -> int:
        """The number of columns that the map expects."""
        return self._fitted_som().n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The column names, if the map was trained on named columns."""
        return self._fitted_som().feature_names_in_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "som_")

    def __sklearn_tags__(self) -> Any:
        tags = (self.som if isinstance(self.som, SOM) else SOM()).__sklearn_tags__()
        tags.transformer_tags = None
        return tags

    @classmethod
    def _from_state(cls, som: SOM, state: Document) -> Self:
        # As in a model that trained its own map, fitting it again trains a new one.
        model = cls().set_params(som=SOM(**som.get_params()), **state["params"])
        model.som_ = som
        model._restore(state)
        return model

    def _state(self) -> Document:
        raise NotImplementedError

    def _restore(self, state: Document) -> None:
        raise NotImplementedError

    def _own_som(self) -> SOM:
        """Return the ``som`` parameter as an estimator that may be changed."""
        if isinstance(self.som, SOM):
            return copy.copy(self.som)
        if self.som is None or isinstance(self.som, tuple | list):
            return SOM(self.som)
        raise TypeError(f"som must be a csom.SOM, a shape or None, not {type(self.som).__name__}.")

    def _fitted_som(self) -> SOM:
        if not self.__sklearn_is_fitted__():
            raise not_fitted(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.som_
