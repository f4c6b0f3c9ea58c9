"""Pictures of a fitted map, for any topology.

Every function takes ``ax``, returns the axes (the figure, if it has several panels), and leaves
showing and saving to the caller. Maps are drawn in the coordinates of ``topology_.positions``,
with row 0 at the top.
"""

from csom._extras import needs_extra

with needs_extra("plot", "csom.plot"):
    import matplotlib  # noqa: F401

from csom.plot._animate import animate
from csom.plot._codebook import codebook
from csom.plot._curves import comparison, history, neighborhood
from csom.plot._demo import Demo, demo
from csom.plot._labels import labels
from csom.plot._mesh import mesh
from csom.plot._planes import components, hits, u_matrix, values
from csom.plot._regions import borders, clusters
from csom.plot._rows import pies, samples, trajectory

__all__ = [
    "Demo",
    "animate",
    "borders",
    "clusters",
    "codebook",
    "comparison",
    "components",
    "demo",
    "history",
    "hits",
    "labels",
    "mesh",
    "neighborhood",
    "pies",
    "samples",
    "trajectory",
    "u_matrix",
    "values",
]
