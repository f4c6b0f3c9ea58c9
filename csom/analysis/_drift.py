"""Tell whether new rows still look like the reference rows, and where they do not."""

from __future__ import annotations

from typing import Any

import numpy as np

from csom._core.ward import ward
from csom._som import SOM
from csom._types import Floats, Units
from csom.analysis import _two_samples as tests
from csom.analysis._common import points, ratio, share, snapshot
from csom.analysis._drift_report import Drift
from csom.analysis._passes import batches
from csom.metrics._common import opened

N_TESTS = 3  # hits, error, features
ROWS_PER_REGION = 30
MOST_REGIONS = 50
OPTIMISM = 1.5


def drift(
    som: SOM, reference: Any, new: Any, *, alpha: float = 0.01, held_out: bool = False
) -> Drift:
    """Test whether `new` differs from `reference` in hits, error, or a feature's mean or gaps.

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
    unit_p = tests.count_p_values(old_hits, new_hits, old_hits.sum(), new_hits.sum())
    unit_p = tests.corrected(unit_p, 2 * N_TESTS * n_used)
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
        gaps=np.array([values.gaps / values.n_rows for values in (old_values, new_values)]),
        hits_p_value=min(hits_p * 2 * N_TESTS, float(unit_p.min())),
        error_p_value=float(tests.corrected(error_p, N_TESTS)[0]),
        unit_p_values=unit_p,
        feature_p_values=tests.corrected(_feature_p_values(old_values, new_values), N_TESTS),
    )


def _profile(som: SOM, X: Any, name: str) -> tuple[Units, tests.Moments, tests.Moments]:
    fitted, n_threads = opened(som)
    hits = np.zeros(len(fitted.codebook), np.intp)
    errors, values = tests.Moments(), tests.Moments()
    try:
        for batch in batches(som, X):
            hits += np.bincount(batch.units[batch.is_placed, 0], minlength=len(hits))
            errors.add(batch.distances, n_threads)
            values.add(batch.rows, n_threads)
    except (TypeError, ValueError) as error:
        error.add_note(f"X is the argument {name!r} of drift.")
        raise
    if not hits.any():
        raise ValueError(f"No row of {name} has an observed value, so there is nothing to compare.")
    return hits, errors, values


def _feature_p_values(old: tests.Moments, new: tests.Moments) -> Floats:
    """Test each feature's mean, and its share of gaps if it has any, as one family of tests."""
    p_values = tests.mean_p_values(old, new)
    if n_gappy := int(np.count_nonzero(old.gaps + new.gaps)):
        gap_p = tests.count_p_values(old.gaps, new.gaps, old.n_rows, new.n_rows)
        p_values = np.minimum(p_values, gap_p)
    return tests.corrected(p_values, len(p_values) + n_gappy)


def _optimism(som: SOM, reference_hits: Units) -> float:
    """Return a generous bound on how much lower the error is on training rows, as a share.

    A prototype that is the mean of m rows is nearer to them than to fresh rows by about 1/m of the
    distance. Trained maps measure 0.5 to 1 times that.
    """
    n_rows = som.n_samples_seen_ or reference_hits.sum()  # 0 for a map given its codebook
    return float(1 - np.exp(-OPTIMISM * ratio(len(reference_hits), n_rows)))
