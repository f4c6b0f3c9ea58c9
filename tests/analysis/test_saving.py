import pickle

import numpy as np
import pytest

import csom
from csom import _storage
from tests.grids import manhattan

X = np.random.default_rng(0).normal(size=(600, 3)) + np.repeat([[0], [9]], 300, axis=0)
MAKERS = {
    "clusters": lambda som: csom.cluster(som.fit(X), X),
    "classifier": lambda som: csom.SOMClassifier(som, target_weight=1).fit(X, X[:, 0] > 4),
    "regressor": lambda som: csom.SOMRegressor(som).fit(X, X[:, 0]),
    "two targets": lambda som: csom.SOMRegressor(som).fit(X, X[:, :2]),
    "detector": lambda som: csom.AnomalyDetector(som, 0.1).fit(X),
    "drift": lambda som: csom.drift(som.fit(X), X, X + 2),
}
pytestmark = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


def answers(thing):
    methods = [m for m in ("predict", "predict_proba", "score_samples") if hasattr(thing, m)]
    return [getattr(thing, method)(X).tolist() for method in methods] or repr(thing)


@pytest.mark.parametrize("topology", ["hexagonal", manhattan])
def test_a_loaded_or_pickled_object_answers_the_same(make, topology, tmp_path):
    made = make(csom.SOM((4, 6), topology, scale="standard"))
    made.save(tmp_path / "file")
    for copy in (csom.load(tmp_path / "file"), pickle.loads(pickle.dumps(made))):
        assert type(copy) is type(made)
        assert answers(copy) == answers(made)


def test_a_map_loaded_without_its_plugin_can_be_analysed(make, tmp_path):
    csom.SOM((4, 6), manhattan).fit(X[::2]).save(tmp_path / "file")
    som = csom.load(tmp_path / "file")
    som.fit = lambda X: som
    if make is not MAKERS["classifier"]:  # which trains
        assert answers(make(som))


def test_state_that_does_not_fit_the_map_is_refused(make, tmp_path):
    make(csom.SOM((4, 6))).save(path := tmp_path / "file")
    with _storage.reading(path) as (kind, document):
        arrays = {key: value for key, value in document["state"].items() if np.ndim(value)}
    for key, value in arrays.items():
        _storage.write(path, kind, document | {"state": document["state"] | {key: value[:-1]}})
        with pytest.raises(csom.io.ModelFileError):
            csom.load(path)
