"""Asking a topology for distances, and refusing answers that cannot be distances."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from csom._types import Floats, Units
    from csom.topology._base import Topology

    Weigh = Callable[[Floats], Floats]
    Runs = tuple[NDArray[Any], Units, int, int]

SMALLEST_WEIGHT = 1e-8
"""Neighbourhood weights below this are dropped."""

EDGE_REACH = 1.25
"""Units this many steps apart share an edge; a square's diagonal, 1.41, must stay out."""

ROUNDING = 1e-6
"""Slack relative to the largest distance, enough for float32 or an arccos near 1."""


class TopologyError(ValueError):
    """A topology does not keep its side of the contract."""


def evaluate(topology: Topology, first: Units, second: Units) -> Floats:
    """Return `topology.distance` as float64, with one value for each pair."""
    answer = topology.distance(first, second)
    expected = np.broadcast(first, second).shape
    distances = np.asarray(answer)
    if distances.dtype.kind not in "biuf" or distances.shape != expected:
        got = "None" if answer is None else f"{distances.dtype} of shape {distances.shape}"
        raise TopologyError(
            f"The distance of {topology!r} must give one real number per pair of units, here an "
            f"array of shape {expected}, but gave {got}. It is called with whole arrays that "
            "broadcast; in a function f(a, b, shape), rows are a[..., 0] and columns a[..., 1]."
        )
    return distances.astype(np.float64, copy=False)


def evaluate_checked(topology: Topology, first: Units, second: Units) -> Floats:
    """Like `evaluate`, but raise an error that names a pair if a distance is unusable."""
    forth = evaluate(topology, first, second)
    back = evaluate(topology, second, first)

    def refuse(faulty: NDArray[np.bool_], rule: str) -> None:
        if faulty.any():
            at = np.unravel_index(faulty.argmax(), faulty.shape)
            i, j = (int(units[at]) for units in np.broadcast_arrays(first, second))
            reverse = "" if i == j else f" and {back[at]:.8g} the other way"
            raise TopologyError(
                f"{topology!r}: the distance {name_pair(topology, i, j)} is "
                f"{forth[at]:.8g}{reverse}. {rule}"
            )

    refuse(~(np.isfinite(forth) & np.isfinite(back)), "Distances must be finite.")
    refuse((forth < 0) | (back < 0), "Distances must not be negative.")
    slack = ROUNDING * forth.max(initial=0.0)
    refuse((first == second) & (forth > slack), "A unit's distance to itself must be zero.")
    refuse(np.abs(forth - back) > slack, "Distances must be symmetric.")
    return forth


def name_pair(topology: Topology, i: int, j: int) -> str:
    """Name two units for an error message, with their cells if there is a grid."""
    rows, cols = topology.shape
    cells = f" (cells {divmod(i, cols)} and {divmod(j, cols)})" if rows > 1 else ""
    return f"between units {i} and {j}{cells}"


def kept_weights(weigh: Weigh, distances: Floats, step: float) -> Floats:
    """Weigh distances, counted in steps, and zero the negligible weights."""
    weights = weigh(distances if step == 1.0 else distances / step)
    return np.where(np.abs(weights) < SMALLEST_WEIGHT, 0.0, weights)


def sorted_edges(pieces: list[Units]) -> Units:
    """Join (m, 2) arrays of pairs into one, in lexical order."""
    edges = np.concatenate([np.empty((0, 2), np.intp), *pieces])
    return edges[np.lexsort(edges.T[::-1])]


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """Make `array` read-only, since maps share their topology."""
    array.flags.writeable = False
    return array
