import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, metrics
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.utils.estimator_checks import check_estimator

import csom
from csom import SOMClassifier, SOMRegressor
from tests.grids import SHAPE, TOPOLOGIES


def chain(*prototypes):
    return csom.SOM.from_codebook(np.reshape(prototypes, (-1, 1)), (1, len(prototypes)), "chain")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "model",
    [SOMClassifier(), SOMRegressor(), csom.AnomalyDetector(false_alarm_rate=0.2)],
    ids=repr,
)
def test_scikit_learns_checks_pass(model):
    check_estimator(model)


def test_held_out_digits_are_97_percent_right():
    X, y = datasets.load_digits(return_X_y=True)
    splits = (train_test_split(X, y, stratify=y, random_state=seed) for seed in range(5))
    scores = [SOMClassifier((20, 20)).fit(a, ya).score(b, yb) for a, b, ya, yb in splits]
    assert np.mean(scores) >= 0.97


@pytest.mark.parametrize("target_weight", [0, 0.5])
@pytest.mark.parametrize("topology", TOPOLOGIES.values(), ids=TOPOLOGIES)
def test_any_topology_classifies(topology, target_weight):
    X, y = datasets.load_iris(return_X_y=True)
    model = SOMClassifier(csom.SOM(SHAPE, topology), target_weight=target_weight)
    assert model.fit(X, y).score(X, y) > 0.88


def test_probabilities_are_a_units_class_shares():
    X, y = np.repeat([[0.0], [10]], 100, axis=0), ["a"] * 75 + ["b"] * 125
    probabilities = SOMClassifier(chain(0, 10)).fit(X, y).predict_proba([[1], [9]])
    np.testing.assert_allclose(probabilities, [[0.75, 0.25], [0, 1]], atol=1e-3)
    assert probabilities.min() > 0


def test_empty_units_take_after_the_nearest_labelled_one():
    som, X = chain(0, 1, 2, 3, 20, 21, 22), [[0], [22]]
    assert "".join(SOMClassifier(som).fit(X, ["a", "b"]).unit_labels_) == "aaaabbb"
    assert SOMRegressor(som).fit(X, [5, 7]).unit_values_.tolist() == [5] * 4 + [7] * 3


def test_one_label_for_each_class_spreads_along_the_data():
    X, truth = datasets.make_moons(1000, noise=0.05, random_state=0)
    y, tips = np.full(1000, -1), [X[:, 0].argmin(), X[:, 0].argmax()]
    y[tips] = truth[tips]
    assert SOMClassifier(unlabeled=-1).fit(X, y).score(X, truth) > 0.99


@pytest.mark.parametrize(
    "y",
    [
        ["a", None, "b"],
        ["a", np.nan, "b"],
        [1, None, -1],
        [2.0, np.nan, 1.0],
        [True, None, False],
        [1, None, "b"],
        np.array([b"\xff", b"\xff", b"b"]),
        np.array(["2020-01-01", "NaT", "2021-01-01"], "datetime64[D]"),
        pd.Series(["a", None, "b"], dtype="string"),
        pd.Series(["a", None, "b"], dtype="category"),
        pd.Series([1, None, 2], dtype="Int64"),
        pd.Series([(1, 2), None, (3, 4)]),
        np.ma.array([1, 9, 2], mask=[0, 1, 0]),
    ],
    ids=lambda y: repr(list(y)),
)
def test_labels_of_any_type_come_back_as_given_even_from_a_file(y, tmp_path):
    model = SOMClassifier(chain(0, 10)).fit([[0], [1], [10]], y)
    model.save(tmp_path / "model")
    for copy in (model, csom.load(tmp_path / "model")):
        assert list(copy.predict([[0], [10]])) == [y[0], y[2]]
        assert (len(copy.classes_), copy.classes_.dtype) == (2, model.classes_.dtype)
        assert copy.score([[0], [1], [10]], y) == 1


def test_the_target_shapes_a_scaled_map_amid_irrelevant_features(rng):
    X = rng.normal(size=(4000, 10)) * np.logspace(-3, 3, 10)
    seen, new, y, truth = train_test_split(X, X[:, 0], random_state=0)
    y[::3] = np.nan
    models = (SOMRegressor(csom.SOM((6, 6), scale="standard"), target_weight=w) for w in (0, 1))
    plain, shaped = (model.fit(seen, y).score(new, truth) for model in models)
    assert shaped > plain + 0.15


def test_each_target_may_have_its_own_gaps(rng):
    X = rng.random((2000, 2))
    y = np.where(rng.random(X.shape) < (0.1, 0.95), np.nan, X)
    model, weights = SOMRegressor().fit(X, y), rng.random(2000)
    expected = metrics.r2_score(X, model.predict(X), sample_weight=weights)
    assert model.score(X, X, weights) == pytest.approx(expected)
    assert expected > 0.95


def test_grid_search_reaches_the_maps_parameters_and_leaves_the_template_alone():
    X, y = datasets.load_wine(return_X_y=True)
    search = GridSearchCV(SOMClassifier(), {"som__scale": [None, "standard"]}, cv=3).fit(X, y)
    assert search.best_params_ == {"som__scale": "standard"}
    SOMClassifier(template := csom.SOM()).set_params(som__scale="range").fit(X, y)
    SOMClassifier(template).fit(X, y)
    assert template.scale is None
    assert not hasattr(template, "codebook_")


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (SOMClassifier(), [0, 1], "3 rows, but y has 2"),
        (SOMClassifier(chain(0, 1)), [0, 1, 1, 0], "3 rows, but y has 4"),
        (SOMClassifier(), "species", "Pass the column"),
        (SOMClassifier(), [None] * 3, "no labels"),
        (SOMClassifier(), [0.5, 1, 2], "SOMRegressor"),
        (SOMClassifier("hexagonal"), [0, 1, 1], "som must be"),
        (SOMClassifier(chain(0, 1), target_weight=1), [0, 1, 1], "already fitted"),
        (SOMRegressor(target_weight=-1), [0, 1, 1], "target_weight must"),
        (SOMRegressor(), ["a", "b", "c"], "SOMClassifier"),
        (SOMRegressor(), [0, np.inf, 1], "row 1"),
        (SOMRegressor(), [np.nan] * 3, "no known value"),
    ],
)
def test_bad_input_is_named_and_fits_nothing(model, y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit([[0], [1], [2]], y)
    with pytest.raises(ValueError, match="not fitted"):
        model.predict([[0]])


@pytest.mark.parametrize("model", [csom.SOMClassifier, csom.SOMRegressor])
@pytest.mark.parametrize("weights", [[1, 2], [1, -1, 1], [1, np.nan, 1]])
def test_score_refuses_bad_weights(model, weights):
    with pytest.raises(ValueError, match="sample_weight"):
        model().fit(np.eye(3), [0, 1, 1]).score(np.eye(3), [0, 1, 1], weights)
