"""Short descriptions of all that decides a fit's result, to tell one job from another."""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from csom._storage import Document
from csom._training.job import Job
from csom._training.neighborhoods import BuiltIn
from csom._training.schedules import DECAYS, Schedule
from csom.topology import Topology

PROBES = 17  # how many questions a function is asked


def of_data(job: Job) -> Document:
    """Describe the rows. Every value counts, and its place, but not the memory layout."""
    table = job.table
    return {
        "rows": table.n_rows,
        "columns": table.n_features,
        "type": table.dtype.name,
        "names": table.names,
        "values": {"crc32": job.columns.checksum},
        "sample_weight": None if table.weights is None else _checksum([table.weights]),
    }


def of_settings(job: Job) -> Document:
    """Describe the settings by what they come to. A function is known by its answers."""
    settings, init, seed = job.settings, job.settings.init, job.settings.random_state
    factors = settings.space(job.table.n_features, job.table.names).factors
    return {
        "shape": tuple(map(int, job.topology.shape)),
        "topology": _of_topology(job.topology),
        "algorithm": settings.algorithm,
        "epochs": settings.epochs,
        "sigma": settings.sigma,
        "learning_rate": settings.learning_rate,
        "decay": _of_decay(job.sigma),
        "neighborhood": _of_neighborhood(job),
        "init": init if isinstance(init, str) else _checksum([np.asarray(init, np.float64)]),
        "metric": settings.metric,
        "scale": settings.scale,
        "feature_weights": None if factors is None else _checksum([factors]),
        "missing": "mask" if settings.masked else "error",
        "shuffle": bool(settings.shuffle),
        "n_init": settings.n_init,
        # A seed that was drawn is kept in the checkpoint, and is not drawn again.
        "random_state": int(seed) if isinstance(seed, int | np.integer) else None,
    }


def _of_topology(topology: Topology) -> Document:
    units = np.arange(topology.n_units)
    probes = units[:: max(1, len(units) // PROBES), None]
    return _of_answers(topology.distance(probes, units) / topology.step, topology.positions)


def _of_decay(sigma: Schedule) -> str | Document:
    names = [name for name, decay in DECAYS.items() if decay is sigma.decay]
    # Not the job's own ends, between which a constant sigma would hide the shape of the rate.
    return names[0] if names else _of_answers(Schedule(1, 0.1, sigma.decay)(_progress()))


def _of_neighborhood(job: Job) -> str | Document:
    neighborhood = job.settings.neighborhood
    if isinstance(neighborhood, BuiltIn):
        return neighborhood.name
    topology = job.topology
    distances = topology.distance(np.zeros(1, np.intp), np.arange(topology.n_units)) / topology.step
    return _of_answers(*(neighborhood(distances, sigma) for sigma in job.sigma(_progress())))


def _progress() -> Any:
    return np.linspace(0, 1, PROBES)


def _of_answers(*answers: Any) -> Document:
    # Rounded, since another machine's exp or sqrt may differ in the last bit.
    return _checksum(np.round(np.asarray(answer, np.float64), 6) + 0.0 for answer in answers)


def _checksum(arrays: Iterable[Any]) -> Document:
    # CRC-32 guards against mistakes at three times the speed of SHA-256.
    value = 0
    for array in arrays:
        value = zlib.crc32(np.ascontiguousarray(array).data, value)
    return {"crc32": value}
