"""Keep unit numbers comparable from one map to the next."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from csom._map import Map
from csom._som import SOM
from csom._types import Floats, Units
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
    grid = fixed.topology
    target, source = (points(fixed.space, fitted.codebook) for fitted in (fixed, moving))
    centre = target.mean(axis=0)
    target, source = grid.reshape(target - centre), source - centre
    is_symmetry = _SymmetryTest(grid)
    is_allowed = np.zeros(grid.shape, bool)
    is_allowed[:: is_symmetry.period(0), :: is_symmetry.period(1)] = True
    # Lengths are the same in any order, so the least distance is the greatest product. Its value
    # at every shift at once is a cross-correlation.
    spectrum = np.fft.rfft2(target, axes=(0, 1))
    best, order = -np.inf, is_symmetry.units
    for turned in filter(is_symmetry, _turns(is_symmetry.units)):
        products = (spectrum * np.fft.rfft2(source[turned], axes=(0, 1)).conj()).sum(axis=2)
        scores = np.where(is_allowed, np.fft.irfft2(products, grid.shape), -np.inf)
        if scores.max() > best:
            shift = divmod(int(scores.argmax()), grid.shape[1])
            best, order = scores.max(), np.roll(turned, shift, axis=(0, 1))
    return with_codebook(som, moving.codebook[order.ravel()])


def diff(som: SOM, reference: SOM, *, library: str | None = None) -> Any:
    """Return a data frame of how far each prototype of `som` is from the same unit of `reference`.

    Its columns are ``unit``, ``distance`` (in the reference's space) and, for each feature, the
    value in `som` minus that in `reference`. Pass independent maps through `align` first.
    `library` is as for `csom.unit_summary`.
    """
    moved, fixed = _comparable(som, reference)
    changes: Floats = np.subtract(moved.codebook, fixed.codebook, dtype=np.float64)
    columns = [
        ("unit", np.arange(len(changes))),
        ("distance", fixed.space.distance(moved.codebook, fixed.codebook)),
        *zip(feature_names(fixed.space), changes.T, strict=True),
    ]
    return frame(columns, library)


def _comparable(som: SOM, reference: SOM) -> tuple[Map, Map]:
    (a, _), (b, _) = opened(som), opened(reference)
    edges = distinct_pairs(a.topology.edges), distinct_pairs(b.topology.edges)
    if a.topology.shape != b.topology.shape or not np.array_equal(*edges):
        raise ValueError(
            f"The maps are on different grids, {a.topology!r} and {b.topology!r}. "
            "Train both with the same shape and topology."
        )
    names = [feature_names(fitted.space) for fitted in (a, b)]
    are_named = all(fitted.space.names for fitted in (a, b))
    if len(names[0]) != len(names[1]) or (are_named and names[0] != names[1]):
        raise ValueError(
            f"The maps have different features, {names[0]!s:.200} and {names[1]!s:.200}. "
            "Train both on the same columns, in the same order."
        )
    return a, b


class _SymmetryTest:
    """Whether an arrangement of the units keeps every edge, which needs no word about lattices."""

    def __init__(self, grid: Topology) -> None:
        self.units = grid.reshape(np.arange(grid.n_units))
        self._edges, self._codes = grid.edges, self._encoded(grid.edges)

    def __call__(self, arrangement: Units) -> bool:
        return np.array_equal(self._encoded(arrangement.ravel()[self._edges]), self._codes)

    def period(self, axis: int) -> int:
        """Return the least shift along an axis that is a symmetry; the full length always is."""
        shifts = (shift for shift in (1, 2) if self(np.roll(self.units, shift, axis)))
        return next(shifts, self.units.shape[axis])

    def _encoded(self, edges: Units) -> Units:
        return np.sort(edges.min(axis=1) * self.units.size + edges.max(axis=1))


def _turns(units: Units) -> Iterator[Units]:
    """Yield the arrangements that might be symmetries, the unchanged one first."""
    starts = [units, units.T] if len(units) == len(units.T) else [units]
    # A wrapped hexagonal lattice maps onto itself only if every other row also slides by one.
    choices = itertools.product(starts, (1, -1), (1, -1), (0, 1), (0, 1, -1))
    for start, down, across, drop, slide in choices:
        turned = np.roll(start[::down, ::across], drop, axis=0)
        turned[1::2] = np.roll(turned[1::2], slide, axis=1)
        yield turned
