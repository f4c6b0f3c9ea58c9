import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import csom
from csom.analysis import _passes


@pytest.fixture
def rows(rng, monkeypatch):
    """A map, its rows, and their matches as a frame; passes take many batches."""
    monkeypatch.setattr(_passes, "CONVERTED_VALUES", 100)
    X = rng.random((120, 2))
    som = csom.SOM((8, 9), "hexagonal", scale="range").fit(X)
    units, distances = som.match(X)
    table = pd.DataFrame({"unit": units[:, 0], "error": distances[:, 0], "x0": X[:, 0]})
    return som, X, table.assign(label=rng.choice(np.array(["a", "b", None]), 120))


def test_a_wide_pandas_summary_equals_the_polars_one(rng):
    pytest.importorskip("polars")
    rows = rng.random((60, 130))
    som, labels = csom.SOM((2, 3)).fit(rows), rng.choice(["a", "b"], 60)
    wide = csom.unit_summary(som, rows, labels, library="pandas")
    expected = csom.unit_summary(som, rows, labels, library="polars").to_dict(as_series=False)
    assert list(wide) == list(expected)
    np.testing.assert_equal(wide.to_dict("list"), expected)


def test_unit_summary_equals_a_group_by(rows):
    som, X, table = rows
    summary, groups = csom.unit_summary(som, X, table.label), table.groupby("unit")
    expected = groups[["error", "x0"]].mean().reindex(range(72))
    np.testing.assert_allclose(summary[["error", "x0"]], expected)
    assert (summary.hits == som.hits(X)).all()
    votes = pd.crosstab(table.unit, table.label)
    assert summary.label.dropna().to_dict() == votes.idxmax(axis=1).to_dict()
    np.testing.assert_allclose(summary.purity.dropna(), votes.max(axis=1) / votes.sum(axis=1))


def test_group_summary_equals_a_group_by(rows):
    som, X, table = rows
    summary, groups = csom.group_summary(som, X, table.label), table.groupby("label")
    assert summary.group.tolist() == ["a", "b"]
    np.testing.assert_allclose(summary[["error", "x0"]], groups[["error", "x0"]].mean())
    assert summary.rows.tolist() == groups.size().tolist()
    assert summary.top_unit.tolist() == pd.crosstab(table.label, table.unit).idxmax(axis=1).tolist()
    assert summary.units.tolist() == groups.unit.nunique().tolist()


def test_sparse_rows_have_the_means_of_dense_ones(rng, rows):
    X, labels = rng.choice([0, 0, 1, 2.5, np.nan], (120, 4)), rows[2].label
    som = csom.SOM((3, 3), missing="mask").fit(X)
    found, expected = (csom.group_summary(som, form, labels) for form in (sparse.csr_array(X), X))
    pd.testing.assert_frame_equal(found, expected)


def test_clusters_serve_as_groups_of_their_own_map_only(rows):
    som, X, _ = rows
    clusters = csom.cluster(som, X, 3)
    expected = csom.group_summary(som, X, clusters.predict(X))
    pd.testing.assert_frame_equal(csom.group_summary(som, X, clusters), expected)
    with pytest.raises(ValueError, match="another map"):
        csom.group_summary(csom.SOM().fit(X), X, clusters)


@pytest.mark.parametrize("n_labels", [119, 121])
def test_labels_must_match_the_rows(rows, n_labels):
    with pytest.raises(ValueError, match=f"120 rows, but groups has {n_labels}"):
        csom.group_summary(*rows[:2], np.zeros(n_labels))


@pytest.mark.parametrize("summarize", [csom.unit_summary, csom.group_summary])
def test_many_labels_need_no_table_of_labels_by_units(rng, summarize):
    som, X = csom.SOM.from_codebook(rng.random((2500, 2)), (50, 50)), rng.random((5000, 2))
    summarize(som, X[:5], np.arange(5))  # for its imports
    tracemalloc.start()
    try:
        summarize(som, X, np.arange(5000))
        assert tracemalloc.get_traced_memory()[1] < 2500 * 5000
    finally:
        tracemalloc.stop()
