import copy
import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits

import csom
from csom import SOM, _storage
from csom._training import partial
from tests import oracle
from tests.grids import SHAPE, TOPOLOGIES

X = np.random.default_rng(0).random((2000, 4))
KINDS = {
    "plain": ({}, X),
    "float32": ({}, X.astype(np.float32)),
    "online": ({"algorithm": "online", "scale": "range", "epochs": 10}, X),
    "gaps": ({"missing": "mask", "scale": "standard"}, np.where(X < 0.1, np.nan, X)),
    "sparse cosine": ({"metric": "cosine"}, sparse.csr_array(np.where(X < 0.4, 0, X))),
    "manhattan": ({"metric": "manhattan", "scale": "robust"}, X + 1e6),
    "frame": ({"feature_weights": {"a": 0, "b": 2}}, pd.DataFrame(X, columns=list("abcd"))),
}


def streamed(som, rows, n_chunks=10, **options):
    ends = np.linspace(0, rows.shape[0], n_chunks + 1).astype(int)
    for first, end in itertools.pairwise(ends):
        som.partial_fit(rows[first:end], **options)
    return som


@pytest.mark.parametrize("topology", ["rectangular", "hexagonal", "toroidal"])
def test_digits_sorted_by_class_come_within_five_percent_of_fit(topology):
    digits, classes = load_digits(return_X_y=True)
    digits = digits[np.argsort(classes, kind="stable")]
    whole, som = SOM((10, 10), topology).fit(digits), streamed(SOM((10, 10), topology), digits)
    assert som.quantization_error(digits) < 1.05 * whole.quantization_error(digits)
    assert som.topographic_error(digits) < whole.topographic_error(digits) + 0.05


def test_a_sorted_stream_far_longer_than_the_reservoir_is_mapped_evenly(rng):
    rows = rng.random((60_000, 2))
    rows = rows[np.argsort(rows[:, 0])]
    som = streamed(SOM((6, 6)), rows, 50)
    assert len(som._fit.stream.ordering.reservoir.sample()[1]) == partial.FEWEST_KEPT_ROWS
    assert som.quantization_error(rows) < 1.05 * SOM((6, 6)).fit(rows).quantization_error(rows)


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_every_topology_streams(topology):
    som = streamed(SOM(SHAPE, TOPOLOGIES[topology]), X, freeze_after=1000)
    assert som.score(X) > 1.1 * SOM(SHAPE, TOPOLOGIES[topology]).fit(X).score(X)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("freeze_after", [600, None])
def test_every_kind_of_data_streams_about_as_well_as_it_fits(kind, freeze_after):
    params, rows = KINDS[kind]
    whole = SOM((5, 5), **params).fit(rows)
    som = streamed(SOM((5, 5), **params), rows, freeze_after=freeze_after)
    assert som.quantization_error(rows) < 1.1 * whole.quantization_error(rows)
    assert som.codebook_.dtype == whole.codebook_.dtype


