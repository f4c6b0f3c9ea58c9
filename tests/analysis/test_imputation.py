import numpy as np
import pandas as pd
import pytest
from sklearn.impute import KNNImputer

import csom
from csom._core.fill import fill_gaps
from tests.grids import SHAPE, TOPOLOGIES
from tests.outside import outside_file


def with_gaps(rng, X, share=0.1):
    return np.where(rng.random(X.shape) < share, np.nan, X)


def test_yeast_is_filled_better_than_by_means_or_neighbours(rng):
    X = pd.read_csv(outside_file("kohonen_yeast.csv")).drop(columns="class").to_numpy()
    gappy = with_gaps(rng, X)
    som = csom.SOM(missing="mask").fit(gappy)
    fills = csom.impute(som, gappy), KNNImputer().fit_transform(gappy), np.nanmean(gappy, axis=0)
    ours, knn, means = (np.linalg.norm((f - X)[np.isnan(gappy) & ~np.isnan(X)]) for f in fills)
    assert ours < min(0.75 * means, knn)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("topology", TOPOLOGIES.values(), ids=TOPOLOGIES)
def test_gaps_are_filled_and_nothing_else_changes(rng, topology, dtype):
    X = (rng.normal(size=(400, 2)) @ rng.normal(size=(2, 11)) * np.logspace(-3, 3, 11)).astype(
        dtype
    )
    som, gappy = csom.SOM(SHAPE, topology, scale="standard").fit(X), with_gaps(rng, X)
    gappy.flags.writeable, gaps = False, np.isnan(gappy)
    adjusted, plain = (csom.impute(som, gappy, adjust=adjust) for adjust in (True, False))
    assert adjusted.dtype == dtype
    assert (adjusted[~gaps] == X[~gaps]).all()
    errors = [np.abs((filled - X) / X.std(axis=0))[gaps].mean() for filled in (adjusted, plain)]
    assert errors[0] < errors[1] / 2
    assert (csom.impute(som, gappy[7:20]) == adjusted[7:20]).all()


def test_unadjusted_fills_are_the_prototype_or_for_an_empty_row_the_mean():
    som = csom.SOM.from_codebook([[0, 1], [10, 5]], (1, 2))
    filled = csom.impute(som, [[9, np.nan], [np.nan, 0], [np.nan, np.nan]], adjust=False)
    assert filled.tolist() == [[9, 5], [0, 0], [5, 3]]


def test_a_feature_that_is_never_negative_stays_so():
    som = csom.SOM.from_codebook([[0, 0, -1], [1, 1, 0]], (1, 2))
    _, floored, free = csom.impute(som, [[-5, np.nan, np.nan]])[0]
    assert floored == 0
    assert free < -2


def test_cosine_fills_match_the_rows_length():
    som = csom.SOM.from_codebook([[1, 2, 3], [3, 1, 0]], (1, 2), metric="cosine")
    np.testing.assert_allclose(csom.impute(som, [[100, 200, np.nan]]), [[100, 200, 300]])


def test_a_frame_keeps_its_index_order_and_untouched_columns(rng):
    table = pd.DataFrame({"a": np.arange(50), "b": np.arange(50) * 2.0}, index=np.arange(50)[::-1])
    som = csom.SOM().fit(table)
    gappy = table.assign(b=table.b.astype("Int64").mask(table.a == 20), note="text")
    filled = csom.impute(som, gappy[["note", "b", "a"]])
    assert list(filled) == ["note", "b", "a"]
    pd.testing.assert_frame_equal(filled[["a", "note"]], gappy[["a", "note"]])
    np.testing.assert_allclose(filled.b, table.b, atol=1)


def test_infinity_is_no_gap():
    with pytest.raises(ValueError, match="infinity at row 1, column 0"):
        csom.impute(csom.SOM().fit(np.eye(2)), [[np.nan, 0], [np.inf, np.nan]])


@pytest.mark.parametrize("n_threads", [1, 3])
def test_the_kernel_equals_gauss_seidel_in_numpy(rng, n_threads):
    rows, codebook = with_gaps(rng, rng.normal(size=(3000, 19)), 0.3), rng.normal(size=(5, 19))
    units, gains, floors = rng.integers(5, size=3000), rng.random(3000), np.full(19, -0.5)
    slopes, gaps = rng.normal(size=(19, 19)) * (1 - np.eye(19)) / 10, np.isnan(rows)
    start = gains[:, None] * codebook[units]
    residuals = np.where(gaps, 0, rows - start)
    for j in [*range(19)] * 3:
        residuals[gaps[:, j], j] = residuals[gaps[:, j]] @ slopes[j]
    fill_gaps(rows, units, gains, codebook, slopes, floors, out := np.empty_like(rows), n_threads)
    np.testing.assert_allclose(out, np.where(gaps, np.maximum(start + residuals, floors), rows))
