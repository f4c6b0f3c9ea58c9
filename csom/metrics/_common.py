"""What all measures share: access to the map, and a result that admits to sampling."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from csom import _checks
from csom._data.table import Table
from csom._map import Map
from csom._som import SOM
from csom._training.settings import Settings
from csom._types import Floats, Units


class Estimate(float):
    """A float that knows whether it came from a sample, and says so when printed.

    Attributes
    ----------
    n_used, n_total : int
        How many rows or units it was measured on, and how many there were.
    """

    n_used: int
    n_total: int
    _items: str

    def __new__(cls, value: float, n_used: int, n_total: int, items: str = "rows") -> Estimate:
        estimate = super().__new__(cls, value)
        estimate.n_used, estimate.n_total, estimate._items = n_used, n_total, items
        return estimate

    @property
    def sampled(self) -> bool:
        """Whether some rows or units were left out."""
        return self.n_used < self.n_total

    def __reduce__(self) -> tuple[Any, ...]:
        return Estimate, (float(self), self.n_used, self.n_total, self._items)

    def __repr__(self) -> str:
        note = f" (from a sample of {self.n_used:,} of {self.n_total:,} {self._items})"
        return repr(float(self)) + (note if self.sampled else "")


def opened(som: SOM) -> tuple[Map, int]:
    """Return an estimator's trained map, and the number of threads it may use."""
    if not isinstance(som, SOM):
        raise TypeError(f"The first argument must be a fitted csom.SOM, not {type(som).__name__}.")
    return som._fitted_map(), _checks.threads(som.n_threads)


def require_euclidean(fitted: Map, measure: str) -> None:
    """Refuse a measure that rests on squared Euclidean distances to a map that has none."""
    if fitted.space.metric != "euclidean":
        raise ValueError(
            f"{measure} is not defined for metric={fitted.space.metric!r}. "
            "Use quantization_error or kaski_lagus_error."
        )


def placed_matches(
    fitted: Map, table: Table, k: int, n_threads: int
) -> Iterator[tuple[Units, Floats]]:
    """Like `Map.matches`, without the rows in which nothing is observed."""
    for units, distances in fitted.matches(table, k, n_threads):
        is_placed = units[:, 0] >= 0
        yield (units, distances) if is_placed.all() else (units[is_placed], distances[is_placed])


def final_sigma(som: SOM) -> float:
    """Return the sigma at which training ended, or would have for a map given its codebook."""
    sigmas = som.history_["sigma"]
    return float(sigmas[-1] if len(sigmas) else Settings(som).sigma_schedule(som.topology_)(1.0))
