"""Tell whether new rows still look like the reference rows, and where they do not."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from csom import _documents, _storage
from csom._som import SOM
from csom._types import Floats, Units
from csom.analysis import _two_samples as tests
from csom.analysis._common import points, share, snapshot
from csom.analysis._frames import feature_names, frame
from csom.analysis._passes import batches, ratio
from csom.analysis._ward import ward
from csom.metrics._common import opened

if TYPE_CHECKING:
    from csom._atomic import FilePath

N_TESTS = 3  # hits, error, features
ROWS_PER_REGION = 30
MOST_REGIONS = 50
OPTIMISM = 1.5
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
    hits_p_value, error_p_value : float
    unit_p_values, feature_p_values : ndarray
    """

    som: SOM
    alpha: float
    hits: Units
    errors: Floats
    means: Floats
    shifts: Floats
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
        """The names of the features whose mean changed significantly, the largest shift first."""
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
        return frame(columns.items(), library)

    def feature_table(self, library: str | None = None) -> Any:
        """Return a data frame of each feature's means, shift and p-value."""
        columns = {
            "feature": np.array(feature_names(self.som._fitted_map().space)),
            "reference": self.means[0],
            "new": self.means[1],
            "shift": self.shifts,
            "p_value": self.feature_p_values,
        }
        return frame(columns.items(), library)

    def save(self, path: FilePath) -> None:
        """Write the report and its map to one file, which `csom.load` reads."""
        state = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        _documents.save(path, self.som, "Drift", state)

    @classmethod
    def _from_state(cls, som: SOM, state: _storage.Document) -> Self:
        n_units, n_features = som.codebook_.shape
        shapes = {
            "hits": (2, n_units),
            "errors": (2,),
            "means": (2, n_features),
            "shifts": (n_features,),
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

    def __bool__(self) -> bool:
        return self.drifted

    def __repr__(self) -> str:
        (n_old, n_new), (old, new) = self.hits.sum(axis=1), self.errors
        shifts = self.shifts[self._significant(self.feature_p_values, self.shifts)]
        features = [f"{n} {s:+.2f} sd" for n, s in zip(self.moved_features, shifts, strict=True)]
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


def drift(
    som: SOM, reference: Any, new: Any, *, alpha: float = 0.01, held_out: bool = False
) -> Drift:
    """Test whether `new` differs from `reference` in its hits, its error or a feature's mean.

    Parameters
    ----------
    som : SOM
        A fitted map.
    reference, new : rows
        Each is read once. The tests assume that rows are independent of each other.
    alpha : float, default 0.01
        The chance of reporting drift when there is none.
    held_out : bool, default False
        True promises that the map was trained on neither sample. By default a change of error
        counts only beyond what the map's closeness to its own training rows could explain.

    Returns
    -------
    Drift

    Examples
    --------
    >>> old, new = np.random.default_rng(0).normal(size=(2, 1000, 3))
    >>> som = SOM().fit(old)
    >>> drift(som, old, new).drifted, drift(som, old, new + [0, 0.5, 0]).moved_features
    (False, ['x1'])
    """
    fitted, _ = opened(som)
    alpha = share("alpha", alpha)
    old_hits, old_errors, old_values = _profile(som, reference, "reference")
    new_hits, new_errors, new_values = _profile(som, new, "new")
    hits = np.array([old_hits, new_hits])
    errors = np.concatenate([old_errors.means, new_errors.means])

    tolerated = 0.0 if held_out else _optimism(som, old_hits) * errors.max()
    error_p = tests.mean_p_values(old_errors, new_errors, tolerated)
    # Regions drawn without looking at the rows give the test power where single units have few.
    n_regions = np.clip(hits.sum(axis=1).min() // ROWS_PER_REGION, 2, MOST_REGIONS)
    prototypes = points(fitted.space, fitted.codebook)
    regions = ward(prototypes, np.ones(len(prototypes)), fitted.topology.edges, n_regions)
    hits_p = tests.histogram_p_value(*(np.bincount(regions, h).astype(np.intp) for h in hits))
    # Single units are tested too, which finds a small, sharp change. The two share one test's part.
    n_used = int(np.count_nonzero(hits.sum(axis=0)))
    unit_p = tests.corrected(tests.bin_p_values(old_hits, new_hits), 2 * N_TESTS * n_used)
    feature_p = tests.mean_p_values(old_values, new_values)
    change = new_values.means - old_values.means
    with np.errstate(divide="ignore", invalid="ignore"):  # a constant that moves, moves infinitely
        shifts = np.where(change == 0, 0, change / np.sqrt(old_values.variances))
    return Drift(
        som=snapshot(som),
        alpha=alpha,
        hits=hits,
        errors=errors,
        means=np.array([old_values.means, new_values.means]),
        shifts=shifts,
        hits_p_value=min(hits_p * 2 * N_TESTS, float(unit_p.min())),
        error_p_value=float(tests.corrected(error_p, N_TESTS)[0]),
        unit_p_values=unit_p,
        feature_p_values=tests.corrected(feature_p, N_TESTS * len(feature_p)),
    )


def _profile(som: SOM, X: Any, name: str) -> tuple[Units, tests.Moments, tests.Moments]:
    fitted, n_threads = opened(som)
    hits = np.zeros(len(fitted.codebook), np.intp)
    errors, values = tests.Moments(1), tests.Moments(fitted.space.n_features)
    try:
        for batch in batches(som, X):
            hits += np.bincount(batch.units[batch.is_placed, 0], minlength=len(hits))
            errors.add(batch.distances, n_threads)
            values.add(batch.dense(), n_threads)
    except (TypeError, ValueError) as error:
        error.add_note(f"X is the argument {name!r} of drift.")
        raise
    if not hits.any():
        raise ValueError(f"No row of {name} has an observed value, so there is nothing to compare.")
    return hits, errors, values


def _optimism(som: SOM, reference_hits: Units) -> float:
    """Return a generous bound on how much lower the error is on training rows, as a share.

    A prototype that is the mean of m rows is nearer to them than to fresh rows by about 1/m of the
    distance. Trained maps measure 0.5 to 1 times that.
    """
    labels = som._fitted().labels
    n_rows = reference_hits.sum() if labels is None else len(labels)
    return float(1 - np.exp(-OPTIMISM * ratio(len(reference_hits), n_rows)))


def _listed(items: list[str]) -> str:
    more = f" and {len(items) - NAMED_IN_REPORT} more" if len(items) > NAMED_IN_REPORT else ""
    return ", ".join(items[:NAMED_IN_REPORT]) + more if items else "none moved"
