"""What stays fixed during a fit, and what changes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from csom import _checks
from csom._core.prototypes import check_unit_count
from csom._data.columns import survey
from csom._data.scaling import scale_factors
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
    """The data, space and grid of one fit, shared by all of its starts.

    Full passes read `table`. Samples come from `pool`, which is the same table if that is in
    memory, and otherwise a part of it that the first pass kept.
    """

    def __init__(self, table: Table, settings: Settings, checksum: bool = False) -> None:
        self.settings, self.n_threads, self.table = settings, settings.n_threads, table
        # Bad settings are reported before the data is read.
        self.space = settings.space(table.n_features, table.names)
        has_grid = settings.shape is not None or isinstance(settings.topology, Topology)
        topology = self._grid(settings.shape) if has_grid else None

        self.columns, self.pool = survey(table, self.n_threads, checksum)
        if not self.pool.thinning:
            self.table = self.pool
        self._check_observed()
        if settings.scale is not None:
            scaling = scale_factors(self.pool, self.columns, settings.scale, self.n_threads)
            self.space = replace(self.space, factors=self.space.scaled(scaling))
        self.space.check_spread(self.space.scaled(self.columns.high - self.columns.low).max(), "X")
        self.topology = self._grid(self._automatic_shape()) if topology is None else topology
        self.sigma = settings.sigma_schedule(self.topology)
        # Scaling magnifies small differences between large values, which float32 cannot hold.
        self.dtype = self.table.dtype if settings.scale is None else np.dtype(np.float64)

    @cached_property
    def components(self) -> Components:
        """The data's principal components in the scaled space."""
        return principal_components(self.pool, self.space, self.n_threads)

    def publish(self, state: State) -> Rows:
        """Return a read-only copy of the prototypes, as users see them."""
        subspace, codebook = state.subspace, state.codebook
        if subspace is not None:
            codebook = subspace.lift(codebook, self.n_threads)
        published = codebook.astype(self.dtype)
        if self.space.metric == "cosine":
            self.give_directions(published)
        published.flags.writeable = False
        return published

    def give_directions(self, codebook: Rows) -> None:
        """Turn zero prototypes, which have no cosine distance, towards the data's largest value."""
        if (is_zero := self.space.has_no_direction(codebook)).any():
            low, high = self.columns.low, self.columns.high
            extremes = self.space.scaled(np.where(high >= -low, high, low))
            column = np.abs(extremes).argmax()
            direction = np.sign(extremes) * (np.arange(len(low)) == column)
            codebook[is_zero] = self.space.unscaled(direction)

    def _check_observed(self) -> None:
        columns = self.columns
        if columns.has_gaps and not columns.weight.all():
            label = self.table.column_label(int(columns.weight.argmin()))
            raise ValueError(f"{self.table.name} has no values in {label}. Leave that column out.")
        if self.space.metric == "cosine":
            extremes = np.array([columns.low, columns.high])
            if self.space.has_no_direction(extremes).all():
                raise ValueError("Every row of X is zero, and so has no cosine distance.")

    def _grid(self, shape: Any) -> Topology:
        topology = resolve(self.settings.topology, shape)
        n_units, n_features = topology.n_units, self.table.n_features
        _checks.fits_in_memory(
            n_units * (BYTES_PER_UNIT + BYTES_PER_CODEBOOK_VALUE * n_features),
            f"A map of shape {topology.shape} with {n_features} features",
            "Use a smaller shape.",
        )
        check_unit_count(n_units)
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
    kept: dict[str, Any] = field(default_factory=dict)  # what else a driver needs to resume

    @cached_property
    def rng(self) -> np.random.Generator:
        """The source of all randomness, made only if needed."""
        return np.random.default_rng(self.seed)

    def lasting_rng(self, is_resumed: bool) -> np.random.Generator:
        """Return the generator for a draw that several steps use.

        A run resumed among those steps repeats the draw, which spares saving it.
        """
        if not is_resumed:
            self.kept["rng"] = self.rng.bit_generator.state
            return self.rng
        earlier = np.random.default_rng(self.seed)
        earlier.bit_generator.state = self.kept["rng"]
        return earlier

    def record(self, sigma: float, rate: float, n_rows: int, error: float) -> None:
        """Close a step that used `n_rows` rows."""
        rows_seen = n_rows + (self.history[-1].rows_seen if self.history else 0)
        self.history.append(Record(sigma, rate, rows_seen, error))


class Driver(Protocol):
    """A training algorithm, set up for one job."""

    n_steps: int
    n_rows: int  # over all steps
    search: Search | None  # the latest one, which the trained map may build on

    def steps(self, state: State) -> Iterator[None]:
        """Advance `state`, pausing after each step."""
