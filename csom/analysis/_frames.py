"""Results as data frames, in whichever library the user has."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from csom import _checks
from csom._data.space import Space

FRAME_LIBRARIES = ("pandas", "polars", "pyarrow")
MANY_COLUMNS = 100


def feature_names(space: Space) -> list[str]:
    """Return the map's column names, or x0, x1, ... if it has none."""
    return list(space.names or (f"x{i}" for i in range(space.n_features)))


def frame(columns: Iterable[tuple[str, Any]], library: str | None, like: Any = None) -> Any:
    """Return a data frame of `library`; by default that of `like`, or the first one installed.

    A name that is already taken gets an underscore added.
    """
    import narwhals

    if library is None:
        preferred = type(like).__module__.partition(".")[0]
        candidates = sorted(FRAME_LIBRARIES, key=lambda name: name != preferred)
    else:
        candidates = [_checks.choice("library", library, FRAME_LIBRARIES)]
    named: dict[str, Any] = {}
    for name, values in columns:
        while name in named:
            name += "_"
        named[name] = values.tolist() if values.dtype == object else values
    for candidate in candidates:
        if sys.modules.get(candidate) or importlib.util.find_spec(candidate):
            backend = importlib.import_module(candidate)
            if candidate == "pandas" and len(named) > MANY_COLUMNS:
                return _wide_pandas_frame(backend, named)
            return narwhals.from_dict(named, backend=backend).to_native()
    raise ImportError(f"This table needs a data frame library: pip install {candidates[0]}")


def _wide_pandas_frame(pandas: Any, named: dict[str, Any]) -> Any:
    """Hand pandas the float columns as one block, since it is slow to take them one by one."""
    floats = {k: v for k, v in named.items() if isinstance(v, np.ndarray) and v.dtype == np.float64}
    if not floats:
        return pandas.DataFrame(named)
    block = pandas.DataFrame(np.array(list(floats.values())).T, columns=list(floats), copy=False)
    rest = pandas.DataFrame({name: values for name, values in named.items() if name not in floats})
    return pandas.concat([rest, block], axis=1)[list(named)] if rest.size else block
