import matplotlib.pyplot as plt
import numpy as np
import pytest

import csom
from tests.grids import TOPOLOGIES

plt.switch_backend("agg")

STAR = csom.Graph.from_edges([(0, leaf) for leaf in range(1, 8)] + [(7, 8), (8, 9)])
GRIDS = [
    pytest.param((spec, shape), id=f"{name}-{shape}")
    for name, spec in (TOPOLOGIES | {"graph": STAR}).items()
    for shape in ([None] if isinstance(spec, csom.Topology) else [(4, 7), (6, 3)])
]


@pytest.fixture(autouse=True)
def close_figures():
    plt.close("all")  # tests in other folders may have left some open
    yield
    plt.close("all")


@pytest.fixture(params=GRIDS)
def som(request):
    """A map of four features with random prototypes, on every kind of topology."""
    topology = csom.topology.resolve(*request.param)
    codebook = np.random.default_rng(0).random((topology.n_units, 4))
    return csom.SOM.from_codebook(codebook, None, topology)
