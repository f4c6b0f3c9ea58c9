import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import csom
from csom import _storage
from csom.io import ModelFileError
from csom.topology import TopologyError, _registry
from tests.grids import SHAPE, TOPOLOGIES, manhattan

X = np.random.default_rng(0).normal(size=(200, 3)) * [1, 10, 100]
INSTANCES = {
    "graph": csom.Graph(np.eye(24, k=1) * np.linspace(1, 2, 24)),
    "hexagonal tube": csom.Cylindrical(*SHAPE, lattice="hexagonal"),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "map.csom"


def reloaded(som, path, **options):
    som.save(path)
    return csom.load(path, **options)


@pytest.mark.parametrize("name", TOPOLOGIES | INSTANCES)
def test_a_loaded_map_answers_as_the_saved_one(path, name):
    som = csom.SOM(SHAPE, (TOPOLOGIES | INSTANCES)[name], scale="standard", epochs=1).fit(X)
    loaded = reloaded(som, path)
    for question in ("predict", "transform", "distances", "hits", "score", "topographic_error"):
        np.testing.assert_array_equal(getattr(loaded, question)(X), getattr(som, question)(X))
    np.testing.assert_array_equal(loaded.u_matrix(), som.u_matrix())
    np.testing.assert_equal(loaded.history_, som.history_)
    units = np.arange(24)
    for radius in (1, 3):
        np.testing.assert_array_equal(
            *(each.topology_.apart(units[:, None], units, radius) for each in (loaded, som))
        )
    first = path.read_bytes()
    pickle.loads(pickle.dumps(loaded)).save(path)
    assert path.read_bytes() == first


def test_the_saved_settings_train_the_same_map_again(path):
    rows = X.astype(np.float32)
    som = csom.SOM(SHAPE, "hexagonal", algorithm="online", sigma=(2, None), init=X[:24], epochs=2)
    loaded = reloaded(som.fit(rows), path)
    np.testing.assert_equal(loaded.get_params(), som.get_params())
    assert not loaded.codebook_.flags.writeable
    np.testing.assert_array_equal(loaded.codebook_, som.codebook_, strict=True)
    np.testing.assert_array_equal(loaded.fit(rows).codebook_, som.codebook_)


def test_threads_progress_and_generators_stay_behind(path):
    som = csom.SOM(SHAPE, n_threads=7, progress=False, random_state=np.random.default_rng(1))
    loaded = reloaded(som.fit(X), path)
    assert (loaded.n_threads, loaded.progress, loaded.random_state) == (None, "auto", None)


def test_a_function_setting_must_be_given_again_to_train(path):
    def tent(distances, sigma):
        return np.maximum(1 - distances / (2 * sigma), 0)

    som = csom.SOM(SHAPE, neighborhood=tent).fit(X)
    loaded = reloaded(som, path)
    with pytest.raises(ValueError, match=r"tent.*set_params\(neighborhood="):
        loaded.fit(X)
    loaded.set_params(neighborhood=tent).fit(X)
    np.testing.assert_array_equal(loaded.codebook_, som.codebook_)


def test_an_unfitted_map_writes_nothing(path):
    with pytest.raises(ValueError, match="not fitted"):
        csom.SOM().save(path)
    assert not path.exists()


def test_what_needs_a_missing_plugin_says_so(path):
    loaded = reloaded(csom.SOM(SHAPE, manhattan).fit(X), path)
    for needs_it in (
        lambda: loaded.fit(X),
        lambda: loaded.topographic_error(X, radius=4),
        lambda: loaded.topology_.distance(0, 23),
    ):
        with pytest.raises(TopologyError, match=r"manhattan.*csom.load\(path, topology="):
            needs_it()


def test_a_plugin_passed_to_load_trains_again_if_it_is_the_same(path):
    som = csom.SOM(SHAPE, manhattan).fit(X)
    loaded = reloaded(som, path, topology=manhattan)
    assert loaded.topology_.distance(0, 23) == 8
    np.testing.assert_array_equal(loaded.fit(X).codebook_, som.codebook_)
    with pytest.raises(TopologyError, match="other distances"):
        csom.load(path, topology="hexagonal")


def test_a_named_plugin_is_used_while_it_is_registered_and_unchanged(path, monkeypatch):
    monkeypatch.setitem(_registry._registered, "blocks", manhattan)
    som = csom.SOM(SHAPE, "blocks").fit(X)
    assert reloaded(som, path).topology_.distance(0, 23) == 8
    _registry._registered["blocks"] = csom.Hexagonal
    with pytest.warns(UserWarning, match="other distances"):
        assert csom.load(path).topographic_error(X) == som.topographic_error(X)
    del _registry._registered["blocks"]
    assert csom.load(path).topographic_error(X) == som.topographic_error(X)


@pytest.fixture(scope="module", params=["toroidal", manhattan, INSTANCES["graph"]], ids=repr)
def saved(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("damaged") / "map.csom"
    csom.SOM(SHAPE, request.param, scale="range").fit(X).save(path)
    with _storage.reading(path) as (_, document):
        return path, document


WRONG_VALUES = st.sampled_from(
    [
        *(None, True, -1, 0, 10**30, np.nan, "", "plugin", "graph", "hexagonal", [], {}),
        *([-4, -6], [6, 4], [24, 1], ["a", "b", "c"], np.zeros((0, 3)), np.zeros(3), -np.ones(3)),
        *(np.full((24, 3), np.nan), np.ones((24, 3), int), np.full((5, 2), 99), np.ones((24, 2))),
    ]
)


@settings(max_examples=200)
@given(data=st.data())
def test_a_malformed_document_is_refused_or_gives_a_working_map(saved, data):
    path, document = saved[0], copy.deepcopy(saved[1])
    sections = [document, document["topology"], document["space"], document["history"]]
    section = sections[data.draw(st.integers(0, 3))]
    key = data.draw(st.sampled_from(sorted(section)))
    if data.draw(st.integers(0, 5)):
        section[key] = data.draw(WRONG_VALUES)
    else:
        del section[key]
    _storage.write(path, "SOM", document)
    try:
        som = csom.load(path)
    except ModelFileError:
        return
    assert som.transform(X).shape == (len(X), 2)
    assert 0 <= som.topographic_error(X) <= 1
    assert len(som.u_matrix()) == 24
    repr(som)
