"""The conformance check for authors of topologies."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from csom.topology._base import Topology
from csom.topology._pairs import ROUNDING, TopologyError, evaluate, evaluate_checked, name_pair
from csom.topology._registry import TopologySpec, look_up, require_usable, resolve

if TYPE_CHECKING:
    from csom._types import Floats, Units
    from csom.topology._pairs import Weigh

_TRIAL_SHAPES = ((6, 9), (10, 7))
_MOST_PAIRS = 1 << 21


def check(topology: TopologySpec, shape: tuple[int, int] | None = None) -> None:
    """Test that a topology keeps its side of the contract, and raise an error if not.

    Distances must broadcast, repeat, and be finite, symmetric, zero from a unit to itself and
    positive otherwise; the triangle inequality is not required. Everything that a subclass may
    override (`step`, `diameter`, `edges`, `default_sigma`, `start_pattern`, `smooth`,
    `distance_runs`) must agree with them. Overrides are compared with the distances from every
    unit up to 1,448 units, and from an even sample beyond.

    Parameters
    ----------
    topology : str, function, Topology subclass or Topology
        Whatever ``SOM(topology=...)`` accepts.
    shape : (int, int), optional
        By default an instance is tested as it is, and anything else at a wide and a tall shape.

    Raises
    ------
    TopologyError
        The first fault found, with a pair of units that shows it.
    """
    for trial in (shape,) if shape is not None else _trial_shapes(topology):
        built = resolve(topology, trial)
        require_usable(built)
        count = min(built.n_units, max(2, _MOST_PAIRS // built.n_units))
        units = np.linspace(0, built.n_units - 1, count).round().astype(np.intp)
        distances = evaluate_checked(built, units[:, None], np.arange(built.n_units))
        _check_distances(built, units, distances)
        _check_scales(built, distances)
        _check_edges(built)
        _check_smoothing(built, units, distances / built.step)
        _check_runs(built, units, distances / built.step)


def _trial_shapes(spec: TopologySpec) -> tuple[tuple[int, int] | None, ...]:
    return (None,) if isinstance(look_up(spec), Topology) else _TRIAL_SHAPES


def _require(topology: Topology, holds: object, fault: str) -> None:
    if not holds:
        raise TopologyError(f"{topology!r}: {fault}.")


def _check_distances(topology: Topology, units: Units, distances: Floats) -> None:
    slack = ROUNDING * distances.max()
    coincide = distances <= 1e-9 * distances.max()
    coincide[np.arange(len(units)), units] = False
    for row, other in np.argwhere(coincide)[:1].tolist():
        pair = name_pair(topology, int(units[row]), other)
        _require(topology, False, f"the distance {pair} is 0, so they would never differ")

    others = np.random.default_rng(0).integers(topology.n_units, size=len(units))
    expected = distances[np.arange(len(units)), others]
    paired = evaluate(topology, units, others)
    alone = float(evaluate(topology, units[-1], others[-1]))
    for again in (paired, np.append(paired[:-1], alone)):
        at = np.abs(again - expected).argmax()
        _require(
            topology,
            abs(again[at] - expected[at]) <= slack,
            f"the distance {name_pair(topology, int(units[at]), int(others[at]))} was "
            f"{expected[at]:.8g} and then {again[at]:.8g}; it must depend on the pair alone",
        )


def _check_scales(topology: Topology, distances: Floats) -> None:
    diameter, sigma = topology.diameter, topology.default_sigma
    largest = topology._table.diameter
    _require(
        topology,
        abs(diameter - largest) <= ROUNDING * largest,
        f"diameter is {diameter}, but the largest distance is {largest}",
    )
    if topology.n_units > 1:
        nearest = np.median(np.partition(distances, 1, axis=1)[:, 1])
        _require(
            topology,
            nearest / 10 <= topology.step <= nearest * 10,
            f"step is {topology.step}, but nearest neighbours are typically {nearest} apart",
        )
    _require(topology, 0 < sigma < np.inf, f"default_sigma must be positive; got {sigma}")
    pattern = np.asarray(topology.start_pattern)
    _require(
        topology,
        pattern.shape in [(topology.n_units, m) for m in range(1, 5)]
        and np.isfinite(pattern).all(),
        f"start_pattern must be finite and of shape (n_units, 1 to 4); got {pattern.shape}",
    )


def _check_edges(topology: Topology) -> None:
    edges, n_units = np.asarray(topology.edges), topology.n_units
    _require(
        topology,
        edges.shape[1:] == (2,) and edges.dtype.kind in "iu",
        f"edges must be integers of shape (m, 2); got {edges.dtype} of shape {edges.shape}",
    )
    pairs, counts = np.unique(np.sort(edges, axis=1), axis=0, return_counts=True)
    for faulty, fault in (
        ((pairs[:, 0] < 0) | (pairs[:, 1] >= n_units), "names a unit that does not exist"),
        (pairs[:, 0] == pairs[:, 1], "joins a unit to itself"),
        (counts > 1, "is listed twice"),
    ):
        for i, j in pairs[faulty][:1].tolist():
            _require(topology, False, f"the edge between units {i} and {j} {fault}")
    degrees = np.bincount(pairs.ravel().astype(np.intp), minlength=n_units)
    _require(topology, n_units == 1 or degrees.all(), f"unit {degrees.argmin()} has no edge")


def _check_smoothing(topology: Topology, units: Units, steps: Floats) -> None:
    values = np.random.default_rng(0).random((topology.n_units, 3))
    trials: list[tuple[Weigh, float | None]] = [
        (lambda d: np.exp(-(d**2) / 8), 2.0),
        (lambda d: np.maximum(1 - d / 2.5, 0.0), None),
    ]
    for weigh, sigma in trials:
        expected = np.einsum("ij,jm->im", weigh(steps), values)
        smoothed = np.asarray(topology.smooth(values.copy(), weigh, sigma, 1))
        _require(topology, smoothed.shape == values.shape, "smooth must keep the shape of values")
        wrong = ~np.isclose(smoothed[units], expected, rtol=1e-5).all(axis=1)
        _require(
            topology,
            not wrong.any(),
            f"smooth disagrees with distance at unit {units[wrong.argmax()]}, for a "
            f"{'Gaussian' if sigma else 'triangular'} neighbourhood",
        )


def _check_runs(topology: Topology, units: Units, steps: Floats) -> None:
    runs = topology.distance_runs(np.float64)
    if runs is not None:
        table, origin, run, stride = runs
        line, place = np.divmod(np.arange(topology.n_units), run)
        index = origin[units, None] + line * stride + place
        inside = index.min() >= 0 and index.max() < len(table)
        _require(topology, inside, "distance_runs points outside its table")
        wrong = ~np.isclose(table[index], steps, rtol=0, atol=ROUNDING * steps.max())
        for row, other in np.argwhere(wrong)[:1].tolist():
            pair = name_pair(topology, int(units[row]), other)
            _require(topology, False, f"distance_runs disagrees with the distance {pair}")
