"""Every analysis, on every kind of input and map."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import csom

TRUTH = np.arange(900) % 3
X = np.repeat(10 * np.eye(3), 2, axis=1)[TRUTH] + np.random.default_rng(0).normal(size=(900, 6))
FRAME = pd.DataFrame(X, columns=list("abcdxy"))
GAPPY = np.where(np.random.default_rng(1).random(X.shape) < 0.02, np.nan, X)


def as_file(folder):
    pytest.importorskip("pyarrow")
    FRAME.to_csv(folder / "rows.csv", index=False)
    return folder / "rows.csv"


CASES = {
    "frame": ({"scale": "standard"}, lambda folder: FRAME),
    "polars": ({}, lambda folder: pytest.importorskip("polars").DataFrame(FRAME.to_dict("list"))),
    "file": ({}, as_file),
    "chunks": ({}, lambda folder: lambda: iter(np.array_split(X, 7))),
    "sparse": ({}, lambda folder: sparse.csr_array(X)),
    "gaps": ({"missing": "mask"}, lambda folder: GAPPY),
    "cosine": ({"metric": "cosine"}, lambda folder: X),
    "manhattan": ({"metric": "manhattan"}, lambda folder: X),
    "weights": ({"feature_weights": [0, 1, 2, 1, 1, 1]}, lambda folder: X),
}


@pytest.mark.parametrize(("params", "source"), CASES.values(), ids=CASES)
def test_every_analysis_takes_it(params, source, tmp_path):
    rows, template = source(tmp_path), csom.SOM((6, 6), **params)
    som = csom.SOM((6, 6), **params).fit(rows)
    for clusters in (csom.cluster(som, rows), csom.cluster(som, rows, 3)):
        assert list(csom.group_summary(som, rows, clusters)["rows"]) == [300] * 3
    weight = 0 if params.get("metric") == "cosine" else 0.5
    assert (
        csom.SOMClassifier(template, target_weight=weight).fit(rows, TRUTH).score(rows, TRUTH) == 1
    )
    assert csom.SOMRegressor(som).fit(rows, TRUTH).score(rows, TRUTH) > 0.99
    detector = csom.AnomalyDetector(template, 0.1).fit(rows)
    alarms = np.flatnonzero(detector.predict(rows) == -1)
    assert 45 < len(alarms) < 110
    assert list(detector.explain(rows, top=1)["row"]) == alarms.tolist()
    assert sum(csom.unit_summary(som, rows, TRUTH)["hits"]) == 900
    assert csom.drift(som, rows, rows).p_value == 1
    assert np.isfinite(csom.diff(csom.align(csom.retrain(som, rows), som), som).distance).all()
    if not sparse.issparse(rows):
        assert np.abs(np.asarray(csom.impute(som, rows)) - X).max() < 5


def test_a_row_with_nothing_observed_gets_a_defined_answer():
    rows, labels = np.vstack([GAPPY, [empty := [np.nan] * 6]]), np.append(TRUTH, 2)
    som = csom.SOM(missing="mask").fit(rows)
    assert csom.cluster(som, rows).predict([empty]) == -1
    assert csom.SOMClassifier(som).fit(rows, labels).predict([empty]) == 2
    assert csom.SOMRegressor(som).fit(rows, labels).predict([empty]) == labels.mean()
    detector = csom.AnomalyDetector(csom.SOM(missing="mask"), 0.1).fit(rows)
    assert detector.predict([empty]) == -1
    assert np.isnan(detector.anomaly_score([empty]))
    assert csom.unit_summary(som, rows, labels).hits.sum() == 900
    assert csom.group_summary(som, rows, labels).rows.sum() == 900
    assert not csom.drift(som, rows, GAPPY)


def test_columns_are_matched_and_reported_by_name():
    som, shuffled = csom.SOM().fit(FRAME), FRAME[list("yxdcba")]
    assert csom.drift(som, FRAME, shuffled.assign(b=FRAME.b + 3)).moved_features == ["b"]
    assert csom.diff(csom.retrain(som, shuffled), som).distance.median() < 2
    assert list(csom.unit_summary(som, shuffled))[-6:] == ["a", "b", "c", "d", "x_", "y_"]
    classifier = csom.SOMClassifier(target_weight=1).fit(FRAME, TRUTH)
    assert classifier.score(shuffled, TRUTH) == 1
    assert classifier.feature_names_in_.tolist() == list(FRAME)
