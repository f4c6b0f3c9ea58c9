"""A fair trial of several topologies on one data set."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from csom import _checks
from csom._data.sources import as_table
from csom._data.table import Subset, Table
from csom._som import SOM, Data
from csom._training.job import Job
from csom._training.neighborhoods import Neighborhood
from csom._training.settings import Settings
from csom.metrics._comparison import Comparison, Entry
from csom.metrics._paths import kaski_lagus_error
from csom.metrics._ranks import trustworthiness
from csom.topology import Topology, TopologySpec, resolve

DEFAULT_TOPOLOGIES = ("rectangular", "hexagonal", "cylindrical", "toroidal", "spherical")
_FEWEST_HELD_OUT = 3
_MOST_SIZED_PAIRS = 1 << 20
_TRUSTED_ROWS = 500
_WIDEST_CONVERSION = 1000


def compare(
    X: Data,
    topologies: Iterable[TopologySpec] | Mapping[str, TopologySpec] = DEFAULT_TOPOLOGIES,
    shape: tuple[int, int] | None = None,
    seeds: int | Iterable[int] = 5,
    *,
    test_size: float = 0.25,
    **params: Any,
) -> Comparison:
    """Train each topology on the same rows, and rank them on rows that none has seen.

    All get the same number of units, and a final sigma at which a neighbourhood takes in the
    same number of units. The ranking is by the Kaski-Lagus error, which leans towards
    topologies whose units have more edges; the result says when that could decide it.

    Parameters
    ----------
    X : array of shape (n_rows, n_features)
        Each seed's training and held-out rows are copied in turn.
    topologies : list or dict
        Anything that ``SOM(topology=...)`` accepts; a dict's keys name the rows of the result.
        By default, the rectangular and hexagonal sheets, the cylinder, the torus and the sphere.
    shape : (rows, cols), optional
        A chain, ring or sphere gets ``rows * cols`` units. By default the size of the instances
        among `topologies`, or else `SOM`'s automatic shape with an even number of rows.
    seeds : int or list of int, default 5
        How many repeats, or their seeds. Each has its own split, shared by all topologies.
    test_size : float, default 0.25
        The share of rows held out.
    **params
        Passed to every `SOM`, such as ``scale="standard"``. ``sigma`` is read as on a
        rectangular grid of `shape`, and converted for each topology.

    Returns
    -------
    Comparison
        Print it, or read ``.best``, ``.best_params`` or ``.to_frame()``.

    Examples
    --------
    >>> angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 1000)
    >>> circle = np.column_stack([np.cos(angle), np.sin(angle)])
    >>> compare(circle, ["chain", "ring"], shape=(1, 20)).best
    'ring'
    """
    for name, instead in (("random_state", "seeds"), ("topology", "topologies")):
        if name in params:
            raise TypeError(f"compare sets {name} for each map itself. Use {instead}.")
    specs, seed_list = _named(topologies), _seed_list(seeds)
    # Its even rows suit every lattice, so this topology's automatic shape serves for all.
    settings = Settings(SOM(None, "toroidal-hexagonal", **params))
    job = Job(as_table(X, masked=settings.masked), settings)
    n_held_out = _held_out_count(job.pool.n_rows, test_size)
    if shape is None:
        shape = _shape_of_instances(specs.values()) or job.topology.shape
    sheet = resolve("rectangular", shape)

    entries = []
    for name, spec in specs.items():
        topology = resolve(spec, None if isinstance(spec, Topology) else shape)
        if topology.n_units != sheet.n_units:
            raise ValueError(
                f"{name!r} has {topology.n_units} units, but shape {sheet.shape} has "
                f"{sheet.n_units}. A larger map always fits better, so give them the same number."
            )
        sigma = _matched_schedule(topology, sheet, settings)
        entries.append(Entry(name, topology, params | {"topology": topology, "sigma": sigma}))
    for seed in seed_list:
        training, held_out = _split(job.pool, n_held_out, seed)
        for entry in entries:
            entry.add(_scores(SOM(**entry.params, random_state=seed).fit(training), held_out))
    return Comparison(entries, seed_list, n_held_out)


def _scores(som: SOM, held_out: Table) -> dict[str, float]:
    k = min(5, (held_out.n_rows - 1) // 2)
    return {
        "kaski_lagus": kaski_lagus_error(som, held_out),
        "quantization": som.quantization_error(held_out),
        "topographic": som.topographic_error(held_out),
        "trustworthiness": float(trustworthiness(som, held_out, k, _TRUSTED_ROWS)),
    }


def _named(topologies: Any) -> dict[str, TopologySpec]:
    if isinstance(topologies, str) or not isinstance(topologies, Iterable):
        raise TypeError(
            f"topologies must be a list or a dict, such as ['chain', 'ring']; got {topologies!r}."
        )
    if isinstance(topologies, Mapping):
        named = {str(name): spec for name, spec in topologies.items()}
    else:
        named = {}
        for spec in topologies:
            name = spec if isinstance(spec, str) else getattr(spec, "__name__", None) or repr(spec)
            named[f"{name} #{len(named) + 1}" if name in named else name] = spec
    if not named:
        raise ValueError("topologies is empty. Name at least one.")
    return named


def _seed_list(seeds: Any) -> list[int]:
    if not isinstance(seeds, Iterable):
        return list(range(_checks.count("seeds", seeds)))
    listed = [_checks.count("Each of seeds", seed, 0) for seed in seeds]
    if not listed or len(set(listed)) < len(listed):
        raise ValueError(f"seeds must list one or more different seeds, not {listed}.")
    return listed


def _held_out_count(n_rows: int, test_size: float) -> int:
    if not 0 < _checks.number("test_size", test_size) < 1:
        raise ValueError(f"test_size is a share of the rows, between 0 and 1, not {test_size!r}.")
    count = round(n_rows * test_size)
    if not _FEWEST_HELD_OUT <= count < n_rows:
        raise ValueError(
            f"test_size={test_size} holds out {count} of {n_rows} rows, but at least "
            f"{_FEWEST_HELD_OUT} are needed to score and 1 to train. Change it, or add rows."
        )
    return count


def _split(table: Table, n_held_out: int, seed: int) -> tuple[Table, Table]:
    order = np.random.default_rng(seed).permutation(table.n_rows)
    parts = np.sort(order[n_held_out:]), np.sort(order[:n_held_out])
    training, held_out = (
        Subset(table, part) if table.is_sparse else table.holding(table.take(part))
        for part in parts
    )
    return training, held_out


def _shape_of_instances(specs: Iterable[TopologySpec]) -> tuple[int, int] | None:
    shapes = [resolve(spec).shape for spec in specs if isinstance(spec, Topology)]
    if not shapes:
        return None
    rows, cols = max(shapes)
    if rows > 1:
        return rows, cols
    rows = max(side for side in range(1, math.isqrt(cols) + 1) if cols % side == 0)
    return rows, cols // rows


def _matched_schedule(
    topology: Topology, sheet: Topology, settings: Settings
) -> tuple[float | None, float]:
    """Convert the ends of the sheet's sigma; an unset start stays the topology's own."""
    schedule = settings.sigma_schedule(sheet)
    on_sheet, own = (_sizer(grid, settings.neighborhood) for grid in (sheet, topology))
    start, end = float(schedule(0.0)), float(schedule(1.0))
    end = _matched_sigma(own, on_sheet(end), end)
    if settings.sigma[0] is None:
        return None, end
    return _matched_sigma(own, on_sheet(start), start), end


def _sizer(topology: Topology, neighborhood: Neighborhood) -> Callable[[float], float]:
    """Return the size of a neighbourhood, the mean sum of its weights, as a function of sigma."""
    units = np.arange(topology.n_units)
    chosen = np.random.default_rng(0).permutation(units)[: max(1, _MOST_SIZED_PAIRS // len(units))]
    distances = topology.distance(chosen[:, None], units) / topology.step
    steps, counts = np.unique(distances, return_counts=True)
    return lambda sigma: float((counts * np.abs(neighborhood(steps, sigma))).sum()) / len(chosen)


def _matched_sigma(size: Callable[[float], float], target: float, sigma: float) -> float:
    """Return the sigma whose size is nearest to `target`; a bubble's size grows only in jumps."""
    if sigma == 0 or target == 0:
        return sigma
    low, high = sigma / _WIDEST_CONVERSION, sigma * _WIDEST_CONVERSION
    while high > low * (1 + 1e-6):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if size(middle) < target else (low, middle)
    return min((sigma, high, low), key=lambda option: round(abs(size(option) / target - 1), 9))
