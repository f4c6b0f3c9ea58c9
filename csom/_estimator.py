"""scikit-learn's estimator protocol, without the second it takes to import scikit-learn."""

from __future__ import annotations

import importlib
import inspect
import sys
from functools import cache
from typing import Any, Self

import numpy as np

from csom import _checks


class NotFittedError(ValueError, AttributeError):
    """A map was asked for something that only training gives it."""


def not_fitted(message: str) -> Exception:
    """Return scikit-learn's error if that is loaded; it has the same bases as ours."""
    return getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", NotFittedError)(message)


class Estimator:
    """Parameters are the arguments of ``__init__``, stored unchanged under their own names."""

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, Any]:
        parameters = inspect.signature(cls).parameters.values()
        return {p.name: p.default for p in parameters if p.kind is not p.VAR_KEYWORD}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name."""
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        """Change parameters for the next fit, and return the estimator."""
        known = self._defaults()
        if unknown := sorted(params.keys() - known.keys()):
            raise ValueError(
                f"Invalid parameter {unknown[0]!r} for {type(self).__name__}. "
                f"Use one of {', '.join(known)}."
            )
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = (
            f"{name}={_brief(value)}"
            for name, value in self.get_params(deep=False).items()
            if _brief(value) != _brief(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(),
        )


class Transformer(Estimator):
    """An estimator whose `transform` can return a frame."""

    def get_feature_names_out(self, input_features: object = None) -> Any:
        """Return the names of the columns of `transform`."""
        raise NotImplementedError

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make `transform` return a "pandas" or "polars" frame, or by "default" an array."""
        if transform is not None:
            _checks.choice("transform", transform, ("default", "pandas", "polars"))
            self._sklearn_output_config = {"transform": transform}  # which `clone` copies
        return self

    def _as_output(self, values: Any, X: Any) -> Any:
        kind = getattr(self, "_sklearn_output_config", {}).get("transform")
        if kind is None and (sklearn := sys.modules.get("sklearn")):
            kind = sklearn.get_config()["transform_output"]
        if kind in (None, "default") or not isinstance(values, np.ndarray):
            return values
        library = importlib.import_module(kind)
        columns = dict(zip(self.get_feature_names_out(), values.T, strict=True))
        if kind == "pandas" and isinstance(X, library.DataFrame):
            return library.DataFrame(columns, index=X.index)
        return library.DataFrame(columns)


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.ndim > 1:
        return f"<array of shape {value.shape}>"
    return repr(value)
