import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from csom import SOM
from tests import oracle

SCALERS = {"standard": StandardScaler, "range": MinMaxScaler, "robust": RobustScaler}


@pytest.mark.parametrize("scale", SCALERS)
def test_scaling_equals_training_on_scaled_rows(scale, rng):
    X = rng.normal(size=(300, 4)) * [1, 1000, 0.001, 0] + [5, -3000, 1, 2]
    scaler = SCALERS[scale]().fit(X)
    som = SOM((4, 5), algorithm="batch", scale=scale).fit(X)
    twin = SOM((4, 5), algorithm="batch").fit(scaler.transform(X))
    assert_allclose(scaler.transform(som.codebook_), twin.codebook_, atol=1e-8)
    assert_array_equal(som.predict(X), twin.labels_)
    assert_allclose(som.u_matrix(), twin.u_matrix())
    later = X[:20] + 1
    assert_allclose(som.distances(later), twin.distances(scaler.transform(later)))


@pytest.mark.parametrize("algorithm", ["auto", "batch", "online"])
def test_scaled_float32_latitudes_and_timestamps_stay_consistent(algorithm, rng):
    X = (rng.normal(size=(500, 2)) * [1e-4, 3000] + [48.85, 1.7e9]).astype(np.float32)
    som = SOM((6, 6), algorithm=algorithm, scale="standard").fit(X)
    assert som.codebook_.dtype == np.float64
    assert som.quantization_error(X) < 0.4
    assert_array_equal(som.labels_, oracle.nearest(X, som.codebook_, 1 / X.astype(float).std(0)))
    assert_array_equal(pickle.loads(pickle.dumps(som)).predict(X), som.labels_)


@pytest.mark.parametrize("algorithm", ["auto", "batch", "online"])
@pytest.mark.parametrize(
    ("dtype", "size", "offset"),
    [
        (np.float32, 1, 1e3),
        (np.float32, 1, 1e6),
        (np.float64, 1, 1e9),
        (np.float32, 1e20, 0),
        (np.float32, 1e-30, 0),
        (np.float64, 1e120, 0),
        (np.float64, 1e-120, 0),
    ],
)
@pytest.mark.parametrize("n_features", [3, 20])
def test_far_huge_and_tiny_data_train_as_well(n_features, dtype, size, offset, algorithm, rng):
    plain = rng.normal(size=(300, n_features))
    X = (plain * size + offset).astype(dtype)
    som = SOM((5, 5), algorithm=algorithm)
    expected = som.fit(plain).score(plain)
    assert som.fit(X).score(X) / size == pytest.approx(expected, rel=0.05)
    assert_array_equal(som.labels_, oracle.nearest(X, som.codebook_))


def test_data_whose_distances_overflow_is_refused(rng):
    with pytest.raises(ValueError, match="Rescale"):
        SOM((3, 3)).fit(rng.normal(size=(50, 3)) * 1e164)


def test_rows_and_prototypes_too_close_to_square_are_refused(rng):
    tiny = rng.normal(size=(9, 2)) * 1e-170
    with pytest.raises(ValueError, match=r"rows of X .* Rescale"):
        SOM((3, 3)).fit(tiny)
    with pytest.raises(ValueError, match=r"rows of codebook .* Rescale"):
        SOM.from_codebook(tiny, (3, 3))
