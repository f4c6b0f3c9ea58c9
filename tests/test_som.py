import copy
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import csom
from csom import SOM
from tests.grids import SHAPE, TOPOLOGIES

X, y = load_iris(return_X_y=True)
ROOT = Path(__file__).parents[1]


@pytest.mark.filterwarnings("ignore:Estimator SOM does not inherit", "ignore:partial_fit needs")
@pytest.mark.parametrize(
    "som",
    [SOM(), SOM((3, 4), "hexagonal", algorithm="batch"), SOM(algorithm="online", scale="robust")],
    ids=repr,
)
def test_scikit_learn_accepts_the_estimator(som):
    unmet = {
        f"check_sample_weight_equivalence_on_{kind}_data": "repeating rows changes the random draws"
        for kind in ("dense", "sparse")
        if som.algorithm != "batch"
    }
    check_estimator(som, on_skip=None, expected_failed_checks=unmet)


def test_it_transforms_inside_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), SOM((6, 6)), KNeighborsClassifier())
    assert pipeline.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.85


def test_grid_search_ranges_over_topologies():
    grid = {"topology": list(TOPOLOGIES.values()), "algorithm": ["auto", "online"]}
    search = GridSearchCV(SOM(SHAPE, epochs=5), grid, cv=2, error_score="raise").fit(X)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    assert search.predict(X).shape == (150,)


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize(
    "duplicate",
    [copy.deepcopy, lambda som: pickle.loads(pickle.dumps(som)), lambda som: clone(som).fit(X)],
    ids=["deepcopy", "pickle", "clone"],
)
def test_a_duplicate_answers_alike(duplicate, topology):
    som = SOM(SHAPE, TOPOLOGIES[topology], scale="standard").fit(X)
    twin = duplicate(som)
    assert_array_equal(twin.match(X, 2), som.match(X, 2))
    assert_array_equal(twin.u_matrix(), som.u_matrix())
    assert not twin.codebook_.flags.writeable


@pytest.mark.parametrize("use", [lambda s: s.predict(X), SOM.u_matrix, lambda s: s.codebook_])
def test_an_unfitted_map_says_so(use):
    with pytest.raises(ValueError, match=r"not fitted.*fit\(X\)"):
        use(SOM())


def test_changing_parameters_does_not_change_the_fitted_map():
    som = SOM((3, 3), scale="range").fit(X)
    assert_array_equal(som.set_params(shape=(9, 9), scale=None).predict(X), som.labels_)


def test_a_misspelt_parameter_changes_nothing():
    som = SOM()
    with pytest.raises(ValueError, match="'epoch'"):
        som.set_params(sigma=1, epoch=3)
    assert som.sigma is None


def test_from_codebook_has_no_training_record_and_no_scale():
    som = SOM.from_codebook(X[:4], (2, 2), n_threads=1)
    assert not hasattr(som, "labels_")
    assert len(som.history_["sigma"]) == 0
    with pytest.raises(ValueError, match="scale is learnt from data"):
        SOM.from_codebook(X[:4], (2, 2), scale="standard")


def test_repr_shows_what_differs_from_the_defaults():
    assert repr(SOM((2, 2), init=X[:4])) == "SOM(shape=(2, 2), init=<array of shape (4, 4)>)"


def test_show_config_names_the_target(simd_target, capsys):
    csom.show_config()
    assert f"SIMD target: {simd_target}" in capsys.readouterr().out


def test_the_demo_runs(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples/demo.py"), run_name="__main__")
    assert capsys.readouterr().out.count("topographic error") == 2
