"""The measures on frames, files, sparse rows, gaps and other metrics."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import csom
from csom import SOM, metrics

_rng = np.random.default_rng(0)
X = _rng.random((300, 4)) * [4, 3, 1, 1]
FRAME = pd.DataFrame(X, columns=list("abcd"))
GAPPY = np.where(_rng.random(X.shape) < 0.1, np.nan, X)
GENERAL = ["dead_units", "unit_errors", "kaski_lagus_error", "trustworthiness"]
EUCLIDEAN = ["explained_variance", "distortion", "kmeans_error"]


@pytest.mark.parametrize("name", GENERAL + EUCLIDEAN)
def test_a_measure_is_the_same_from_any_source(name, tmp_path):
    som, measure = SOM((5, 6), missing="mask").fit(FRAME), getattr(metrics, name)
    FRAME.to_parquet(path := tmp_path / "rows.parquet")
    for given in (FRAME.iloc[:, ::-1], path, scipy.sparse.csr_array(X), lambda: np.split(X, 3)):
        assert_allclose(measure(som, given), measure(SOM((5, 6)).fit(X), X), rtol=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("name", GENERAL)
def test_rows_with_nothing_observed_do_not_count(name, metric):
    som, measure = SOM((5, 6), metric=metric, missing="mask").fit(GAPPY), getattr(metrics, name)
    padded = np.vstack([GAPPY, np.full((50, 4), np.nan)])
    assert_allclose(measure(som, padded), measure(som, GAPPY))


@pytest.mark.parametrize("name", EUCLIDEAN)
def test_measures_of_squared_distances_refuse_other_metrics(name):
    with pytest.raises(ValueError, match=f"{name} is not defined for metric='cosine'"):
        getattr(metrics, name)(SOM((3, 3), metric="cosine").fit(X), X)


@pytest.mark.parametrize("name", ["distortion", "kmeans_error"])
def test_measures_that_need_complete_rows_say_so(name):
    with pytest.raises(ValueError, match=f"{name} is not defined for the gaps"):
        getattr(metrics, name)(SOM((3, 3), missing="mask").fit(GAPPY), GAPPY)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_diagnose_and_compare_take_frames_with_gaps(metric):
    frame = pd.DataFrame(np.vstack([GAPPY, [np.nan] * 4]), columns=FRAME.columns)
    params = {"metric": metric, "missing": "mask", "feature_weights": {"c": 1e4}}
    assert "Column 'c'" in str(csom.diagnose(SOM((5, 6), **params).fit(frame), frame))
    assert csom.compare(frame, ["chain", "ring"], shape=(1, 9), seeds=2, **params).best


def test_compare_takes_sparse_rows():
    options = {"topologies": ["chain", "ring"], "shape": (1, 9), "seeds": 2}
    assert (
        csom.compare(scipy.sparse.csr_array(X), **options).best == csom.compare(X, **options).best
    )
