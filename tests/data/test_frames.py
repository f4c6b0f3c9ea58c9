from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_array_equal

import csom
from csom import SOM
from csom._data import frames, table
from csom._data.sources import as_table

pl = pytest.importorskip("polars")  # which has no free-threaded wheel

X = np.random.default_rng(0).random((200, 3))
COLUMNS = dict(zip("abc", X.T, strict=True))
pytestmark = pytest.mark.usefixtures("size")


@pytest.fixture(params=["small", "large"])
def size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(frames, "SMALL_VALUES", 0)
        monkeypatch.setattr(frames, "SHORT_ROWS", 0)
        monkeypatch.setattr(table, "HELD_VALUES", 0)


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def make(request):
    return request.param


def test_columns_are_matched_by_name_also_after_loading(make, tmp_path):
    som = SOM((3, 4)).fit(make(COLUMNS))
    assert_array_equal(som.codebook_, SOM((3, 4)).fit(X).codebook_)
    som.save(tmp_path / "map.csom")
    loaded = csom.load(tmp_path / "map.csom")
    assert loaded.feature_names_in_.tolist() == ["a", "b", "c"]
    shuffled = make({"note": ["text"] * 200} | dict(reversed(COLUMNS.items())))
    assert_array_equal(loaded.predict(shuffled), som.labels_)
    assert_array_equal(loaded.predict(X), som.labels_)


def test_an_absent_or_text_column_is_named(make):
    som = SOM((2, 2)).fit(make(COLUMNS))
    with pytest.raises(ValueError, match=r"no column 'b'.*It has a, c"):
        som.predict(make({"a": [1.0], "c": [2.0]}))
    for method in (som.predict, som.fit):
        with pytest.raises(ValueError, match="Column 'b' of X holds String"):
            method(make({"a": [1.0], "b": ["7"], "c": [2.0]}))
    with pytest.raises(ValueError, match="0 row"):
        som.predict(make({name: values[:0] for name, values in COLUMNS.items()}))


def test_every_kind_of_number_is_read_and_nulls_are_gaps(make):
    columns = {
        "int": [2**60 + 1, None],
        "bool": [True, None],
        "decimal": [None, Decimal("1.5")],
        "null": [None, None],
        "byte": np.array([1, 2], np.uint8),
        "single": np.array([3, 4], np.float32),
    }
    expected = [[np.nan, np.nan, 1.5, np.nan, 2, 4], [2.0**60, 1, np.nan, np.nan, 1, 3]]
    assert_array_equal(as_table(make(columns)).take(np.array([1, 0])), expected)


@pytest.mark.parametrize("n_features", [1, 4, 7, 70])
@pytest.mark.parametrize("order", "CF")
def test_columns_of_mixed_types_and_strides_become_rows(n_features, order, rng):
    rows = np.asarray(rng.integers(99, size=(3000, n_features)), float, order)
    frame = pd.DataFrame(rows, copy=False)[::-1]
    frame[n_features // 2] = frame[n_features // 2].astype(np.float32)
    table, chosen = as_table(frame), rng.integers(3000, size=500)
    assert_array_equal(np.vstack([chunk for _, chunk in table.chunks(701)]), rows[::-1])
    assert_array_equal(table.take(chosen), rows[::-1][chosen])


def test_float32_columns_give_a_float32_codebook(make):
    frame = make({name: values.astype(np.float32) for name, values in COLUMNS.items()})
    assert SOM((2, 2), feature_weights={"a": 2}).fit(frame).codebook_.dtype == np.float32


def test_a_frame_without_names_goes_by_position():
    assert not hasattr(SOM((2, 2)).fit(pd.DataFrame(X)), "feature_names_in_")
    som = SOM((2, 2)).fit(pd.DataFrame(COLUMNS))
    assert_array_equal(som.predict(pd.DataFrame(X)), som.labels_)


def test_prototypes_in_a_frame_are_matched_by_name():
    frame = pd.DataFrame(COLUMNS)
    start = frame.iloc[:4, ::-1]
    assert_array_equal(SOM.from_codebook(start, (2, 2)).predict(frame[:4]), range(4))
    assert_array_equal(
        SOM((2, 2), init=start).fit(frame).codebook_, SOM((2, 2), init=X[:4]).fit(X).codebook_
    )


def test_lazy_frames_and_repeated_names_are_refused():
    with pytest.raises(TypeError, match="lazy frame"):
        SOM().fit(pl.LazyFrame(COLUMNS))
    with pytest.raises(ValueError, match="'a'"):
        SOM().fit(pd.DataFrame(X, columns=list("aab")))


def test_transform_can_return_a_frame():
    frame = pd.DataFrame(COLUMNS, index=range(500, 700))
    som = sklearn.clone(SOM((3, 3)).set_output(transform="pandas"))
    for found in (som.fit_transform(frame), som.transform(frame)):
        assert found.columns.tolist() == som.get_feature_names_out().tolist() == ["som_x", "som_y"]
        assert found.index.equals(frame.index)
        assert_array_equal(found, som.topology_.positions[som.labels_])
    assert isinstance(som.set_output(transform="polars").transform(X), pl.DataFrame)
    with sklearn.config_context(transform_output="pandas"):
        assert isinstance(SOM((2, 2)).fit_transform(X), pd.DataFrame)
