import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from csom._training.schedules import DECAYS, Schedule, resolve_decay


@pytest.mark.parametrize(("decay", "middle"), [("exponential", 4), ("linear", 5), ("inverse", 3.2)])
def test_value_half_way(decay, middle):
    assert Schedule(8, 2, decay)(0.5) == pytest.approx(middle)


@pytest.mark.parametrize("decay", DECAYS)
def test_ends_are_exact_and_values_fall_between_them(decay):
    values = Schedule(7.3, 0.6, decay)(np.linspace(0, 1, 50))
    assert (values[0], values[-1]) == (7.3, 0.6)
    assert (np.diff(values) < 0).all()


@pytest.mark.parametrize("decay", DECAYS)
@pytest.mark.parametrize("value", [0, 0.3])
def test_equal_ends_give_a_constant(decay, value):
    assert (Schedule(value, value, decay)(np.linspace(0, 1, 9)) == value).all()


def test_only_a_linear_decay_reaches_zero():
    assert Schedule(1, 0, "linear")(1.0) == 0
    with pytest.raises(ValueError, match="decay='linear'"):
        Schedule(1, 0)


@pytest.mark.parametrize(
    ("decay", "expected"),
    [
        (lambda start, end, p: start + (end - start) * p**2, [5, 4, 1]),
        (lambda start, end, p: start if p < 0.5 else end, [5, 1, 1]),
        (lambda start, end, p: start * math.pow(4, -p), [5, 2.5, 1.25]),
        (lambda start, end, p: end, [1, 1, 1]),
    ],
)
def test_own_decay_may_take_arrays_or_only_numbers(decay, expected):
    assert_allclose(Schedule(5, 1, decay)(np.array([0, 0.5, 1])), expected)
    assert Schedule(5, 1, decay)(0.5) == expected[1]


@pytest.mark.parametrize("answer", [math.nan, -1, None, "fast", (1, 2)])
def test_unusable_answer_of_own_decay_is_refused(answer):
    with pytest.raises(ValueError, match="decay function returned"):
        Schedule(5, 1, lambda *_: answer)(np.array([0, 0.5, 1]))


def test_unknown_decay_lists_the_choices():
    with pytest.raises(ValueError, match=r"'linaer'.*'linear'"):
        resolve_decay("linaer")
