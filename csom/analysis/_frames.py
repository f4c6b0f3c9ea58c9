"""Results as data frames, in whichever library the user has."""

from __future__ import annotations

import importlib
from contextlib import suppress
from types import ModuleType
from typing import Any

from numpy.typing import NDArray

from csom import _checks
from csom._data.space import Space
from csom._types import Floats

FRAME_LIBRARIES = ("pandas", "polars", "pyarrow")
MANY_COLUMNS = 16  # which pandas takes far quicker as one block


def feature_names(space: Space) -> list[str]:
    """Return the map's column names, or x0, x1, ... if it has none."""
    return list(space.names or (f"x{i}" for i in range(space.n_features)))


def frame(
    columns: dict[str, NDArray[Any]],
    library: str | None,
    like: Any = None,
    features: tuple[Space, Floats] | None = None,
) -> Any:
    """Return a data frame of `library`; by default that of `like`, or the first one installed.

    `features` adds a matrix's columns under a space's names, with an underscore if one is taken.
    """
    import narwhals

    backend = _backend(library, like)
    named = {name: v.tolist() if v.dtype == object else v for name, v in columns.items()}
    if features is not None:
        names, matrix = feature_names(features[0]), features[1]
        for name in [name for name in columns if name in names]:
            place = names.index(name)
            while name in names:
                name += "_"
            names[place] = name
        if backend.__name__ == "pandas" and len(names) > MANY_COLUMNS:
            block = backend.DataFrame(matrix, columns=names, copy=False)
            return backend.concat([backend.DataFrame(named), block], axis=1)
        named |= zip(names, matrix.T, strict=True)
    return narwhals.from_dict(named, backend=backend).to_native()


def _backend(library: str | None, like: Any) -> ModuleType:
    if library is None:
        preferred = type(like).__module__.partition(".")[0]
        candidates = sorted(FRAME_LIBRARIES, key=lambda name: name != preferred)
    else:
        candidates = [_checks.choice("library", library, FRAME_LIBRARIES)]
    for candidate in candidates:
        with suppress(ModuleNotFoundError):
            return importlib.import_module(candidate)
    raise ImportError(f"This table needs a data frame library: pip install {candidates[0]}")
