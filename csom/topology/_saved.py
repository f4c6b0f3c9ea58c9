"""Topologies as data. A built-in is a name and a shape; a plug-in is what queries need of it."""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from csom import _storage
from csom.topology._base import Topology
from csom.topology._graph import Graph
from csom.topology._lattices import Cylindrical, Hexagonal, Rectangular, Toroidal, ToroidalHexagonal
from csom.topology._limits import checked_shape
from csom.topology._lines import Chain, Ring
from csom.topology._pairs import EDGE_REACH, ROUNDING, TopologyError, evaluate
from csom.topology._registry import TopologySpec, look_up, resolve
from csom.topology._sphere import Spherical

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from csom._storage import Document
    from csom._types import Floats

SAVED_STEPS = 3

# Not the registry, in which a user may have replaced a name.
FAMILIES: dict[str, Any] = {
    "rectangular": Rectangular,
    "hexagonal": Hexagonal,
    "toroidal": Toroidal,
    "toroidal-hexagonal": ToroidalHexagonal,
    "cylindrical": Cylindrical,
    "chain": Chain,
    "ring": Ring,
    "spherical": Spherical,
}


class SavedPlugin(Topology):
    """Stands in for a plug-in that is not at hand, and knows only the distances of near pairs."""

    def __init__(self, document: Document) -> None:
        self.document, self.label = document, str(document["label"])
        self.shape = checked_shape(document["shape"])
        self.n_units = self.shape[0] * self.shape[1]
        self.positions = _storage.array(document, "positions", np.float64, (self.n_units, 2))
        self.step, self.diameter = float(document["step"]), float(document["diameter"])
        self.edges = _pairs(document, "edges", self.n_units)
        if document["lattice"] is not None:
            self.lattice, self.wraps = str(document["lattice"]), tuple(map(bool, document["wraps"]))
        pairs = _pairs(document, "pairs", self.n_units)
        distances = _storage.array(document, "distances", np.float64, (len(pairs),))
        # The last key is past every pair, so that a search never runs off the end.
        self._keys = np.append(self._key(*pairs.T), self.n_units**2)
        self._distances = np.append(distances, np.inf)
        if not 0 < self.step < math.inf or (np.diff(self._keys) <= 0).any():
            raise ValueError("a plug-in's step must be positive, and its pairs sorted.")

    def distance(self, i: Any, j: Any) -> Floats:
        """Return the distance between units, which must be within three steps."""
        distances = self._near_distance(i, j)
        if np.isinf(distances).any():
            self._refuse()
        return distances

    def apart(self, i: Any, j: Any, radius: float) -> NDArray[np.bool_]:
        """Return whether units are more than `radius` steps apart, for a radius of up to 3."""
        if radius > SAVED_STEPS:
            self._refuse()
        return self._near_distance(i, j) > self._reach(radius)

    def describes(self, topology: Topology) -> bool:
        """Whether `topology` has the saved shape and near distances."""
        if tuple(topology.shape) != self.shape:
            return False
        distances = evaluate(topology, *self.document["pairs"].T)
        found, saved = [topology.step, *distances], [self.step, *self.document["distances"]]
        return np.allclose(found, saved, rtol=ROUNDING, atol=0)

    def _key(self, i: Any, j: Any) -> Any:
        return np.minimum(i, j).astype(np.int64) * self.n_units + np.maximum(i, j)

    def _near_distance(self, i: Any, j: Any) -> Floats:
        keys = self._key(i, j)
        places = np.searchsorted(self._keys, keys)
        others = np.where(np.equal(i, j), 0.0, np.inf)
        return np.where(self._keys[places] == keys, self._distances[places], others)

    def _tabulate(self) -> NoReturn:
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise TopologyError(
            f"This needs the topology plug-in {self.label}, of which the model file "
            f"keeps only distances of up to {SAVED_STEPS} steps. Install or register it before "
            "loading, or pass it: csom.load(path, topology=...)."
        )

    def __repr__(self) -> str:
        return f"<saved {self.label}>"


