import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from csom import SOM
from tests import oracle
from tests.grids import SHAPE, TOPOLOGIES


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_queries_follow_their_definitions(topology, rng):
    X, codebook = rng.normal(size=(200, 3)), rng.normal(size=(24, 3))
    som = SOM.from_codebook(codebook, SHAPE, TOPOLOGIES[topology])
    table = np.sqrt(oracle.squared_distances(X, codebook))
    ranks = table.argsort(axis=1, kind="stable")
    best = ranks[:, 0]

    assert_array_equal(som.distances(X), table)
    assert_array_equal(som.match(X, 3), (ranks[:, :3], np.sort(table)[:, :3]))
    assert_array_equal(som.predict(X), best)
    assert_array_equal(som.quantize(X), codebook[best])
    assert_array_equal(som.transform(X), som.topology_.positions[best])
    assert_array_equal(som.hits(X), np.bincount(best, minlength=24))
    assert som.quantization_error(X) == -som.score(X) == pytest.approx(table.min(axis=1).mean())
    apart = oracle.grid_distances(som.topology_)[best, ranks[:, 1]]
    assert som.topographic_error(X) == np.mean(apart > 1.5 + 1e-6)


def test_quantization_error_is_not_squared():
    assert SOM.from_codebook([[0, 0]], (1, 1)).quantization_error([[3, 4]]) == 5


def test_float32_distances_are_exact_far_from_zero():
    som = SOM.from_codebook(np.float32([[10000]]), (1, 1))
    assert som.match(np.float32([[10001]]))[1] == 1


def test_twenty_million_float32_rows_sum_exactly():
    som = SOM.from_codebook(np.float32([[0]]), (1, 1))
    assert som.quantization_error(np.broadcast_to(np.float32(1), (20_000_000, 1))) == 1


def test_duplicate_prototypes_give_the_lowest_unit():
    som = SOM.from_codebook([[5], [1], [1], [1]], (2, 2))
    assert som.match([[0]], 3)[0].tolist() == [[1, 2, 3]]


def test_a_row_gets_the_same_answer_alone_or_among_many(rng):
    X = rng.normal(size=(100_000, 6)).astype(np.float32)
    som = SOM((12, 12)).fit(X[:2000])
    units, distances = som.match(X)
    for n_rows in (1, 5):
        assert_array_equal(som.match(X[-n_rows:]), (units[-n_rows:], distances[-n_rows:]))


def test_diagonal_units_are_neighbours_unless_the_radius_is_one():
    som = SOM.from_codebook([[0], [8], [9], [1]], (2, 2))
    assert som.topographic_error([[0.4]]) == 0
    assert som.topographic_error([[0.4]], radius=1) == 1


@pytest.mark.parametrize("across_the_seam", [5, 18])
def test_a_torus_is_adjacent_across_its_seams(across_the_seam):
    codebook = np.full((24, 1), 100.0)
    codebook[[0, across_the_seam]] = [[0], [4]]
    torus, flat = (SOM.from_codebook(codebook, SHAPE, t) for t in ("toroidal", "rectangular"))
    assert (torus.topographic_error([[1]]), flat.topographic_error([[1]])) == (0, 1)
    assert (torus.u_matrix()[0], flat.u_matrix()[0]) == (76, 100)


def test_u_matrix_is_the_mean_over_edge_neighbours():
    assert SOM.from_codebook([[0], [1], [2]], (1, 3)).u_matrix().tolist() == [1, 1, 1]


@pytest.mark.parametrize("shape", [(11, 7), (7, 11)])
@pytest.mark.parametrize("topology", ["rectangular", "hexagonal", "toroidal"])
def test_units_count_along_rows(topology, shape):
    rows, cols = shape
    som = SOM.from_codebook(np.indices(shape).transpose(1, 2, 0), shape, topology)
    corner = [[rows - 1, 0]]
    assert som.predict(corner) == (rows - 1) * cols
    assert som.topology_.reshape(som.hits(corner))[rows - 1, 0] == 1
    row_height = np.sqrt(3) / 2 if topology == "hexagonal" else 1
    assert_allclose(som.transform(corner), [[0, (rows - 1) * row_height]])


def test_a_map_cannot_be_changed_from_outside():
    codebook = np.eye(2)
    som = SOM.from_codebook(codebook, (1, 2))
    codebook[0] = 9
    som.quantize([[1, 0]])[:] = 9
    with pytest.raises(ValueError, match="read-only"):
        som.codebook_[0] = 9
    with pytest.raises(AttributeError):
        som.codebook_ = codebook
    assert_array_equal(som.codebook_, np.eye(2))


@pytest.mark.parametrize("k", [0, 3, 1.5])
def test_an_impossible_k_is_refused(k):
    with pytest.raises(ValueError, match=r"^k"):
        SOM.from_codebook(np.eye(2), (1, 2)).match([[0, 0]], k)
