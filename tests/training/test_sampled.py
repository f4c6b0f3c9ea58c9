"""The quality of the default algorithm's maps."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import datasets
from sklearn.preprocessing import scale

from csom import SOM
from tests.grids import SHAPE, TOPOLOGIES


def clusters(rng, n_rows, n_features, latent=6):
    """Rows sorted by cluster, near a subspace of few dimensions."""
    centres = 3 * rng.normal(size=(12, latent))
    points = centres[np.sort(rng.integers(12, size=n_rows))] + rng.normal(size=(n_rows, latent))
    noise = 0.2 * rng.normal(size=(n_rows, n_features))
    return (points @ rng.normal(size=(latent, n_features)) + noise).astype(np.float32)


def errors(som, X):
    return som.quantization_error(X), som.topographic_error(X)


@pytest.mark.parametrize(
    ("X", "side", "most_qe", "most_te"),
    [
        (datasets.load_digits().data, 20, 15.6, 0.05),
        (scale(datasets.load_wine().data), 8, 1.58, 0.05),
        (scale(datasets.load_breast_cancer().data), 11, 2.28, 0.07),
    ],
    ids=["digits", "wine", "cancer"],
)
def test_small_real_tables_get_good_maps(X, side, most_qe, most_te):
    maps = (SOM((side, side), random_state=seed).fit(X) for seed in range(15))
    qe, te = np.median([errors(som, X) for som in maps], axis=0)
    assert qe <= most_qe
    assert te <= most_te


@pytest.mark.parametrize(("n_rows", "n_features"), [(100_000, 8), (30_000, 300)])
@pytest.mark.parametrize("scaling", [None, "standard"])
def test_it_matches_ten_full_epochs_on_far_fewer_rows(n_rows, n_features, scaling, rng):
    X = clusters(rng, n_rows, n_features) * np.geomspace(1, 30, n_features, dtype="f4") + 100
    som = SOM((20, 20), scale=scaling).fit(X)
    qe, te = errors(SOM((20, 20), algorithm="batch", epochs=10, scale=scaling).fit(X), X)
    assert som.quantization_error(X) <= 1.005 * qe
    assert som.topographic_error(X) <= te + 0.03
    assert som.history_["rows_seen"][-1] < 5 * len(X)


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_it_suits_every_topology(topology, rng):
    X = clusters(rng, 20_000, 5)
    som, batch = (SOM(SHAPE, TOPOLOGIES[topology], algorithm=a).fit(X) for a in ("auto", "batch"))
    assert som.quantization_error(X) < 1.1 * batch.quantization_error(X)


@pytest.mark.parametrize("algorithm", ["auto", "batch", "online"])
@pytest.mark.parametrize("order", ["sorted", "periodic"])
def test_the_order_of_the_rows_does_not_matter(order, algorithm, rng):
    X = clusters(rng, 2**15, 8)
    if order == "periodic":
        X = X.reshape(8, -1, 8).transpose(1, 0, 2).reshape(X.shape)
    som = SOM((15, 15), algorithm=algorithm)
    qe, te = errors(som.fit(rng.permutation(X)), X)
    assert som.fit(X).quantization_error(X) < 1.02 * qe
    assert som.topographic_error(X) < te + 0.03


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("n_rows", "n_features"), [(100_000, 8), (20_000, 300)])
def test_a_distant_cluster_of_one_row_in_a_thousand_gets_a_prototype(n_rows, n_features, seed, rng):
    X, n_rare = clusters(rng, n_rows, n_features), n_rows // 1000
    X[-n_rare:] += 20 * X.std() * rng.normal(size=n_features)
    som = SOM((20, 20), random_state=seed).fit(X)
    assert not set(som.labels_[-n_rare:]) & set(som.labels_[:-n_rare])
    away = np.linalg.norm(X[-n_rare:].mean(axis=0) - X.mean(axis=0))
    assert som.quantization_error(X[-n_rare:]) < 0.15 * away


@pytest.mark.parametrize(("shape", "radii"), [((10, 10), 10), ((10, 10), 100), ((5, 5), 30)])
@pytest.mark.parametrize("n_features", [2, 8])
def test_a_distant_cluster_gets_a_prototype_on_a_small_grid(shape, radii, n_features, rng):
    X = rng.normal(size=(50_000, n_features))
    X[-50:] += radii
    som = SOM(shape).fit(X)
    assert som.quantization_error(X[-50:]) < 1.5 * np.sqrt(n_features)


def test_epochs_counts_the_full_passes_at_the_end(rng):
    X = clusters(rng, 50_000, 8)
    rows = np.diff(SOM((10, 10), epochs=3).fit(X).history_["rows_seen"])
    assert rows[-3:].tolist() == [len(X)] * 3
    assert rows[:-3].max() < len(X)


def test_wide_noise_is_not_squeezed_into_a_subspace(rng):
    X = rng.normal(size=(6000, 300))
    som = SOM((16, 16)).fit(X, callback=lambda step: step.index == 15)
    assert np.linalg.matrix_rank(som.codebook_) > 40


@pytest.mark.parametrize("scaling", [None, "range"])
def test_steps_in_a_subspace_are_reported_in_the_full_space(scaling, rng):
    X = clusters(rng, 6000, 300).astype(float) + 50
    X[:, 7] = 0.1
    steps = []
    som = SOM((16, 16), scale=scaling)
    som.fit(X, callback=lambda step: steps.append(step) or step.index == 15)
    assert np.linalg.matrix_rank(som.codebook_) < 40
    assert (som.codebook_[:, 7] == 0.1).all()
    assert_array_equal(som.codebook_, steps[-1].codebook)
    assert steps[-1].error == pytest.approx(som.quantization_error(X), rel=0.1)


def test_steps_in_a_subspace_give_the_same_bytes_on_any_threads(rng):
    X = clusters(rng, 6000, 300)
    assert len({SOM((16, 16), n_threads=n).fit(X).codebook_.tobytes() for n in (1, 2, 3)}) == 1