def family_of(topology: Topology) -> str | None:
    """Return the name of a built-in that its shape describes, and None for any other topology."""
    return next((name for name, family in FAMILIES.items() if type(topology) is family), None)


def describe(topology: Topology, name: str | None = None) -> Document:
    """Return the document of `topology`; `name` is what a plug-in is registered as."""
    if isinstance(topology, SavedPlugin):
        return topology.document
    common = {"shape": list(topology.shape), "lattice": getattr(topology, "lattice", None)}
    if family := family_of(topology):
        return {"family": family, **common}
    common["positions"] = np.asarray(topology.positions, dtype=np.float64)
    if type(topology) is Graph:
        links = topology._adjacency.tocoo()
        edges = np.column_stack([links.row, links.col]).astype(np.int64)
        return {"family": "graph", **common, "edges": edges, "lengths": links.data}
    # The table finds the pairs within EDGE_REACH of whatever step it is given.
    near = topology._table.edges(topology._reach(SAVED_STEPS) * (1 + ROUNDING) / EDGE_REACH)
    return {
        "family": "plugin",
        **common,
        "wraps": list(getattr(topology, "wraps", (False, False))),
        "name": name,
        "label": repr(name or topology),
        "step": float(topology.step),
        "diameter": float(topology.diameter),
        "edges": np.asarray(topology.edges, dtype=np.int64).reshape(-1, 2),
        "pairs": near.astype(np.int64),
        "distances": evaluate(topology, *near.T),
    }


def restore(document: Document, n_units: int) -> Topology:
    """Return the topology that `describe` described, with a stand-in for a plug-in."""
    rows, cols = document["shape"]
    if type(rows) is not int or type(cols) is not int or rows * cols != n_units:
        raise ValueError(f"the shape {document['shape']} does not have {n_units} units.")
    match document["family"]:
        case "plugin":
            return SavedPlugin(document)
        case "graph":
            from scipy.sparse import coo_array

            edges = _pairs(document, "edges", n_units)
            lengths = _storage.array(document, "lengths", np.float64, (len(edges),))
            links = coo_array((lengths, tuple(edges.T)), shape=(n_units, n_units))
            return Graph(links, document["positions"])
        case "toroidal" | "cylindrical" as family:
            return FAMILIES[family](rows, cols, document["lattice"])
        case family:
            return FAMILIES[family].from_shape(checked_shape((rows, cols)))


def with_plugin(saved: Topology, given: TopologySpec | None) -> Topology:
    """Replace a stand-in by the plug-in that was given, or else is known under its saved name."""
    if given is not None:
        if not isinstance(saved, SavedPlugin):
            raise ValueError(f"The map is on the built-in {saved!r}. Leave topology out.")
        return _matching(saved, given)
    if not isinstance(saved, SavedPlugin) or not isinstance(
        name := saved.document.get("name"), str
    ):
        return saved
    try:
        return _matching(saved, look_up(name))
    except TopologyError as error:
        warnings.warn(f"{error} Using what the model file keeps of it.", stacklevel=3)
    except ValueError:  # not installed
        pass
    return saved


def _matching(saved: SavedPlugin, plugin: TopologySpec) -> Topology:
    topology = resolve(plugin, saved.shape)
    if not saved.describes(topology):
        raise TopologyError(
            f"{topology!r} has other distances than {saved.label} had when the map was saved."
        )
    return topology


def _pairs(document: Document, key: str, n_units: int) -> NDArray[np.intp]:
    pairs = _storage.array(document, key, np.int64, (None, 2))
    if pairs.size and not 0 <= pairs.min() <= pairs.max() < n_units:
        raise ValueError(f"{key} names a unit outside 0 to {n_units - 1}.")
    return pairs.astype(np.intp, copy=False)
