import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from csom import SOM
from csom._training import progress

X = np.random.default_rng(0).normal(size=(200, 3))
every_algorithm = pytest.mark.parametrize("algorithm", ["auto", "batch", "online"])

DEGENERATE = {
    "one row": (X[:1], (3, 3)),
    "one row, no shape": (X[:1], None),
    "one feature": (X[:, :1], None),
    "equal rows": (np.full((30, 3), 0.1), None),
    "equal wide rows": (np.full((30, 40), 0.1), None),
    "two wide rows": (np.eye(2, 40), None),
    "all zero": (np.zeros((30, 3)), (3, 3)),
    "one unit": (X, (1, 1)),
    "more units than rows": (X[:5], (9, 9)),
}


@every_algorithm
@pytest.mark.parametrize("init", ["pca", "random", "sample"])
@pytest.mark.parametrize("scale", [None, "standard"])
@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_input_gives_a_finite_map(case, scale, init, algorithm):
    rows, shape = DEGENERATE[case]
    som = SOM(shape, algorithm=algorithm, epochs=1, init=init, scale=scale).fit(rows)
    assert np.isfinite(som.codebook_).all()
    assert np.isfinite([som.score(rows), som.topographic_error(rows), *som.u_matrix()]).all()
    assert_array_equal(som.labels_, som.predict(rows))


@every_algorithm
@pytest.mark.parametrize("scale", [None, "standard", "range", "robust"])
def test_a_constant_column_stays_exact(algorithm, scale):
    rows = np.column_stack([X, np.full(len(X), 0.1)])
    som = SOM((4, 4), algorithm=algorithm, scale=scale).fit(rows)
    assert (som.codebook_[:, -1] == 0.1).all()


@every_algorithm
def test_a_callback_sees_every_step_and_changes_nothing(algorithm):
    steps = []
    som = SOM((4, 4), algorithm=algorithm, epochs=3).fit(X, callback=steps.append)
    assert [step.index for step in steps] == list(range(steps[0].n_steps))
    for name, values in som.history_.items():
        assert_array_equal([getattr(step, name) for step in steps], values)
    assert_array_equal(steps[-1].codebook, som.codebook_)
    assert not np.array_equal(steps[0].codebook, som.codebook_)
    assert_array_equal(som.fit(X).codebook_, steps[-1].codebook)


@every_algorithm
def test_a_callback_stops_training_by_returning_true(algorithm):
    som = SOM((4, 4), algorithm=algorithm, epochs=5).fit(X, callback=lambda step: step.index == 1)
    assert len(som.history_["error"]) == 2
    assert_array_equal(som.labels_, som.predict(X))


def test_other_return_values_do_not_stop_training():
    som = SOM((4, 4), algorithm="batch", epochs=5).fit(X, callback=lambda step: 12)
    assert len(som.history_["error"]) == 5


def test_a_failing_callback_leaves_the_map_as_it_was():
    som = SOM((4, 4)).fit(X)
    codebook = som.codebook_
    with pytest.raises(ZeroDivisionError):
        som.fit(2 * X, callback=lambda step: 1 / 0)
    assert som.codebook_ is codebook


@every_algorithm
def test_n_init_keeps_the_best_start(algorithm):
    last = {}
    params = {"algorithm": algorithm, "init": "random", "epochs": 3}
    som = SOM((5, 5), n_init=4, **params)
    som.fit(X, callback=lambda step: last.update({step.start: step.codebook}))
    maps = [SOM.from_codebook(codebook, (5, 5)) for codebook in last.values()]
    losses = [m.quantization_error(X) * (1 + 2 * m.topographic_error(X)) for m in maps]
    assert len(set(losses)) == 4
    assert_array_equal(som.codebook_, last[np.argmin(losses)])
    assert_array_equal(SOM((5, 5), **params).fit(X).codebook_, last[0])


@pytest.mark.parametrize(
    ("show", "is_long", "is_terminal", "is_shown"),
    [
        (True, False, False, True),
        (False, True, True, False),
        ("auto", True, True, True),
        ("auto", False, True, False),
        ("auto", True, False, False),
    ],
)
def test_the_bar_shows_when_wanted(show, is_long, is_terminal, is_shown, capsys, monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 0 if is_long else 1000)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    SOM((4, 4), progress=show).fit(X)
    printed = capsys.readouterr().err
    assert "100%" in printed if is_shown else not printed
