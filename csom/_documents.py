"""A fitted estimator as a document for the model file, and back. docs/format.md lists the keys."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from csom import _checks, _storage
from csom._data.space import METRICS, Space
from csom._map import Map
from csom._training import stream
from csom._training.fit import Fit
from csom._training.job import Record
from csom.topology import _saved

if TYPE_CHECKING:
    from csom._atomic import FilePath
    from csom._som import SOM
    from csom._storage import Document

# These suit the process that trained a map, and not the one that loads it.
UNSAVED_SETTINGS = ("n_threads", "progress")


@dataclass(frozen=True)
class MissingFunction:
    """Takes the place of a setting that was a function, since a model file holds no code."""

    setting: str
    name: str

    def __call__(self, *args: object) -> NoReturn:
        raise ValueError(
            f"This map was trained with the function {self.name} as its {self.setting}, and a "
            f"model file holds no code. To train it further, call set_params({self.setting}=...)."
        )


def save(path: FilePath, som: SOM, kind: str = "SOM", state: Document | None = None) -> None:
    """Write a fitted `som`, and with it the `state` of an object of the class `kind`."""
    from csom import __version__

    fitted = som._fitted()
    params = som.get_params()
    spec = params["topology"]
    name = spec if isinstance(spec, str) else None
    functions = {
        key: getattr(value, "name", None) or getattr(value, "__name__", type(value).__name__)
        for key, value in params.items()
        if callable(value) and key != "topology"
    }
    settings = {
        key: _plain(value)
        for key, value in (params | {"topology": name}).items()
        if key not in functions and key not in UNSAVED_SETTINGS
    }
    document = {
        "csom": __version__,
        "codebook": fitted.map.codebook,
        "topology": _saved.describe(fitted.map.topology, name),
        "space": describe_space(fitted.map.space),
        "settings": settings,
        "functions": functions,
        "history": fitted.history,
        "stream": stream.describe(fitted.stream),
        "state": state,
    }
    _storage.write(path, kind, document)


def restore(som: SOM, document: Document) -> SOM:
    """Give a new `som` the settings and the map that `save` wrote."""
    codebook = _storage.array(document, "codebook", np.floating, (None, None))
    if not codebook.size:
        raise ValueError("the codebook is empty.")
    topology = _saved.restore(document["topology"], len(codebook))
    space = restore_space(document["space"], codebook.shape[1])
    history = {
        key: _storage.array(document["history"], key, np.number, (None,), finite=False)
        for key in Record._fields
    }
    functions = {key: MissingFunction(key, name) for key, name in document["functions"].items()}
    settings = document["settings"] | functions
    known = som.get_params().keys() - UNSAVED_SETTINGS
    som.set_params(**{key: value for key, value in settings.items() if key in known})
    if settings["topology"] is None:
        som.set_params(topology=topology)
    fitted = Map(codebook, topology, space)
    som._fit = Fit(fitted, None, history, stream.restore(document["stream"], fitted))
    return som


def describe_space(space: Space) -> Document:
    """Return the document of a space."""
    names = space.names
    return {
        "metric": space.metric,
        "masked": space.masked,
        "factors": space.factors,
        "names": None if names is None else list(names),
    }


def restore_space(document: Document, n_features: int) -> Space:
    """Return the space that `describe_space` described."""
    factors, names = document["factors"], document["names"]
    if factors is not None:
        factors = _storage.array(document, "factors", np.float64, (n_features,))
        if (factors < 0).any():
            raise ValueError("factors must not be negative.")
    if names is not None and [type(name) for name in names] != [str] * n_features:
        raise ValueError(f"names must be {n_features} strings.")
    metric = _checks.choice("metric", document["metric"], METRICS)
    return Space(n_features, factors, metric, bool(document["masked"]), names and tuple(names))


def _plain(setting: Any) -> Any:
    """Return a setting in the types that a document may hold."""
    if isinstance(setting, np.random.Generator | np.random.RandomState):
        return None
    if hasattr(setting, "items") and getattr(setting, "ndim", 1) == 1:  # a mapping or a Series
        return dict(setting.items())
    if setting is None or isinstance(setting, str | int | float | tuple | np.generic):
        return setting
    if isinstance(setting, list) and np.ndim(setting) == 1:
        return setting
    return np.asarray(setting, dtype=None if isinstance(setting, np.ndarray) else np.float64)
