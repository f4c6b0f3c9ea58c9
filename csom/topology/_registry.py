"""From what a user passes as ``topology=`` to a `Topology`."""

from __future__ import annotations

import warnings
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from csom.topology._base import Topology
from csom.topology._grid import DistanceFunction, FunctionGrid
from csom.topology._limits import checked_shape
from csom.topology._pairs import TopologyError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

Plugin: TypeAlias = Topology | type[Topology] | DistanceFunction
TopologySpec: TypeAlias = str | Plugin

_ENTRY_POINT_GROUP = "csom.topologies"
_registered: dict[str, Plugin] = {}


def register_topology(name: str, topology: Plugin, *, replace: bool = False) -> None:
    """Make ``SOM(shape, name)`` use `topology`.

    Parameters
    ----------
    name : str
    topology : function, Topology subclass or Topology
        A function ``f(a, b, shape)`` of two arrays of cells; a class, which is built by its
        `from_shape`; or an instance, which has one fixed shape.
    replace : bool, default False
        Allow taking a name that is in use. Running the same definition again, as a notebook
        does, needs no permission.
    """
    if not isinstance(name, str) or not name:
        raise TypeError(f"A topology's name must be a non-empty string; got {name!r}.")
    _require_plugin(topology)
    if name in _registered and not replace and _origin(_registered[name]) != _origin(topology):
        raise ValueError(
            f"The topology name {name!r} is taken by {_registered[name]!r}. "
            "Choose another name, or pass replace=True."
        )
    _registered[name] = topology


def available_topologies() -> list[str]:
    """Return the names that ``topology=`` accepts; a broken plug-in is left out with a warning."""
    for name in _entry_points():
        try:
            look_up(name)
        except TopologyError as error:
            warnings.warn(str(error), RuntimeWarning, stacklevel=2)
    return sorted(_registered)


def resolve(spec: TopologySpec, shape: tuple[int, int] | None = None) -> Topology:
    """Return the topology that ``SOM(shape, spec)`` trains on.

    Parameters
    ----------
    spec : str, function, Topology subclass or Topology
    shape : (int, int), optional
        Needed unless `spec` is an instance, which it must then agree with.

    Raises
    ------
    TopologyError
        If a plug-in's distances are unusable. The message names a pair of units.
    """
    plugin = look_up(spec)
    if isinstance(plugin, Topology):
        topology = plugin
    elif shape is None:
        raise ValueError(f"The topology {spec!r} needs a shape (rows, cols).")
    elif isinstance(plugin, type):
        topology = plugin.from_shape(checked_shape(shape))  # type: ignore[attr-defined]
    else:
        topology = FunctionGrid(*checked_shape(shape), plugin)
    if not (isinstance(topology, Topology) and topology._is_proven()):
        require_usable(topology)
    if topology is plugin and shape is not None:
        rows, cols = checked_shape(shape)
        if tuple(topology.shape) not in ((rows, cols), (1, rows * cols)):
            raise ValueError(
                f"shape={(rows, cols)} disagrees with {topology!r}, whose shape is "
                f"{topology.shape}. Leave shape out when the topology is an instance."
            )
    return topology


def automatic_shape(spec: TopologySpec, n_units: int, ratio: float = 1.0) -> tuple[int, int]:
    """Choose a shape that suits `spec`: about `n_units` units, `ratio` times as wide as high."""
    plugin = look_up(spec)
    if isinstance(plugin, Topology):
        return resolve(plugin).shape
    family: Any = plugin if isinstance(plugin, type) else Topology
    return family.automatic_shape(max(1, int(n_units)), ratio)


def look_up(spec: TopologySpec) -> Plugin:
    """Replace a name by what is registered or installed under it."""
    if not isinstance(spec, str):
        _require_plugin(spec)
        return spec
    if spec not in _registered:
        _registered[spec] = _load(spec)
    return _registered[spec]


@cache
def _entry_points() -> dict[str, EntryPoint]:
    from importlib.metadata import distributions

    found: dict[str, EntryPoint] = {}
    for distribution in distributions():
        try:
            points = distribution.entry_points.select(group=_ENTRY_POINT_GROUP)
        except (TypeError, ValueError, OSError):  # Its metadata is damaged; the rest may be fine.
            continue
        for point in points:
            found.setdefault(point.name, point)
    return found


def _load(name: str) -> Plugin:
    """Import only the plug-in that was asked for, so that a broken one harms no other."""
    if name not in _entry_points():
        _entry_points.cache_clear()  # It may have been installed since the last look.
    point = _entry_points().get(name)
    if point is None:
        from difflib import get_close_matches

        names = sorted({*_registered, *_entry_points()})
        hint = "".join(f" Did you mean {m!r}?" for m in get_close_matches(name.lower(), names, 1))
        raise ValueError(
            f"Unknown topology {name!r}.{hint} Choose from {', '.join(map(repr, names))}, "
            "or pass a Topology or a function f(a, b, shape)."
        )
    try:
        plugin = point.load()
        _require_plugin(plugin)
    except (Exception, SystemExit) as error:
        raise TopologyError(
            f"The topology plug-in {name!r} ({point.value}) failed to load with "
            f"{type(error).__name__}: {error}. Repair or uninstall its package."
        ) from error
    return plugin


def _require_plugin(plugin: Any) -> None:
    if isinstance(plugin, type):
        usable = issubclass(plugin, Topology)
    else:
        usable = isinstance(plugin, Topology) or callable(plugin)
    if not usable:
        raise TypeError(
            "topology must be a name, a Topology, a subclass of it or a function "
            f"f(a, b, shape); got {plugin!r}."
        )


def _origin(plugin: Any) -> object:
    """What stays the same when a definition is run again."""
    name = getattr(plugin, "__qualname__", "<lambda>")
    return id(plugin) if name.endswith("<lambda>") else (plugin.__module__, name)


def require_usable(topology: Any) -> None:
    """Refuse a faulty plug-in now, before any training is spent on it."""
    if not isinstance(topology, Topology):
        raise TopologyError(f"from_shape must return a Topology; got {topology!r}.")
    n_units = getattr(topology, "n_units", None)
    if not isinstance(n_units, int | np.integer) or n_units < 1:
        raise TopologyError(f"{topology!r} must set n_units to a positive int; got {n_units!r}.")
    rows, cols = checked_shape(topology.shape)
    if rows * cols != n_units:
        raise TopologyError(f"{topology!r} has {n_units} units, but its shape is {(rows, cols)}.")
    if topology._table.diameter == 0 and n_units > 1:
        raise TopologyError(
            f"{topology!r}: the distance between units 0 and 1 is 0, as is every other. "
            "Different units must be apart."
        )
    if not 0 < topology.step < np.inf:
        raise TopologyError(f"{topology!r}: step must be positive; got {topology.step!r}.")
    positions = np.asarray(topology.positions, dtype=np.float64)
    if positions.shape != (n_units, 2) or not np.isfinite(positions).all():
        raise TopologyError(
            f"{topology!r}: positions must be finite and of shape ({n_units}, 2); "
            f"got shape {positions.shape}."
        )
