import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from csom._training.neighborhoods import NEIGHBORHOODS, resolve


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("gaussian", [1, 0.88250, 0.60653, 0.13534]),
        ("bubble", [1, 1, 1, 0]),
        ("cut-gaussian", [1, 0.88250, 0.60653, 0]),
        ("epanechnikov", [1, 0.75, 0, 0]),
        ("triangle", [1, 0.5, 0, 0]),
    ],
)
def test_known_weights(simd_target, name, expected):
    assert_allclose(resolve(name)([0, 1, 2, 4], 2), expected, atol=1e-5)
    assert resolve(name).is_gaussian == (name == "gaussian")


def test_gaussian_is_accurate_down_to_where_it_is_dropped(simd_target):
    distances = np.linspace(0, 9, 1001).reshape(7, -1)
    exact = np.exp(-(distances**2) / 2)
    assert_allclose(resolve("gaussian")(distances, 1), exact * (exact > 1e-8), rtol=1e-14)


def test_bubble_forgives_rounding_in_a_distance():
    assert_array_equal(resolve("bubble")([1 + 1e-12, 1.001], 1), [1, 0])


@pytest.mark.parametrize("name", NEIGHBORHOODS)
@pytest.mark.parametrize("sigma", [0, 1e-300])
def test_only_the_winner_has_weight_at_a_vanishing_sigma(simd_target, name, sigma):
    assert_array_equal(resolve(name)([0, 1, np.inf], sigma), [1, 0, 0])


def in_place(distances, sigma):
    distances /= sigma
    return distances


@pytest.mark.parametrize(
    "function",
    [
        lambda d, sigma: np.exp(-d / sigma),
        lambda d, sigma: d < float(sigma),
        lambda d, sigma: (d + sigma) / (d + sigma).sum(),
        in_place,
    ],
)
def test_own_function_gives_the_same_weights_for_many_sigmas_as_for_one(function):
    distances, sigmas = np.arange(4.0), np.array([3, 2, 1, 0.5])
    expected = [function(distances.copy(), sigma) for sigma in sigmas]
    assert_allclose(resolve(function).for_sigmas(distances, sigmas), expected)
    assert_array_equal(distances, np.arange(4))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda d, sigma: 1.0, "one weight for each distance"),
        (lambda d, sigma: np.where(d > 1, np.nan, 1), r"nan for distance 2\.0 and sigma 3"),
    ],
)
def test_unusable_answer_of_own_function_is_refused(function, message):
    with pytest.raises(ValueError, match=message):
        resolve(function)([0, 1, 2], 3)


def test_unknown_name_lists_the_choices():
    with pytest.raises(ValueError, match=r"'gauss'.*'gaussian'"):
        resolve("gauss")
