"""Fast, exact self-organizing maps with pluggable topologies."""

import importlib
from typing import TYPE_CHECKING, Any

from csom import io, topology
from csom._config import show_config
from csom._som import SOM
from csom._training.fit import Step
from csom.io import load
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

if TYPE_CHECKING:
    from csom import analysis, metrics
    from csom import plot as plot
    from csom.analysis import (
        AnomalyDetector,
        SOMClassifier,
        SOMRegressor,
        align,
        cluster,
        diff,
        drift,
        group_summary,
        impute,
        retrain,
        unit_summary,
    )
    from csom.metrics import compare, diagnose

__version__ = "0.1.0"

__all__ = [
    "SOM",
    "AnomalyDetector",
    "Chain",
    "Cylindrical",
    "Graph",
    "Hexagonal",
    "Rectangular",
    "Ring",
    "SOMClassifier",
    "SOMRegressor",
    "Spherical",
    "Step",
    "Topology",
    "Toroidal",
    "align",
    "analysis",
    "cluster",
    "compare",
    "diagnose",
    "diff",
    "drift",
    "group_summary",
    "impute",
    "io",
    "load",
    "metrics",
    "register_topology",
    "retrain",
    "show_config",
    "topology",
    "unit_summary",
]


def __getattr__(name: str) -> Any:
    """Import on first use what would slow down ``import csom``."""
    if name == "plot":  # not in __all__: `from csom import *` must work without matplotlib
        return importlib.import_module("csom.plot")
    if name in __all__:
        home = "metrics" if name in ("metrics", "compare", "diagnose") else "analysis"
        package = importlib.import_module(f"csom.{home}")
        globals()[name] = package if name == home else getattr(package, name)
        return globals()[name]
    raise AttributeError(f"module 'csom' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
