"""Gaps, weights, metrics and sparse rows, alone and together."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from csom import SOM
from csom._training import sampled
from tests import oracle
from tests.grids import SHAPE, TOPOLOGIES
from tests.outside import outside_file

_rng = np.random.default_rng(0)
X = _rng.normal(size=(240, 5)) * [5, 3, 1, 1, 1] + 1
GAPPY = np.where(_rng.random(X.shape) < 0.15, np.nan, X)
GAPPY[3] = np.nan
WEIGHTS = _rng.integers(0, 4, len(X))
every_metric = pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
every_algorithm = pytest.mark.parametrize("algorithm", ["auto", "batch", "online"])


@every_metric
@pytest.mark.parametrize("name", TOPOLOGIES)
def test_a_batch_epoch_follows_its_definition(name, metric):
    topology = TOPOLOGIES[name]
    feature_weights = np.array([1, 4, 0, 2, 1])
    factors = feature_weights if metric == "manhattan" else np.sqrt(feature_weights)
    # With one value that counts, all units of its sign tie by angle, up to rounding.
    given = np.where(np.isfinite(GAPPY[:, factors > 0]).sum(1, keepdims=True) > 1, GAPPY, np.nan)
    start = SOM(SHAPE, topology, init="sample", epochs=1).fit(X).codebook_
    som = SOM(SHAPE, topology, algorithm="batch", epochs=1, sigma=2, init=start, metric=metric)
    som.set_params(missing="mask", feature_weights=feature_weights).fit(given, None, WEIGHTS)

    distances = oracle.distances(given, start, factors, metric)
    placed = ~np.isnan(distances[:, 0])
    rows, distances, weights = given[placed], distances[placed], WEIGHTS[placed]
    observed = ~np.isnan(rows)
    if metric == "cosine":
        rows = oracle.directions(rows, factors) * np.sqrt(observed.mean(axis=1, keepdims=True))
    reach = oracle.NEIGHBORHOODS["gaussian"](oracle.grid_distances(som.topology_), 2)
    pull = reach[:, distances.argmin(axis=1)] * weights
    assert_allclose(som.codebook_, pull @ np.nan_to_num(rows) / (pull @ observed), atol=1e-5)
    assert_allclose(som.history_["error"], np.average(distances.min(axis=1), weights=weights))


@pytest.mark.parametrize("rows", [X, GAPPY], ids=["complete", "gaps"])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("scale", [None, "standard", "range", "robust"])
def test_integer_weights_equal_repeated_rows(scale, form, rows):
    params = {"algorithm": "batch", "epochs": 5, "scale": scale, "missing": "mask"}
    weighted = SOM((4, 5), **params).fit(form(rows), sample_weight=WEIGHTS)
    repeated = SOM((4, 5), **params).fit(rows.repeat(WEIGHTS, axis=0))
    assert_allclose(weighted.codebook_, repeated.codebook_, atol=1e-10)
    assert_allclose(
        weighted.score(rows, sample_weight=WEIGHTS), repeated.score(rows.repeat(WEIGHTS, axis=0))
    )


@every_algorithm
def test_a_row_without_weight_is_left_out_of_everything_but_labels(algorithm):
    spoilt = np.where(WEIGHTS[:, None] > 0, X, 1e6)
    som = SOM(algorithm=algorithm, scale="range").fit(spoilt, sample_weight=WEIGHTS)
    twin = SOM(algorithm=algorithm, scale="range").fit(X[WEIGHTS > 0], None, WEIGHTS[WEIGHTS > 0])
    assert_array_equal(som.codebook_, twin.codebook_)
    assert_array_equal(som.labels_, som.predict(spoilt))


@every_algorithm
def test_heavy_rows_draw_more_units(algorithm, rng):
    rows = rng.random((3000, 1))
    som = SOM((1, 30), algorithm=algorithm).fit(rows, None, np.where(rows[:, 0] < 0.5, 20, 1))
    assert (som.codebook_ < 0.5).mean() > 0.62


@every_algorithm
@pytest.mark.parametrize("init", ["pca", "random", "sample"])
def test_a_column_that_is_ten_wherever_observed_gives_prototypes_of_ten(algorithm, init):
    rows = GAPPY.copy()
    rows[:, 2] = rows[:, 2] * 0 + 10
    som = SOM((4, 5), algorithm=algorithm, init=init, missing="mask", scale="standard").fit(rows)
    assert_array_equal(som.codebook_[:, 2], 10)


@pytest.mark.parametrize(("metric", "nothing"), [("euclidean", np.nan), ("cosine", 0)])
def test_a_row_with_nothing_observed_has_no_unit(metric, nothing):
    rows = np.vstack([np.full(5, nothing), X])
    som = SOM((4, 5), metric=metric, missing="mask").fit(rows)
    assert som.labels_[0] == som.predict(rows[:1])[0] == -1
    for found in (som.match(rows)[1], som.transform(rows), som.quantize(rows), som.distances(rows)):
        assert np.isnan(found[0]).all()
        assert np.isfinite(found[1:]).all()
    for query in (som.score, som.topographic_error, som.hits):
        assert_allclose(query(rows), query(X))
    assert np.isnan(som.score(rows[:1]))


def test_a_map_trained_on_complete_rows_takes_gaps_later():
    som = SOM((4, 5), missing="mask").fit(X)
    assert_array_equal(som.codebook_, SOM((4, 5)).fit(X).codebook_)
    assert_allclose(som.distances(GAPPY), oracle.distances(GAPPY, som.codebook_))
    assert_array_equal(som.predict(np.ma.masked_invalid(GAPPY)), som.predict(GAPPY))
    with pytest.raises(ValueError, match="infinity at row 1, column 0"):
        som.predict([[np.nan] * 5, [np.inf] * 5])


def test_cosine_goes_by_angle_in_every_query():
    som = SOM.from_codebook([[10, 0], [1, 1], [-1, 0], [1, 0.1]], (1, 4), metric="cosine")
    assert som.predict([[1, 0]]) == 0
    assert_array_equal(som.quantize([[1, 0]]), [[10, 0]])
    assert (som.quantization_error([[1, 0]]), som.topographic_error([[1, 0]])) == (0, 1)
    assert_allclose(som.u_matrix()[0], 1 - np.sqrt(0.5))


@every_algorithm
@pytest.mark.parametrize("init", ["pca", "random", "sample", np.zeros((3, 2))])
def test_cosine_never_ends_with_a_zero_prototype(algorithm, init):
    rows = np.array([[1, 0], [-1, 0], [0, 0.0]])
    som = SOM((1, 3), algorithm=algorithm, init=init, sigma=1e9, metric="cosine").fit(rows)
    assert som.codebook_.any(axis=1).all()


@every_algorithm
def test_cosine_ignores_the_length_of_rows(algorithm):
    lengths = 2.0 ** _rng.integers(-20, 20, (len(X), 1))
    som, twin = (SOM((4, 5), algorithm=algorithm, metric="cosine").fit(r) for r in (X, X * lengths))
    assert_allclose(som.codebook_, twin.codebook_, atol=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_wide_rows_with_gaps_and_weights_order_well_in_a_subspace(metric, monkeypatch, rng):
    rows = rng.normal(size=(1500, 3)) @ rng.normal(size=(3, 200))
    rows[rng.random(rows.shape) < 0.05] = np.nan
    som, weights = SOM((6, 6), metric=metric, missing="mask"), rng.random(1500)
    direct = som.fit(rows, sample_weight=weights).quantization_error(rows)
    monkeypatch.setattr(sampled, "SPARE_WORK", 0)
    assert som.fit(rows, sample_weight=weights).quantization_error(rows) < 1.1 * direct


@pytest.mark.parametrize(
    ("algorithm", "metric"), [("auto", "euclidean"), ("online", "cosine"), ("batch", "manhattan")]
)
def test_sparse_rows_are_never_dense_at_once(algorithm, metric, rng):
    places = rng.integers(6000, size=(2, 40_000))
    rows = scipy.sparse.coo_array((rng.random(40_000), tuple(places)), shape=(6000, 6000))
    tracemalloc.start()
    try:
        SOM((2, 2), algorithm=algorithm, epochs=1, metric=metric).fit(rows)
        assert tracemalloc.get_traced_memory()[1] < 8 * 6000**2 / 3
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("params", "rows", "weights", "message"),
    [
        ({"metric": "cosine", "scale": "standard"}, X, None, "scale='standard'.*metric='cosine'"),
        ({"metric": "cosine"}, X * 0, None, "Every row of X is zero"),
        ({"metric": "l2"}, X, None, "metric='l2' is not known"),
        ({"missing": "drop"}, X, None, "missing='drop' is not known"),
        ({"missing": "mask"}, X * [1, np.nan, 1, 1, 1], None, "no values in column 1"),
        ({"feature_weights": [1, 2]}, X, None, "has 2 values, but X has 5"),
        ({"feature_weights": {"age": 2}}, X, None, "names 'age', no column"),
        ({"feature_weights": [0] * 5}, X, None, "zero throughout"),
        ({}, X, WEIGHTS[1:], "240 rows, but sample_weight has 239"),
        ({}, X[:2], [1, -1], r"sample_weight\[1\] is -1"),
        ({}, X[:2], [np.nan, 1], r"sample_weight\[0\] is nan"),
    ],
)
def test_what_cannot_work_is_refused_by_name(params, rows, weights, message):
    with pytest.raises(ValueError, match=message):
        SOM(**params).fit(rows, sample_weight=weights)


def purity(units, classes):
    placed = units >= 0
    return pd.crosstab(units[placed], classes[placed].to_numpy()).max(axis=1).sum() / placed.sum()


def test_penguins_with_unmeasured_birds_separate_by_species():
    path = outside_file("penguins.csv")
    birds = pd.read_csv(path)
    with pytest.raises(ValueError, match="'species'"):
        SOM().fit(birds)
    with pytest.raises(ValueError, match="row 3, column 'bill_length_mm'"):
        SOM().fit(birds.iloc[:, :4])
    som = SOM((5, 5), scale="standard", missing="mask").fit(birds.iloc[:, :4])
    assert (som.labels_ == -1).sum() == 2
    assert_array_equal(som.predict(path), som.labels_)
    assert purity(som.labels_, birds["species"]) > 0.93


@every_metric
def test_yeast_genes_with_many_gaps_group_by_phase(metric):
    genes = pd.read_csv(outside_file("kohonen_yeast.csv"))
    som = SOM((6, 6), "hexagonal", metric=metric, missing="mask").fit(genes.drop(columns="class"))
    assert_array_equal(som.predict(genes), som.labels_)
    assert purity(som.labels_, genes["class"]) > 0.65
