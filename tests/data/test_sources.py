"""Every kind of source reaches the same batch loop."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from csom import SOM
from csom._data import frames, sampling, table
from csom._data.columns import survey
from csom._data.files import open_table
from csom._data.sources import as_table

pl = pytest.importorskip("polars")  # which has no free-threaded wheel

NAMES = list("abcde")
_rng = np.random.default_rng(0)
X = _rng.normal(size=(9000, 5)) * [5, 3, 1, 1, 1] + [0, 0, 2, 0, 100]
GAPPY = np.where(_rng.random(X.shape) < 0.1, np.nan, X)
GAPPY[7] = np.nan
WEIGHTS = _rng.integers(0, 4, len(X))


def frame(rows):
    return pd.DataFrame(rows, columns=NAMES)


def written(rows, path):
    if path.suffix == ".csv":
        frame(rows).to_csv(path, index=False, na_rep="NA")
    else:
        frame(rows).to_parquet(path, row_group_size=1000)
    return path


def folder(rows, path):
    for index, part in enumerate(np.array_split(rows, 12)):
        written(part, path / f"part.{index}.parquet")
    return path


def memmap(rows, path):
    np.save(path / "rows.npy", rows)
    return np.load(path / "rows.npy", mmap_mode="r")


def chunked_arrow(rows):
    return pa.concat_tables(pa.Table.from_pandas(frame(part)) for part in np.split(rows, [99]))


def in_one_buffer(rows):
    buffer = np.empty((1000, 5))
    for part in np.split(rows, 9):
        buffer[:] = part
        yield buffer


SOURCES = {
    "pandas": lambda rows, path: frame(rows),
    "nullable pandas": lambda rows, path: frame(rows).astype("Float64"),
    "polars": lambda rows, path: pl.from_pandas(frame(rows)),
    "arrow": lambda rows, path: chunked_arrow(rows),
    "csr": lambda rows, path: scipy.sparse.csr_array(rows),
    "coo": lambda rows, path: scipy.sparse.coo_matrix(rows),
    "memmap": memmap,
    "chunks": lambda rows, path: lambda: np.split(rows, [0, 1, 700, 700, 5000]),
    "frame chunks": lambda rows, path: lambda: map(frame, np.array_split(rows, 7)),
    "sparse chunks": lambda rows, path: lambda: map(scipy.sparse.csr_array, np.split(rows, 3)),
    "one buffer": lambda rows, path: lambda: in_one_buffer(rows),
    "parquet": lambda rows, path: written(rows, path / "rows.parquet"),
    "parquet folder": lambda rows, path: str(folder(rows, path)),
    "csv": lambda rows, path: open_table(written(rows, path / "rows.csv")),
}


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(table, "CONVERTED_VALUES", 7000)
    monkeypatch.setattr(sampling, "HELD_VALUES", 25_000)
    monkeypatch.setattr(table, "HELD_VALUES", 25_000)
    monkeypatch.setattr(frames, "SMALL_VALUES", 0)


@pytest.mark.usefixtures("little_memory")
@pytest.mark.parametrize("missing", ["error", "mask"])
@pytest.mark.parametrize("source", SOURCES)
def test_an_epoch_and_the_queries_agree_with_the_array(source, missing, tmp_path):
    rows = GAPPY if missing == "mask" else X
    given = SOURCES[source](rows, tmp_path)
    som, twin = (
        SOM(algorithm="batch", epochs=1, scale="standard", missing=missing).fit(data)
        for data in (given, rows)
    )
    assert som.topology_.shape == twin.topology_.shape
    assert_allclose(som.codebook_, twin.codebook_, rtol=1e-10, atol=1e-10)
    for query in (
        "predict",
        "match",
        "transform",
        "quantize",
        "hits",
        "score",
        "topographic_error",
    ):
        assert_allclose(getattr(som, query)(given), getattr(som, query)(rows), rtol=1e-12)


@pytest.mark.usefixtures("little_memory")
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize(
    "params", [{"algorithm": "batch"}, {"algorithm": "online", "shuffle": False}]
)
@pytest.mark.parametrize("source", ["polars", "csr", "chunks", "sparse chunks", "parquet"])
def test_gaps_weights_and_metrics_combine_on_any_source(source, params, metric, tmp_path):
    params = params | {"metric": metric, "missing": "mask", "feature_weights": [1, 2, 0, 1, 0.01]}
    som, twin = (
        SOM((3, 4), epochs=2, init=X[:12], **params).fit(data, sample_weight=WEIGHTS)
        for data in (SOURCES[source](GAPPY, tmp_path), GAPPY)
    )
    assert_allclose(som.codebook_, twin.codebook_, rtol=1e-10, atol=1e-10)


@pytest.mark.usefixtures("little_memory")
@pytest.mark.parametrize("source", SOURCES)
def test_a_gap_is_located_in_any_source(source, tmp_path):
    rows = X.copy()
    rows[8200, 3] = np.nan
    given = SOURCES[source](rows, tmp_path)
    place = {"csv": "line 8202", "parquet": "row 8201", "parquet folder": "row 8201"}
    message = f"NaN at {place.get(source, 'row 8200')}, column (3|'d').*missing='mask'"
    with pytest.raises(ValueError, match=message):
        SOM((2, 2)).fit(given, sample_weight=np.arange(len(X)))
    with pytest.raises(ValueError, match=message):
        SOM.from_codebook(X[:4], (2, 2)).predict(given)


class Counted:
    def __init__(self, rows):
        self.rows, self.reads = rows, 0

    def __call__(self):
        self.reads += 1
        return np.array_split(self.rows, 11)


@pytest.mark.parametrize("algorithm", ["auto", "batch", "online"])
def test_a_small_stream_is_read_once_and_gives_the_arrays_map(algorithm):
    chunks = Counted(X)
    som = SOM((4, 5), algorithm=algorithm).fit(chunks)
    assert chunks.reads == 1
    assert_array_equal(som.codebook_, SOM((4, 5), algorithm=algorithm).fit(X).codebook_)
    assert_array_equal(som.predict(chunks), som.predict(X))
    assert chunks.reads == 2


@pytest.mark.usefixtures("little_memory")
def test_a_large_sorted_stream_is_read_once_more_than_its_epochs():
    chunks = Counted(X[X[:, 0].argsort()])
    som = SOM(epochs=1, scale="robust").fit(chunks)
    assert chunks.reads == 2
    assert som.quantization_error(X) < 1.05 * -SOM(epochs=1, scale="robust").fit(X).score(X)
    assert not hasattr(som, "labels_")
    assert_array_equal(som.fit_predict(chunks), som.predict(chunks.rows))


@pytest.mark.usefixtures("little_memory")
def test_streams_that_cannot_be_trained_on_are_explained():
    once = iter(np.split(X, 3))
    for given, message in [
        (lambda: once, "9,000 rows on one pass and 0 on the next"),
        (list, "0 rows"),
        (lambda: X, "iterator of chunks"),
        (lambda: [X, X[:, :2]], "chunk 1 of X has 2 features"),
        ((rows for rows in [X]), "function that returns a fresh iterator.*partial_fit"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            SOM((2, 2)).fit(given)
    with pytest.raises(ValueError, match="'online' cannot shuffle"):
        SOM((2, 2), algorithm="online").fit(Counted(X))
    for count in (8999, 9001):
        with pytest.raises(ValueError, match=f"9,000 rows, but sample_weight has {count:,}"):
            SOM((2, 2)).fit(Counted(X), sample_weight=np.ones(count))


def test_sparse_chunks_are_held_as_they_are():
    matrix = scipy.sparse.random(300, 500, density=0.02, format="csr", random_state=0)
    pool = survey(as_table(lambda: iter([matrix[:100], matrix[100:]])), 1)[1]
    assert pool.is_sparse
    assert_array_equal(pool.take(np.arange(300)), matrix.toarray())


def test_masked_chunks_have_gaps():
    som = SOM((3, 3), missing="mask").fit(GAPPY)
    masked = np.ma.masked_invalid(GAPPY)
    assert_array_equal(som.predict(lambda: iter([masked])), som.labels_)


def test_a_bad_row_of_weight_zero_is_named_before_training():
    steps = []
    with pytest.raises(ValueError, match="NaN at row 0"):
        SOM((3, 3)).fit([[np.nan], [1], [2]], sample_weight=[0, 1, 1], callback=steps.append)
    assert not steps


def test_weights_that_would_overflow_are_refused():
    with pytest.raises(ValueError, match="overflows"):
        SOM((3, 3)).fit(X, sample_weight=np.full(len(X), 1e306))


def test_sparse_cosine_training_sees_the_direction_of_tiny_rows():
    matrix = scipy.sparse.random(300, 200, density=0.03, format="csr", random_state=0) * 1e-170
    som = SOM((3, 3), metric="cosine", algorithm="batch", epochs=2)
    assert_allclose(som.fit(matrix).codebook_, som.fit(matrix.toarray()).codebook_, atol=1e-12)
