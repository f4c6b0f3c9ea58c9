"""Keep unit numbers comparable from one map to the next."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from csom._map import Map
from csom._som import SOM
from csom._types import Floats
from csom.analysis._common import distinct_pairs, points, with_codebook
from csom.analysis._frames import feature_names, frame
from csom.metrics._common import final_sigma, opened
from csom.topology import Topology

RETRAINING_WIDTH = 2.0  # times the final sigma: prototypes can travel, but the map cannot turn


def retrain(som: SOM, X: Any, **params: Any) -> SOM:
    """Return a new map, trained on `X` from the prototypes of `som`, whose units keep their roles.

    Training starts at twice the sigma at which `som` ended, too narrow to reorder the map, and ends
    at the same. Scaling is learnt anew. `params` override any settings of `som`.
    """
    fitted, _ = opened(som)
    end = final_sigma(som)
    start: dict[str, Any] = {
        "init": fitted.codebook,
        "topology": som.topology if isinstance(som.topology, str) else fitted.topology,
        "shape": fitted.topology.shape,
        "sigma": (RETRAINING_WIDTH * end, end),
        "n_init": 1,
    }
    later = SOM(**som.get_params() | start).set_params(**params)
    # The columns must come in the order of the old prototypes, and keep their names.
    table = replace(fitted.space, masked=later.missing == "mask").table(X)
    table.names = table.names or fitted.space.names
    return later.fit(table)


def align(som: SOM, reference: SOM) -> SOM:
    """Return a copy of `som`, turned and mirrored so that its units best match `reference`'s.

    It takes the symmetry of the grid with the least sum of squared distances between prototypes of
    the same number, in the reference's space. Reflections, quarter turns and, where the grid wraps,
    shifts are tried. The map's errors do not change. Maps that folded differently stay different.
    """
    moving, fixed = _comparable(som, reference)
    grid, (turns, periods) = fixed.topology, fixed.topology._symmetries
    target, source = (points(fixed.space, fitted.codebook) for fitted in (fixed, moving))
    target = grid.reshape(target - target.mean(axis=0))
    # Lengths are the same in any order, so the least distance is the greatest product.
    wrapped = [axis for axis in (0, 1) if periods[axis] < grid.shape[axis]]
    scores = np.array([_products(target, source.take(turn, axis=0), wrapped) for turn in turns])
    scores = scores[:, :: periods[0], :: periods[1]]
    turn, down, across = np.unravel_index(scores.argmax(), scores.shape)
    order = np.roll(turns[turn], (down * periods[0], across * periods[1]), axis=(0, 1))
    return with_codebook(som, moving.codebook.take(order.ravel(), axis=0))


def diff(som: SOM, reference: SOM, *, library: str | None = None) -> Any:
    """Return a data frame of how far each prototype of `som` is from the same unit of `reference`.

    Its columns are ``unit``, ``distance`` (in the reference's space) and, for each feature, the
    value in `som` minus that in `reference`. Pass independent maps through `align` first.
    `library` is as for `csom.unit_summary`.
    """
    moved, fixed = _comparable(som, reference)
    changes: Floats = np.subtract(moved.codebook, fixed.codebook, dtype=np.float64)
    distances = fixed.space.distance(moved.codebook, fixed.codebook)
    columns = {"unit": np.arange(len(changes)), "distance": distances}
    return frame(columns, library, features=(fixed.space, changes))


def _products(target: Floats, source: Floats, wrapped: list[int]) -> Floats:
    """Return the dot product of two grids of points, at every shift along the wrapped axes."""
    if not wrapped:
        return np.einsum("ijk,ijk->", target, source)[None, None]
    spectrum = np.fft.fftn(target, axes=wrapped) * np.fft.fftn(source, axes=wrapped).conj()
    correlations = np.fft.ifftn(spectrum.sum(axis=2), axes=wrapped).real
    return correlations.sum(tuple({0, 1} - set(wrapped)), keepdims=True)


def _comparable(som: SOM, reference: SOM) -> tuple[Map, Map]:
    (a, _), (b, _) = opened(som), opened(reference)
    if not _is_same_grid(a.topology, b.topology):
        raise ValueError(
            f"The maps are on different grids, {a.topology!r} and {b.topology!r}. "
            "Train both with the same shape and topology."
        )
    names = a.space.names, b.space.names
    if a.space.n_features != b.space.n_features or (all(names) and names[0] != names[1]):
        first, second = feature_names(a.space), feature_names(b.space)
        raise ValueError(
            f"The maps have different features, {first!s:.200} and {second!s:.200}. "
            "Train both on the same columns, in the same order."
        )
    return a, b


def _is_same_grid(a: Topology, b: Topology) -> bool:
    return a.shape == b.shape and (
        np.array_equal(a.edges, b.edges)
        or np.array_equal(distinct_pairs(a.edges), distinct_pairs(b.edges))  # in another order
    )
