"""Fast, exact self-organizing maps with pluggable topologies."""

from csom._config import show_config
from csom._som import SOM
from csom._training.fit import Step
from csom.topology import Hexagonal, Rectangular, Topology, Toroidal, register_topology

__version__ = "0.1.0"

__all__ = [
    "SOM",
    "Hexagonal",
    "Rectangular",
    "Step",
    "Topology",
    "Toroidal",
    "register_topology",
    "show_config",
]
