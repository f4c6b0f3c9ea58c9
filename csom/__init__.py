"""Fast, exact self-organizing maps with pluggable topologies."""

from csom import io, metrics, topology
from csom._config import show_config
from csom._som import SOM
from csom._training.fit import Step
from csom.io import load
from csom.metrics import compare, diagnose
from csom.topology import (
    Chain,
    Cylindrical,
    Graph,
    Hexagonal,
    Rectangular,
    Ring,
    Spherical,
    Topology,
    Toroidal,
    register_topology,
)

__version__ = "0.1.0"

__all__ = [
    "SOM",
    "Chain",
    "Cylindrical",
    "Graph",
    "Hexagonal",
    "Rectangular",
    "Ring",
    "Spherical",
    "Step",
    "Topology",
    "Toroidal",
    "compare",
    "diagnose",
    "io",
    "load",
    "metrics",
    "register_topology",
    "show_config",
    "topology",
]
