import numpy as np
import pytest

import csom
from csom import AnomalyDetector
from tests.grids import SHAPE, TOPOLOGIES


def process(rng, n_rows):
    """A tight mode and a loose one."""
    is_loose = rng.random((n_rows, 1)) < 0.5
    return rng.normal(size=(n_rows, 5)) * np.where(is_loose, 3, 0.3) + 30 * is_loose


@pytest.mark.parametrize("is_fitted", [False, True])
@pytest.mark.parametrize("rate", [0.1, 0.01])
def test_fresh_rows_alarm_at_the_rate_asked_for(rng, rate, is_fitted):
    som = csom.SOM((25, 25)).fit(process(rng, 1000)) if is_fitted else csom.SOM()
    alarms = AnomalyDetector(som, rate).fit(process(rng, 12_000)).predict(process(rng, 50_000))
    assert rate / 1.5 < np.mean(alarms == -1) < rate * 1.5
    assert hasattr(som, "codebook_") == is_fitted


def test_sorted_rows_do_not_mislead_the_hold_out(rng):
    X = process(rng, 12_000)
    alarms = AnomalyDetector().fit(X[X[:, 0].argsort()]).predict(process(rng, 50_000))
    assert 0.01 / 1.5 < np.mean(alarms == -1) < 0.015


@pytest.mark.parametrize("topology", TOPOLOGIES.values(), ids=TOPOLOGIES)
def test_the_same_deviation_alarms_only_where_rows_are_tight(rng, topology):
    detector = AnomalyDetector(csom.SOM(SHAPE, topology)).fit(process(rng, 4000))
    assert detector.predict([[0, 0, 0, 4, -4], [30, 30, 30, 34, 26]]).tolist() == [-1, 1]


def test_explanations_name_the_features_in_the_scaled_space(rng):
    spreads = np.array([1000, 1, 0.001])
    detector = AnomalyDetector(csom.SOM(scale="standard")).fit(rng.normal(size=(4000, 3)) * spreads)
    X = np.array([[0, 0, 0], [0, 8, 20], [0, 0, 0]]) * spreads
    table = detector.explain(X, top=2)
    assert table[["row", "feature", "value"]].values.tolist() == [[1, "x2", 0.02], [1, "x1", 8]]
    assert (table.expected == detector.som_.quantize(X)[1, [2, 1]]).all()
    assert (table.score == detector.anomaly_score(X)[1]).all()
    assert detector.explain(X, top=9).share.sum() == pytest.approx(1)
    assert detector.explain(X[:1]).shape == (0, 7)


def test_any_change_to_constant_data_is_an_alarm():
    detector = AnomalyDetector((2, 2)).fit(np.ones((2000, 2)))
    assert detector.predict([[1, 1], [1, 1.001]]).tolist() == [1, -1]


def test_training_rows_and_too_few_rows_get_a_warning(rng):
    som = csom.SOM().fit(X := process(rng, 2000))
    with pytest.warns(UserWarning, match="trained on"):
        AnomalyDetector(som).fit(X[::-1])
    with pytest.warns(UserWarning, match="Only 200 rows"):
        AnomalyDetector(som).fit(X[:200])


def test_a_bad_value_is_reported_at_its_own_row(rng):
    X = process(rng, 100)
    X[77, 2] = np.inf
    with pytest.raises(ValueError, match="row 77, column 2"):
        AnomalyDetector().fit(X)


@pytest.mark.parametrize("rate", [0, 1, 5, np.nan, "1%"])
def test_the_rate_must_be_a_share(rate):
    with pytest.raises(ValueError, match="false_alarm_rate"):
        AnomalyDetector(false_alarm_rate=rate).fit([[0], [1]])