@pytest.mark.parametrize("kind", KINDS)
def test_saving_between_all_chunks_changes_no_byte(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(partial, "FEWEST_KEPT_ROWS", 100)
    monkeypatch.setattr(partial, "KEPT_ROWS_PER_UNIT", 10)
    params, rows = KINDS[kind]
    unbroken, som = SOM((4, 4), **params), SOM((4, 4), **params)
    for first in range(0, 1000, 50):
        chunk, options = rows[first : first + 50], {"freeze_after": 800, "half_life": 300}
        unbroken.partial_fit(chunk, **options)
        som.set_params(n_threads=1).partial_fit(chunk, **options).save(tmp_path / "map.csom")
        som = csom.load(tmp_path / "map.csom")
        assert som.codebook_.tobytes() == unbroken.codebook_.tobytes()
        assert (som.n_samples_seen_, som.frozen_) == (first + 50, first + 50 >= 800)


def test_a_fitted_map_goes_on_alike_after_loading_pickling_or_copying(tmp_path):
    som = SOM((5, 5), scale="standard").fit(X[:1000])
    som.save(tmp_path / "map.csom")
    others = [csom.load(tmp_path / "map.csom"), pickle.loads(pickle.dumps(som)), copy.copy(som)]
    assert len({each.partial_fit(X[1000:]).codebook_.tobytes() for each in [som, *others]}) == 1


@pytest.mark.parametrize("half_life", [None, 150])
def test_folding_keeps_the_running_mean_of_each_neighbourhood(half_life):
    som = SOM((3, 4), sigma=(2, 0.8)).fit(X[:600])
    units = np.arange(12)
    pull = np.exp(-(som.topology_.distance(units[:, None], units) ** 2) / (2 * 0.8**2))
    codebook, mass = som.codebook_, pull.sum(axis=1, keepdims=True) * 600 / 12
    weights = 1.0 + np.arange(200) % 3
    for rows in np.split(X[600:1200], 3):
        share = pull[:, oracle.nearest(rows, codebook)] * weights
        mass *= 0.5 ** (200 / half_life) if half_life else 1
        total = mass * codebook + share @ rows
        mass += share.sum(axis=1, keepdims=True)
        codebook = total / mass
        som.partial_fit(rows, sample_weight=weights, half_life=half_life)
        np.testing.assert_allclose(som.codebook_, codebook, rtol=1e-6)


def test_forgetting_follows_a_shift_that_remembering_does_not():
    som = SOM((5, 5)).fit(np.tile(X, (10, 1)))
    forgetful = streamed(copy.copy(som), X + 0.5, 40, half_life=100)
    assert forgetful.score(X + 0.5) > 1.15 * som.score(X)
    assert streamed(som, X + 0.5, 40).score(X + 0.5) < 1.3 * forgetful.score(X + 0.5)


def test_units_and_values_that_no_row_reaches_stay_exactly(rng):
    codebook = np.column_stack([np.arange(30.0), np.full(30, 0.1), rng.random(30)])
    som = SOM.from_codebook(codebook, (1, 30), missing="mask")
    for _ in range(3):
        som.partial_fit([[0.3, 0.1, np.nan]], half_life=1e-4)
    assert som.codebook_[0, 0] == pytest.approx(0.3)
    assert (som.codebook_[10:] == codebook[10:]).all()
    assert (som.codebook_[:, 1:] == codebook[:, 1:]).all()


def test_float32_prototypes_gather_moves_too_small_for_float32():
    som = SOM((1, 1)).fit(np.full((100_000, 1), 1000, np.float32))
    for _ in range(200):
        som.partial_fit(np.float32([[1001]]))
    assert som.codebook_[0, 0] == np.float32(1000 + 200 / 100_200)


def test_single_rows_from_a_reused_buffer_make_a_good_map():
    som, buffer = SOM((4, 4), scale="standard"), np.empty((1, 4))
    for row in X[:300]:
        buffer[:] = row
        som.partial_fit(buffer)
    assert som.score(X) > 1.1 * SOM((4, 4), scale="standard").fit(X[:300]).score(X)


def test_scaling_is_learnt_until_the_map_freezes_and_then_no_rows_are_kept():
    som = SOM((4, 4), scale="range").partial_fit(X[:100]).partial_fit(10 * X, freeze_after=0)
    factors = som._fit.map.space.factors
    assert factors == pytest.approx(0.1, rel=0.01)
    som.partial_fit(100 * X, freeze_after=math.inf)
    assert som._fit.stream.ordering is None
    assert (som._fit.map.space.factors == factors).all()


@pytest.mark.parametrize("freeze_after", [0, None])
def test_rows_of_no_weight_change_nothing(freeze_after):
    som = SOM((4, 4)).partial_fit(X[:100], freeze_after=freeze_after)
    som.partial_fit(np.vstack([X + 50, X]), sample_weight=np.repeat([0, 1], len(X)))
    assert som.codebook_.max() < 1
    assert som.n_samples_seen_ == 100 + 2 * len(X)


@pytest.mark.parametrize("freeze_after", [0, None])
def test_a_column_may_be_blank_at_first(freeze_after):
    som = SOM((3, 3), missing="mask")
    som.partial_fit(X[:500] * [1, 1, 1, np.nan], freeze_after=freeze_after)
    som.partial_fit(np.column_stack([X[500:, :3], np.full(1500, 10)]))
    assert som.codebook_[:, 3] == pytest.approx(10)


def test_given_prototypes_under_cosine_move_alike_whatever_their_length():
    short, long = (SOM.from_codebook(k * X[:9], (3, 3), metric="cosine") for k in (1, 1000))
    np.testing.assert_allclose(short.partial_fit(X).codebook_, long.partial_fit(X).codebook_)


def test_columns_are_matched_by_name_and_files_are_read(tmp_path):
    frame = KINDS["frame"][1]
    expected = SOM((4, 4)).partial_fit(frame[:500]).partial_fit(frame[500:])
    frame[500:][list("dcba")].to_parquet(tmp_path / "rest.parquet")
    for rest in (frame[500:][list("dcba")], tmp_path / "rest.parquet"):
        som = SOM((4, 4)).partial_fit(frame[:500]).partial_fit(rest)
        assert (som.codebook_ == expected.codebook_).all()
        assert som.feature_names_in_.tolist() == list("abcd")


@pytest.mark.parametrize("freeze_after", [0, None])
def test_a_bad_chunk_is_named_and_leaves_the_stream_as_it_was(freeze_after):
    som = SOM((4, 4)).partial_fit(X, freeze_after=freeze_after)
    before, rows = som._fit, np.tile(X, (10, 1))
    rows[19_000, 2] = np.nan
    for each in (som, SOM((4, 4))):
        with pytest.raises(ValueError, match="NaN at row 19000, column 2"):
            each.partial_fit(rows)
    with pytest.raises(ValueError, match="expecting 4 features"):
        som.partial_fit(X[:, :3])
    assert som._fit is before


def test_an_empty_chunk_changes_nothing():
    som = SOM((4, 4)).partial_fit(X[:0]).partial_fit(X)
    before = som._fit
    assert som.partial_fit([]).partial_fit(KINDS["frame"][1][:0])._fit is before


def test_a_grid_of_prototypes_to_start_from_gives_the_shape():
    assert SOM(init=X[:6].reshape(2, 3, 4)).partial_fit(X).topology_.shape == (2, 3)


def test_mistaken_arguments_are_named():
    with pytest.warns(UserWarning, match="needs a shape") as caught:
        assert SOM().partial_fit(X).partial_fit(X).topology_.shape == (10, 10)
    assert [warning.filename for warning in caught] == [__file__]
    for name, value in [("half_life", 0), ("half_life", "1"), ("freeze_after", -1)]:
        with pytest.raises(ValueError, match=name):
            SOM((2, 2)).partial_fit(X, **{name: value})
    for change in [{"shape": (3, 3)}, {"metric": "cosine"}, {"missing": "mask"}]:
        with pytest.raises(ValueError, match=f"cannot change.*{next(iter(change))}"):
            SOM((2, 2)).fit(X).set_params(**change).partial_fit(X)


def test_history_has_a_line_for_each_recent_call_and_fit_starts_afresh(monkeypatch):
    monkeypatch.setattr(partial, "MOST_HISTORY_LINES", 4)
    som = streamed(SOM((4, 4)), X)
    assert som.history_["rows_seen"].tolist() == [1400, 1600, 1800, 2000]
    assert som.history_["error"] == pytest.approx(som.quantization_error(X), rel=0.15)
    assert not hasattr(som, "labels_")
    assert (som.fit(X[:99]).codebook_ == SOM((4, 4)).fit(X[:99]).codebook_).all()
    assert (som.n_samples_seen_, som.frozen_) == (99, True)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda stream: stream.update(masses=np.ones((3, 1))),
        lambda stream: stream.update(weight=-1),
        lambda stream: stream["ordering"].update(weights=np.ones(3)),
        lambda stream: stream["ordering"]["rows"].update(
            indices=stream["ordering"]["rows"]["indices"] + 4
        ),
    ],
)
def test_a_state_that_does_not_suit_its_map_is_refused(spoil, tmp_path):
    path = tmp_path / "map.csom"
    SOM((4, 4)).partial_fit(KINDS["sparse cosine"][1]).save(path)
    with _storage.reading(path) as (kind, document):
        spoil(document["stream"])
    _storage.write(path, kind, document)
    with pytest.raises(csom.io.ModelFileError):
        csom.load(path)


def test_a_stream_may_go_quiet_for_good():
    som = SOM((3, 3)).fit(X - 0.5)
    for _ in range(150):
        som.partial_fit(np.zeros((100, 4)), half_life=20)
    np.testing.assert_array_equal(som.predict(X), oracle.nearest(X, som.codebook_))
    assert np.abs(som.codebook_).min() < 1e-150


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("shape", (1, 25)),
        ("topology", "hexagonal"),
        ("scale", "standard"),
        ("feature_weights", [1, 0, 0, 0]),
    ],
)
def test_a_setting_that_folding_would_ignore_is_refused(name, value):
    som = SOM((5, 5)).fit(X).set_params(**{name: value})
    with pytest.raises(ValueError, match=f"cannot change a map's .*{name}"):
        som.partial_fit(X)
