"""What stays fixed during a fit, and what changes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from csom import _checks
from csom._data.columns import summarize
from csom._data.space import Space
from csom._data.table import Rows, Table
from csom._search import Search
from csom._training.components import Components, principal_components
from csom._training.settings import Settings
from csom._training.subspace import Subspace
from csom.topology import Topology, automatic_shape, resolve

MOST_AUTOMATIC_UNITS = 10_000
LONGEST_AUTOMATIC_RATIO = 3.0
BYTES_PER_CODEBOOK_VALUE = 40  # the codebook, the sums, their smoothing and the search's copies
BYTES_PER_UNIT = 200  # positions, edges and distance tables


class Job:
    """The data, space and grid of one fit, shared by all of its starts."""

    def __init__(self, X: Any, settings: Settings) -> None:
        self.settings = settings
        self.n_threads = settings.n_threads
        self.table = Table(X)
        # A bad grid is reported before the data is read.
        has_grid = settings.shape is not None or isinstance(settings.topology, Topology)
        topology = self._grid(settings.shape) if has_grid else None
        self.columns = summarize(self.table, self.n_threads)
        self.space = Space.learn(self.table, self.columns, settings.scale)
        self.topology = self._grid(self._automatic_shape()) if topology is None else topology
        self.sigma = settings.sigma_schedule(self.topology)
        self.dtype = self.space.codebook_dtype(self.table.dtype)

    @cached_property
    def components(self) -> Components:
        """The data's principal components in the scaled space."""
        return principal_components(self.table, self.space, self.n_threads)

    def publish(self, state: State) -> Rows:
        """Return a read-only copy of the prototypes, as users see them."""
        subspace, codebook = state.subspace, state.codebook
        if subspace is not None:
            codebook = subspace.lift(codebook, self.n_threads)
        published = codebook.astype(self.dtype)
        published.flags.writeable = False
        return published

    def _grid(self, shape: Any) -> Topology:
        topology = resolve(self.settings.topology, shape)
        n_units, n_features = topology.n_units, self.table.n_features
        _checks.fits_in_memory(
            n_units * (BYTES_PER_UNIT + BYTES_PER_CODEBOOK_VALUE * n_features),
            f"A map of shape {topology.shape} with {n_features} features",
            "Use a smaller shape.",
        )
        return topology

    def _automatic_shape(self) -> tuple[int, int]:
        init = self.settings.init
        if not isinstance(init, str):
            if np.ndim(init) != 3:
                raise ValueError("A flat init codebook does not tell the grid. Pass shape too.")
            return np.shape(init)[0], np.shape(init)[1]
        n_units = min(round(5 * math.sqrt(self.table.n_rows)), MOST_AUTOMATIC_UNITS)
        first, second = [*self.components.deviations.tolist(), 0.0][:2]
        ratio = first / max(second, first / LONGEST_AUTOMATIC_RATIO) if first else 1.0
        return automatic_shape(self.settings.topology, n_units, ratio)


class Record(NamedTuple):
    """One line of a fit's history."""

    sigma: float
    learning_rate: float
    rows_seen: int
    error: float


@dataclass
class State:
    """All that one start has done so far: numbers and arrays, with nothing tied to a process."""

    seed: tuple[int, int]
    codebook: NDArray[np.float64] = field(init=False)
    subspace: Subspace | None = None  # if set, `codebook` holds coordinates in it
    history: list[Record] = field(default_factory=list)

    @cached_property
    def rng(self) -> np.random.Generator:
        """The source of all randomness, made only if needed."""
        return np.random.default_rng(self.seed)

    def record(self, sigma: float, rate: float, n_rows: int, total_distance: float) -> None:
        """Close a step that used `n_rows` rows."""
        rows_seen = n_rows + (self.history[-1].rows_seen if self.history else 0)
        self.history.append(Record(sigma, rate, rows_seen, total_distance / n_rows))


class Driver(Protocol):
    """A training algorithm, set up for one job."""

    n_steps: int
    n_rows: int  # over all steps
    search: Search | None  # the latest one, which the trained map may build on

    def steps(self, state: State) -> Iterator[None]:
        """Advance `state`, pausing after each step."""
