"""Loading what `SOM.save` and the analysis objects wrote."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from csom import _documents, _storage
from csom._map import Map
from csom._som import SOM
from csom.topology._saved import with_plugin

if TYPE_CHECKING:
    from csom._atomic import FilePath
    from csom._data.space import Space
    from csom.topology import TopologySpec


def load(path: FilePath, *, topology: TopologySpec | None = None) -> Any:
    """Read a ``.csom`` file. It holds only numbers and names, and no code from it is run.

    Parameters
    ----------
    path : str or path
    topology : function, Topology subclass, Topology or str, optional
        The plug-in that the map was trained on, unless it is registered or installed under its
        name. Without it, the map predicts, scores and plots, but cannot be trained further.

    Returns
    -------
    SOM, or the analysis object that saved itself

    Raises
    ------
    ModelFileError
        If the file is truncated, altered, oversized, from a newer csom, or no model file.
    """
    with _storage.reading(path) as (kind, document):
        holder = None if kind == "SOM" else _analysis_class(kind, path)
        som = _documents.restore(SOM(), document)
    # Outside the block, since a faulty plug-in is not the file's fault.
    fitted = som._fitted()
    grid = with_plugin(fitted.map.topology, topology)
    if grid is not fitted.map.topology:
        som._fit = fitted._replace(map=Map(fitted.map.codebook, grid, fitted.map.space))
        if topology is not None:
            som.set_params(topology=topology)
    if holder is None:
        return som
    with _storage.blaming(path):
        return holder._from_state(som, document["state"])


def with_names(som: SOM, names: Sequence[str] | None) -> SOM:
    """Give column names to a map that was made from a bare array."""
    if names is None:
        return som
    return in_space(som, replace(som._fitted_map().space, names=tuple(names)))


def in_space(som: SOM, space: Space) -> SOM:
    """Move the map of `som` to another space."""
    som._fit = som._fitted()._replace(map=Map(som.codebook_, som.topology_, space))
    return som


def _analysis_class(kind: str, path: FilePath) -> Any:
    if kind == "checkpoint":
        raise _storage.ModelFileError(
            f"{path} is the checkpoint of a fit, not a model. Finish it with "
            "fit(X, checkpoint=path), then save the map."
        )
    from csom import analysis

    holder = getattr(analysis, kind) if kind in analysis.__all__ else None
    if not hasattr(holder, "_from_state"):
        raise _storage.ModelFileError(
            f"{path} holds a {kind!r:.60}, which this csom does not know. Upgrade csom."
        )
    return holder
