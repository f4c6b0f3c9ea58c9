import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine

import csom
from tests import manifolds

SQUARE, DIGITS, WINE = manifolds.square(), load_digits().data, load_wine().data


def codes(X, *args, **params):
    return csom.diagnose(csom.SOM(*args, **params).fit(X), X).codes


@pytest.mark.parametrize("X", [SQUARE, DIGITS, manifolds.sphere()], ids=["2d", "digits", "sphere"])
@pytest.mark.parametrize("topology", ["rectangular", "toroidal-hexagonal", "chain"])
def test_default_maps_are_healthy(X, topology):
    assert codes(X, None, topology) == []


def test_a_twist():
    flat = csom.SOM((12, 12)).fit(SQUARE)
    grid = flat.topology_.reshape(flat.codebook_).copy()
    grid[:, 6:] = grid[::-1, 6:]
    butterfly = csom.SOM((12, 12), init=grid, sigma=(1.5, 0.6)).fit(SQUARE)
    assert "twisted" in csom.diagnose(butterfly, SQUARE).codes
    assert "twisted" in csom.diagnose(csom.SOM.from_codebook(grid, (12, 12)), SQUARE).codes
    assert str(csom.diagnose(flat, SQUARE)) == "No problems found."


@pytest.mark.parametrize("algorithm", ["batch", "online"])
def test_sigma_started_too_small(algorithm):
    params = {"algorithm": algorithm, "init": "sample"}
    assert "sigma-too-small" in codes(SQUARE, (15, 15), sigma=(1, 0.6), **params)
    assert "sigma-too-small" not in codes(SQUARE, (15, 15), **params)


def test_fine_tuning_an_ordered_map_with_a_small_sigma_is_no_fault():
    ordered = csom.SOM((15, 15)).fit(SQUARE).codebook_
    assert codes(SQUARE, (15, 15), init=ordered, sigma=0.6) == []


@pytest.mark.parametrize(
    "params",
    [
        {"algorithm": "batch", "epochs": 2},
        {"algorithm": "online", "decay": lambda s, e, p: e + (s - e) * np.exp(-2000 * p)},
    ],
)
def test_sigma_shrunk_too_fast(params):
    assert "sigma-too-fast" in codes(SQUARE, (15, 15), init="random", **params)
    patient = codes(SQUARE, (15, 15), init="random", algorithm=params["algorithm"])
    assert "sigma-too-fast" not in patient


def test_sigma_held_wide():
    assert codes(SQUARE, (15, 15), sigma=5) == ["sigma-too-wide"]


def test_one_unscaled_feature():
    diagnosis = csom.diagnose(csom.SOM().fit(WINE), WINE)
    assert diagnosis.codes == ["dominant-feature"]
    assert "Column 12" in diagnosis[0].problem
    assert "scale='standard'" in str(diagnosis)
    assert codes(WINE, scale="standard") == []


def test_too_many_units():
    assert "too-many-units" in codes(SQUARE[:100], (25, 25))
    assert codes(SQUARE[:100]) == []


def test_a_few_query_rows_do_not_make_a_map_too_large():
    assert "too-many-units" not in csom.diagnose(csom.SOM().fit(SQUARE), SQUARE[:20]).codes


def test_too_few_units():
    assert codes(DIGITS, (2, 3)) == ["too-few-units"]
    assert codes(SQUARE, (7, 7)) == []


@pytest.mark.parametrize("X", [np.ones((1, 1)), np.ones((60, 3)), SQUARE[:3]])
@pytest.mark.parametrize("shape", [(1, 1), (4, 4)])
def test_degenerate_maps_get_a_diagnosis(X, shape):
    assert set(codes(X, shape)) <= {"too-many-units"}


def test_a_loaded_map_is_sized_against_its_training_rows(rng, tmp_path):
    csom.SOM().fit(X := rng.random((10_000, 2))).save(tmp_path / "map.csom")
    assert "too-many-units" not in csom.diagnose(csom.load(tmp_path / "map.csom"), X[:300]).codes
