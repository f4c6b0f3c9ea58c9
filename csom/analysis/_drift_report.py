"""The report that `drift` returns."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from csom import _documents, _storage
from csom._som import SOM
from csom._types import Floats, Units
from csom.analysis._frames import feature_names, frame

if TYPE_CHECKING:
    from csom._atomic import FilePath

NAMED_IN_REPORT = 5


@dataclass(frozen=True, eq=False, repr=False)
class Drift:
    """How new rows differ from reference rows. It prints as a report, and is true if they do.

    Every p-value is corrected for all the tests made, so compare it with `alpha` as it is.

    Attributes
    ----------
    som : SOM
    alpha : float
    hits : ndarray of shape (2, n_units)
        Of the reference rows, then of the new rows; likewise `errors` and `means`.
    errors : ndarray of shape (2,)
        The quantization errors.
    means : ndarray of shape (2, n_features)
    shifts : ndarray of shape (n_features,)
        The change of each mean, in standard deviations of the reference.
    gaps : ndarray of shape (2, n_features)
        The share of rows that lack each feature.
    hits_p_value, error_p_value : float
    unit_p_values, feature_p_values : ndarray
    """

    som: SOM
    alpha: float
    hits: Units
    errors: Floats
    means: Floats
    shifts: Floats
    gaps: Floats
    hits_p_value: float
    error_p_value: float
    unit_p_values: Floats
    feature_p_values: Floats

    @property
    def p_value(self) -> float:
        """At most the chance of so large a difference, were both samples of one population."""
        return min(self.hits_p_value, self.error_p_value, float(self.feature_p_values.min()))

    @property
    def drifted(self) -> bool:
        """Whether `p_value` is below `alpha`."""
        return self.p_value < self.alpha

    @property
    def unit_changes(self) -> Floats:
        """Each unit's share of the new rows minus its share of the reference rows."""
        old, new = self.hits / self.hits.sum(axis=1, keepdims=True)
        return new - old

    @property
    def hits_change(self) -> float:
        """The share of rows that would have to change unit to make the hits equal, 0 to 1."""
        return float(np.abs(self.unit_changes).sum() / 2)

    @property
    def hits_change_by_chance(self) -> float:
        """About what `hits_change` would be with no drift; small samples make it large."""
        shares, sizes = self.hits.sum(axis=0) / self.hits.sum(), self.hits.sum(axis=1)
        deviations = np.sqrt(shares * (1 - shares) * (1 / sizes).sum())
        return float(np.minimum(deviations.sum() / np.sqrt(2 * np.pi), 1))

    @property
    def error_change(self) -> float:
        """The relative change of the quantization error: 0.1 is a rise of 10%."""
        old, new = self.errors.tolist()
        return new / old - 1 if old else (np.inf if new else 0.0)

    @property
    def moved_units(self) -> Units:
        """The units whose share changed significantly, the largest change first."""
        return self._significant(self.unit_p_values, self.unit_changes)

    @property
    def moved_features(self) -> list[str]:
        """The features whose mean or gaps changed significantly, the largest shift first."""
        names = feature_names(self.som._fitted_map().space)
        return [names[i] for i in self._significant(self.feature_p_values, self.shifts)]

    def unit_table(self, library: str | None = None) -> Any:
        """Return a data frame of each unit's hits, change of share and p-value."""
        columns = {
            "unit": np.arange(self.hits.shape[1]),
            "reference": self.hits[0],
            "new": self.hits[1],
            "change": self.unit_changes,
            "p_value": self.unit_p_values,
        }
        return frame(columns, library)

    def feature_table(self, library: str | None = None) -> Any:
        """Return a data frame of each feature's means, shift, shares of gaps and p-value."""
        columns = {
            "feature": np.array(feature_names(self.som._fitted_map().space)),
            "reference": self.means[0],
            "new": self.means[1],
            "shift": self.shifts,
            "reference_gaps": self.gaps[0],
            "new_gaps": self.gaps[1],
            "p_value": self.feature_p_values,
        }
        return frame(columns, library)

    def save(self, path: FilePath) -> None:
        """Write the report and its map to one file, which `csom.load` reads."""
        state = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        _documents.save(path, self.som, "Drift", state)

    @classmethod
    def _from_state(cls, som: SOM, state: _storage.Document) -> Self:
        n_units, n_features = som.codebook_.shape
        state = {"gaps": np.full((2, n_features), np.nan)} | state  # which a file may lack
        shapes = {
            "hits": (2, n_units),
            "errors": (2,),
            "means": (2, n_features),
            "shifts": (n_features,),
            "gaps": (2, n_features),
            "unit_p_values": (n_units,),
            "feature_p_values": (n_features,),
        }
        values: dict[str, Any] = {
            key: _storage.array(state, key, np.number, shape, finite=False)
            for key, shape in shapes.items()
        }
        values |= {key: float(state[key]) for key in ("alpha", "hits_p_value", "error_p_value")}
        return cls(som, **values)

    def _significant(self, p_values: Floats, changes: Floats) -> Units:
        found = np.flatnonzero(p_values < self.alpha)
        return found[np.argsort(-np.abs(changes[found]), kind="stable")]

    def _described(self, name: str, feature: int) -> str:
        shift, (old, new) = self.shifts[feature], self.gaps[:, feature]
        text = name if np.isnan(shift) else f"{name} {shift:+.2f} sd"
        return f"{text} (gaps {old:.1%} -> {new:.1%})" if old + new > 0 else text

    def __bool__(self) -> bool:
        return self.drifted

    def __repr__(self) -> str:
        (n_old, n_new), (old, new) = self.hits.sum(axis=1), self.errors
        moved = self._significant(self.feature_p_values, self.shifts)
        features = list(map(self._described, self.moved_features, moved))
        changes = self.unit_changes
        units = [f"{unit} ({changes[unit]:+.2%})" for unit in self.moved_units]
        return (
            f"{'Drift' if self else 'No drift'} from {n_old:,} reference rows to {n_new:,} new "
            f"ones (p = {self.p_value:.2g}, alpha = {self.alpha:g})\n"
            f"  hits      {self.hits_change:.1%} of rows placed differently, "
            f"{self.hits_change_by_chance:.1%} by chance (p = {self.hits_p_value:.2g})\n"
            f"  error     {old:.4g} -> {new:.4g}, {self.error_change:+.1%} "
            f"(p = {self.error_p_value:.2g})\n"
            f"  features  {_listed(features)}\n"
            f"  units     {_listed(units)}"
        )


def _listed(items: list[str]) -> str:
    more = f" and {len(items) - NAMED_IN_REPORT} more" if len(items) > NAMED_IN_REPORT else ""
    return ", ".join(items[:NAMED_IN_REPORT]) + more if items else "none moved"
