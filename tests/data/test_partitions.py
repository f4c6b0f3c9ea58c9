"""Dask input on the in-process scheduler; test_cluster.py has real workers."""

import numpy as np
import pytest
import scipy.sparse

import csom
from csom._data import sampling
from csom._search import Search
from tests import oracle

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
pd = pytest.importorskip("pandas")

CUTS = (0, 700, 1, 0, 299, *[100] * 10, 0)  # empty partitions, and two levels of merging
NAMES = ["a", "b", "c"]


@pytest.fixture(autouse=True)
def too_large_to_hold(monkeypatch):
    monkeypatch.setattr(sampling, "HELD_VALUES", 1)
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def X(rng):
    return rng.normal(size=(sum(CUTS), 3)) * (5, 2, 1) + 3


def as_array(X):
    return da.from_array(X, chunks=(CUTS, 2))


def as_frame(X):
    frame, ends = pd.DataFrame(X, columns=NAMES), np.cumsum(CUTS)
    parts = [frame[end - size : end] for size, end in zip(CUTS, ends, strict=True)]
    return dd.from_delayed([dask.delayed(part) for part in parts], meta=frame[:0])


def of_unknown_length(X):
    return as_frame(X).to_dask_array()


def batch(X, **params):
    init = np.nan_to_num(X[:12], nan=1.0)
    return csom.SOM((3, 4), algorithm="batch", epochs=2, init=init, **params)


each_kind = pytest.mark.parametrize("lazy", [as_array, as_frame, of_unknown_length])


@each_kind
def test_epochs_agree_with_the_array(X, lazy):
    som, expected = batch(X, scale="standard").fit(lazy(X)), batch(X, scale="standard").fit(X)
    np.testing.assert_allclose(som.codebook_, expected.codebook_, rtol=1e-11)
    np.testing.assert_allclose(som.history_["error"], expected.history_["error"])
    assert not hasattr(som, "labels_")


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("lazy", [as_array, as_frame])
def test_gaps_weights_and_metrics_combine(X, rng, lazy, metric):
    # One gap at most: under cosine, a row with one value ties with all units, and rounding decides.
    X[np.arange(3) == rng.integers(6, size=(len(X), 1))] = np.nan
    X[20] = np.nan
    weights = rng.integers(3, size=len(X))
    weights[1000:1100] = 0  # a whole partition
    settings = {"metric": metric, "missing": "mask", "feature_weights": (1, 2, 3)}
    som = batch(X, **settings).fit(lazy(X), sample_weight=weights)
    expected = batch(X, **settings).fit(X, sample_weight=weights)
    np.testing.assert_allclose(som.codebook_, expected.codebook_, rtol=1e-10)
    assert som.score(lazy(X), None, weights) == pytest.approx(som.score(X, None, weights))
    np.testing.assert_array_equal(som.quantize(lazy(X)).compute(), som.quantize(X))


@pytest.mark.parametrize(
    "settings", [{}, {"scale": "robust"}, {"algorithm": "online", "shuffle": False, "epochs": 1}]
)
def test_sample_and_automatic_shape_are_those_of_a_stream(X, rng, settings):
    weights = rng.integers(4, size=len(X))
    som = csom.SOM(**settings).fit(as_frame(X), sample_weight=weights)
    expected = csom.SOM(**settings).fit(lambda: iter([X]), sample_weight=weights)
    np.testing.assert_allclose(som.codebook_, expected.codebook_, rtol=1e-9)


def test_sparse_blocks(X):
    X[X < 3] = 0
    lazy = da.from_array(X, chunks=(500, 3)).map_blocks(scipy.sparse.csr_matrix)
    np.testing.assert_allclose(batch(X).fit(lazy).codebook_, batch(X).fit(X).codebook_)


@each_kind
def test_queries(X, lazy):
    som, rows = batch(X).fit(X), lazy(X)
    units = oracle.nearest(X, som.codebook_)
    np.testing.assert_array_equal(som.predict(rows).compute(), units)
    np.testing.assert_array_equal(som.quantize(rows).compute(), som.codebook_[units])
    np.testing.assert_array_equal(som.transform(rows).compute(), som.transform(X))
    np.testing.assert_array_equal(som.hits(rows), som.hits(X))
    np.testing.assert_array_equal(som.match(rows, 2)[0], som.match(X, 2)[0])
    assert som.topographic_error(rows) == pytest.approx(som.topographic_error(X))


def test_answers_are_lazy_and_keep_the_map_they_were_asked_of(X):
    reads = []
    rows = as_array(X.astype(np.float32))
    som = batch(X).fit(rows)
    rows = rows.map_blocks(lambda block: reads.append(1) or block, meta=rows._meta)
    units, prototypes, expected = som.predict(rows), som.quantize(rows), som.quantize(X)
    assert not reads
    assert (units.chunks, units.dtype) == ((CUTS,), np.intp)
    assert (prototypes.shape, prototypes.dtype) == (X.shape, np.float32)
    som.fit(X + 100)
    np.testing.assert_array_equal(prototypes[650:1200].compute(), expected[650:1200])


