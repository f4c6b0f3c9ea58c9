"""Topologies: how far apart the units of a map are."""

from csom.topology._base import Topology
from csom.topology._check import check
from csom.topology._graph import Graph
from csom.topology._grid import FunctionGrid, Grid
from csom.topology._lattices import Cylindrical, Hexagonal, Rectangular, Toroidal, ToroidalHexagonal
from csom.topology._lines import Chain, Ring
from csom.topology._pairs import TopologyError
from csom.topology._registry import (
    TopologySpec,
    automatic_shape,
    available_topologies,
    register_topology,
    resolve,
)
from csom.topology._sphere import Spherical

__all__ = [
    "Chain",
    "Cylindrical",
    "FunctionGrid",
    "Graph",
    "Grid",
    "Hexagonal",
    "Rectangular",
    "Ring",
    "Spherical",
    "Topology",
    "TopologyError",
    "TopologySpec",
    "Toroidal",
    "ToroidalHexagonal",
    "automatic_shape",
    "available_topologies",
    "check",
    "register_topology",
    "resolve",
]

register_topology("rectangular", Rectangular)
register_topology("hexagonal", Hexagonal)
register_topology("toroidal", Toroidal)
register_topology("toroidal-hexagonal", ToroidalHexagonal)
register_topology("cylindrical", Cylindrical)
register_topology("chain", Chain)
register_topology("ring", Ring)
register_topology("spherical", Spherical)
