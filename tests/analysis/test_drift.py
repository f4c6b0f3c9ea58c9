import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_digits

import csom
from csom.analysis import _two_samples
from tests.grids import SHAPE, TOPOLOGIES


@pytest.mark.parametrize(
    "params", [{}, {"shape": (25, 25)}, {"sigma": (None, 0.1)}], ids=["auto", "large", "tight"]
)
def test_two_halves_are_quiet_even_if_the_map_was_trained_on_one(rng, params):
    halves = (np.array_split(rng.permutation(load_digits().data), 2) for _ in range(10))
    assert sum(csom.drift(csom.SOM(**params).fit(a), a, b).drifted for a, b in halves) <= 1


def test_p_values_are_honest_for_a_small_skewed_sample(rng):
    som = csom.SOM((5, 5)).fit(rng.lognormal(size=(500, 4)))
    pairs = (np.split(rng.lognormal(size=(1040, 4)), [1000]) for _ in range(200))
    assert np.mean([csom.drift(som, *p, alpha=0.1, held_out=True).drifted for p in pairs]) <= 0.1


@pytest.mark.parametrize("topology", TOPOLOGIES.values(), ids=TOPOLOGIES)
def test_half_a_sigma_in_one_feature_fires_and_is_named(rng, topology):
    old, new = rng.normal(size=(2, 1000, 12)) * np.logspace(-2, 2, 12) + 1e6
    new[:, 3] -= 0.5 * old[:, 3].std()
    report = csom.drift(csom.SOM(SHAPE, topology).fit(old), old, new)
    assert report
    assert report.moved_features == ["x3"]
    assert report.feature_table()["shift"][3] == pytest.approx(-0.5, abs=0.15)
    assert "x3 -0." in repr(report)


def test_a_broken_correlation_shows_in_the_error_alone(rng):
    old = rng.normal(size=(3000, 1)) + 0.1 * rng.normal(size=(3000, 4))
    report = csom.drift(csom.SOM().fit(old), old, rng.permuted(old, axis=0))
    assert report.error_p_value < 1e-9
    assert report.error_change > 1
    assert not report.moved_features


def test_a_stuck_reading_names_its_unit(rng):
    old, new = rng.normal(size=(2, 3000, 3))
    new[:150] = 0
    som = csom.SOM().fit(old)
    report = csom.drift(som, old, new)
    assert report.moved_units.tolist() == som.predict(new[:1]).tolist()
    assert (report.unit_table().new == som.hits(new)).all()
    assert report.errors == pytest.approx([som.quantization_error(X) for X in (old, new)])


@pytest.mark.parametrize("share", [1.0, 0.3])
def test_a_feature_that_goes_missing_is_named(rng, share):
    old, new = samples = rng.normal(size=(2, 1000, 20))
    samples[rng.random(samples.shape) < 0.1] = np.nan
    som = csom.SOM(missing="mask").fit(old)
    assert not csom.drift(som, old, new)
    new[rng.random(1000) < share, 2] = np.nan
    report = csom.drift(som, old, new)
    assert report.moved_features == ["x2"]
    np.testing.assert_allclose(report.gaps, np.isnan(samples).mean(axis=1))
    assert f"-> {report.gaps[1, 2]:.1%})" in repr(report)


def test_held_out_rows_reveal_a_smaller_change_of_error(rng):
    training, old, new = rng.normal(size=(3, 2000, 20))
    som = csom.SOM().fit(training)
    assert csom.drift(som, old, 1.05 * new, held_out=True).error_p_value < 0.01
    assert csom.drift(som, old, 1.05 * new).error_p_value > 0.01


def test_a_loaded_map_allows_for_its_training_rows_not_for_the_reference(rng, tmp_path):
    training, (old, new) = rng.normal(size=(20_000, 10)), rng.normal(size=(2, 400, 10))
    som = csom.SOM((10, 10)).fit(training)
    som.save(tmp_path / "map.csom")
    maps = som, csom.load(tmp_path / "map.csom")
    before, after = (csom.drift(either, old, 1.2 * new).error_p_value for either in maps)
    assert before == after < 0.01


def test_the_change_of_hits_by_chance_is_about_right(rng):
    old, new = np.split(rng.random((9000, 2)), [6000])
    report = csom.drift(csom.SOM().fit(old), old, new)
    assert report.hits_change == pytest.approx(report.hits_change_by_chance, rel=0.15)


def test_constant_columns_and_single_rows(rng):
    old = np.column_stack([rng.random(300), np.full(300, 0.1)])
    som = csom.SOM().fit(old)
    assert not csom.drift(som, old, old[:77])
    assert not csom.drift(som, old[:1], old[1:2])
    assert csom.drift(som, old, old + np.array([0, 1e-6])).moved_features == ["x1"]


def test_an_error_says_which_sample_is_bad():
    som = csom.SOM().fit(X := np.eye(3))
    with pytest.raises(ValueError, match="'new'"):
        csom.drift(som, X, X[:, :2])


def test_the_tests_agree_with_scipy(rng):
    old, new = rng.poisson(40, (2, 8))
    expected = stats.chi2_contingency([old, new]).pvalue
    assert _two_samples.histogram_p_value(old, new) == pytest.approx(expected)
    samples, moments = rng.normal(size=(2, 50, 3)), [_two_samples.Moments() for _ in "ab"]
    samples[:, :30, 1] = np.nan
    for sample, total in zip(samples, moments, strict=True):
        for part in np.array_split(sample, 3):
            total.add(part, 1)
    expected = stats.ttest_ind(*samples, nan_policy="omit").pvalue
    np.testing.assert_allclose(_two_samples.mean_p_values(*moments), expected)
    p_values = _two_samples.count_p_values(np.array([9, 0, 11]), np.array([2, 0, 18]), 20, 20)
    np.testing.assert_allclose(p_values[:2], [stats.binomtest(2, 11).pvalue, 1])


def test_a_report_saved_without_gaps_opens(rng):
    report = csom.drift(csom.SOM().fit(X := rng.random((300, 2))), X, X + np.array([0, 1]))
    state = {key: value for key, value in vars(report).items() if key != "gaps"}
    assert repr(type(report)._from_state(report.som, state)) == repr(report)