def test_frames_match_by_name_and_answers_keep_the_index(X, tmp_path):
    frame = pd.DataFrame(X, np.arange(len(X)) * 2, NAMES).assign(note="text")
    dd.from_pandas(frame[["note", "c", "a", "b"]], npartitions=7).to_parquet(tmp_path)
    rows = dd.read_parquet(tmp_path)
    som = batch(X).fit(rows[NAMES])
    assert som.feature_names_in_.tolist() == NAMES
    assigned = rows.assign(unit=som.predict(rows)).compute()
    np.testing.assert_array_equal(assigned.unit, som.predict(frame))
    assert som.quantize(rows).compute().columns.tolist() == NAMES
    assert som.transform(rows).som_y.compute().index.equals(frame.index)


def test_each_task_searches_on_one_thread(X, monkeypatch):
    som, counts, nearest = batch(X, n_threads=4), set(), Search.nearest

    def recorded(self, rows, n_threads=0):
        counts.add(n_threads)
        return nearest(self, rows, n_threads)

    monkeypatch.setattr(Search, "nearest", recorded)
    som.fit(as_array(X)).predict(as_frame(X)).compute()
    assert counts == {1}


@pytest.mark.parametrize("lazy", [as_array, as_frame])
def test_a_bad_value_is_named_by_partition(X, lazy):
    som = batch(X).fit(X)
    X[705, 1] = np.nan
    for use in (batch(X).fit, som.hits, lambda rows: som.predict(rows).compute()):
        with pytest.raises(ValueError, match="partition 4 of X contains NaN at row 4, column"):
            use(lazy(X))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X: as_array(X)[:, 0], "must be 2-D"),
        (lambda X: as_array(X)[:0], "0 row"),
        (lambda X: as_array(X * 1j), "Complex"),
        (lambda X: as_array(X).map_blocks(lambda block: block[1:]), "rows, where .* were expected"),
        (lambda X: as_frame(X).a, "to_frame"),
        (lambda X: as_frame(X).query("a > 1000"), "0 row"),
        (lambda X: as_frame(X).assign(c="text"), "Column 'c'"),
        (lambda X: dask.delayed(X), "Pass a Dask array or frame"),
    ],
)
def test_unusable_collections_are_refused(X, spoil, message):
    som = batch(X).fit(X)
    for use in (som.fit, som.quantization_error):
        with pytest.raises((TypeError, ValueError), match=message):
            use(spoil(X))


def test_a_checkpoint_resumes_and_refuses_other_rows(X, tmp_path):
    som, path = batch(X), tmp_path / "checkpoint"
    som.fit(as_frame(X), checkpoint=path, callback=lambda step: True)
    resumed = som.fit(as_frame(X), checkpoint=path).codebook_
    assert resumed.tobytes() == som.fit(as_frame(X)).codebook_.tobytes()
    X[-1, 0] += 1
    with pytest.raises(ValueError, match="checkpoint"):
        som.fit(as_frame(X), checkpoint=path)


@each_kind
def test_partial_fit_and_the_measures_read_partitions(X, lazy):
    som, expected = csom.SOM((3, 4)).partial_fit(lazy(X)), csom.SOM((3, 4)).partial_fit(X)
    assert som.n_samples_seen_ == len(X)
    assert som.score(X) == pytest.approx(expected.score(X), rel=0.1)
    np.testing.assert_allclose(som.distances(lazy(X)), som.distances(X))
    assert csom.metrics.distortion(som, lazy(X)) == pytest.approx(csom.metrics.distortion(som, X))


@pytest.mark.parametrize("lazy", [as_array, as_frame])
def test_analyses_answer_at_once(X, lazy):
    som, y = batch(X).fit(X), X[:, 0] > 3
    fitted = [
        csom.cluster(som, lazy(X)),
        csom.SOMClassifier(batch(X)).fit(lazy(X), y),
        csom.AnomalyDetector(batch(X)).fit(lazy(X)),
    ]
    for model in fitted:
        answers = model.predict(lazy(X))
        assert isinstance(answers, np.ndarray)
        np.testing.assert_array_equal(answers, model.predict(X))


def test_match_computes_what_partitions_share_once():
    rows, reads = np.random.default_rng(0).random((200, 3)), []

    def read(block):
        reads.append(len(block))
        return block

    source = da.from_array(rows, (20, 3)).map_blocks(read, meta=rows[:0])
    som = csom.SOM((3, 3)).fit(rows)
    units, _ = som.match(source - source.mean(axis=0), 2)
    np.testing.assert_array_equal(units, som.match(rows - rows.mean(axis=0), 2)[0])
    assert len(reads) == 10
