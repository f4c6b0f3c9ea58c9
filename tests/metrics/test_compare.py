import os
import runpy
from pathlib import Path

import numpy as np
import pytest

import csom
from tests import manifolds


@pytest.mark.parametrize(
    ("data", "better", "worse", "shape"),
    [
        (manifolds.circle, "ring", "chain", (1, 30)),
        (manifolds.arc, "chain", "ring", (1, 30)),
        (manifolds.sphere, "spherical", "rectangular", None),
        (manifolds.square, "rectangular", "spherical", None),
        (manifolds.flat_torus, "toroidal", "rectangular", None),
        (manifolds.square, "rectangular", "toroidal", None),
    ],
)
def test_the_topology_of_the_data_comes_first(data, better, worse, shape):
    assert csom.compare(data(), [worse, better], shape).ranking == [better, worse]


def test_a_sphere_beats_both_sheets_on_the_golf_ball():
    path = Path(os.environ.get("CSOM_TEST_DATA", "absent"), "fcps_golfball.csv")
    if not path.exists():
        pytest.skip("CSOM_TEST_DATA does not hold fcps_golfball.csv")
    X = np.loadtxt(path, delimiter=",", skiprows=1, usecols=(0, 1, 2))
    assert csom.compare(X, ["rectangular", "hexagonal", "spherical"]).best == "spherical"


@pytest.mark.parametrize("sigma", [None, (4, 1.5)])
def test_unit_count_and_neighbourhood_size_are_matched(sigma):
    names = ["rectangular", "toroidal-hexagonal", "ring", "spherical"]
    result = csom.compare(manifolds.square(), names, (10, 9), seeds=1, sigma=sigma)
    sizes = []
    for params in result.params.values():
        grid = params["topology"]
        assert grid.n_units == 90
        steps = grid.distance(*np.indices((90, 90))) / grid.step
        sizes.append([np.exp(-(steps**2) / (2 * s**2)).sum() for s in params["sigma"] if s])
    np.testing.assert_allclose(sizes, [sizes[0]] * 4, rtol=2e-3)


def test_bubbles_are_matched_as_nearly_as_whole_units_allow():
    names = ["rectangular", "hexagonal", "chain"]
    result = csom.compare(manifolds.square(), names, (9, 9), 1, neighborhood="bubble", sigma=1)
    assert [result.params[name]["sigma"][1] for name in names] == pytest.approx([1, 1, 2], 1e-4)


def test_scores_come_from_rows_that_training_did_not_see(rng):
    X = rng.normal(size=(40, 20))
    result = csom.compare(X, ["rectangular"], (12, 12), sigma=(6, 0.1))
    assert csom.SOM(**result.best_params).fit(X).quantization_error(X) < 0.5
    assert result.scores["rectangular"]["quantization"].min() > 3


def test_the_result_prints_and_converts():
    topologies = {"flat": "hexagonal", "loop": csom.Graph.from_edges(csom.Ring(36).edges)}
    result = csom.compare(manifolds.circle(), topologies, seeds=[3, 4, 5])
    header, first = str(result).splitlines()[:2]
    assert header.split()[:3] == ["topology", "wins", "kaski_lagus"]
    assert first.split()[:2] == ["loop", "3"]
    pytest.importorskip("pandas")
    frame, errors = result.to_frame(), result.scores["flat"]["kaski_lagus"]
    assert frame.index.tolist() == ["loop", "flat"]
    assert frame.loc["flat", "kaski_lagus"] == errors.mean()
    assert frame.loc["flat", "kaski_lagus_std"] == errors.std(ddof=1)


def test_a_lead_that_extra_edges_could_explain_is_flagged():
    grid = csom.Rectangular(8, 8)
    steps = grid.distance(*np.indices((64, 64)))
    diagonal = csom.Rectangular(8, 8)
    diagonal.edges = np.argwhere(np.triu(steps < 1.5, 1))
    result = csom.compare(manifolds.sphere()[:, :2], {"four": grid, "eight": diagonal})
    assert result.best == "eight"
    assert "more edges" in result.notes[-1]


def test_a_tie_is_flagged_and_a_clear_lead_is_not():
    assert "standard errors" in csom.compare(manifolds.arc(), ["chain", "chain"], (1, 9)).notes[0]
    assert not csom.compare(manifolds.square(), ["rectangular", "toroidal"]).notes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"topologies": "ring"}, "list or a dict"),
        ({"topologies": []}, "empty"),
        ({"topologies": [csom.Ring(9), csom.Ring(10)]}, "same number"),
        ({"seeds": 0}, "seeds"),
        ({"seeds": [1, 1]}, "different seeds"),
        ({"test_size": 1}, "between 0 and 1"),
        ({"test_size": 0.0001}, "holds out 0"),
        ({"random_state": 1}, "Use seeds"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        csom.compare(manifolds.arc(), **arguments)


def test_a_nan_is_named_by_its_row_in_the_whole_table():
    X = manifolds.square()
    X[1500, 1] = np.nan
    with pytest.raises(ValueError, match="row 1500, column 1"):
        csom.compare(X)


def test_the_example_finds_the_torus(capsys):
    example = Path(__file__).parents[2] / "examples" / "swap_topologies.py"
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out.splitlines()[1].startswith("toroidal")
