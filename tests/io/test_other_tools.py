import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from minisom import MiniSom

import csom
from csom import io
from tests.damage import damaged
from tests.outside import outside_file

X = np.random.default_rng(0).normal(size=(60, 3))
SAMPLES = {
    io.read_dat: "3\n# a comment\n#n a b c\n1 x 3 big cat weight=2 fixed=1,1\n4 5 NaN\n",
    io.read_cod: "2 hexa 3 2 bubble\n#n a b\n0 0\n1 0 label\n2 0\n0 1\n1 1\n2 1\n",
    io.read_lrn: "# note\n% 2\n% 3\n% 9\t1\t0\t1\n% Key\tbody mass\tz\tb\n7\t1\tq\t2\n9 3 r NaN\n",
    io.read_wts: "%2 3\n%2\n0 0\n1 0\n2 0\n0 1\n1 1\n2 1\n",
    io.read_bm: "%2 3\n%2\n0 1 2\n1 0 1\n",
    io.read_umx: "%2 3\n 1 2 3\n 4 5 6\n",
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


def sample(read, path, old="", new=""):
    path.write_text(SAMPLES[read].replace(old, new, 1))
    return read(path)


def test_dat_has_gaps_names_labels_and_weights(path):
    data = sample(io.read_dat, path)
    for _ in range(2):
        np.testing.assert_array_equal(data.values, [[1, np.nan, 3], [4, 5, np.nan]])
        assert (data.names, data.weights.tolist()) == (("a", "b", "c"), [2, 1])
        assert data.labels in (["big cat", ""], ["big_cat", ""])
        io.write_dat(path, data.values, names=data.names, labels=data.labels, weights=data.weights)
        data = io.read_dat(path)


def test_lrn_trusts_the_types_over_the_column_count(path):
    data = sample(io.read_lrn, path)
    np.testing.assert_array_equal(data.values, [[1, 2], [3, np.nan]])
    assert (data.names, data.labels) == (("body mass", "b"), ["7", "9"])
    io.write_lrn(path, X)
    np.testing.assert_array_equal(io.read_lrn(path).values, X)


@pytest.mark.parametrize("read", [io.read_cod, io.read_wts])
def test_units_are_numbered_along_rows(path, read):
    som = sample(read, path)
    assert som.topology_.shape == (2, 3)
    assert som.predict([[2, 0], [0, 1]]).tolist() == [2, 3]
    assert read(path, "toroidal").topology_ == csom.Toroidal(2, 3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("write", "read", "topology"),
    [(io.write_cod, io.read_cod, "hexagonal"), (io.write_wts, io.read_wts, "rectangular")],
)
def test_a_codebook_comes_back_exactly(path, write, read, topology, dtype):
    som = csom.SOM((3, 5), topology).fit(X.astype(dtype))
    write(path, som)
    np.testing.assert_array_equal(read(path).codebook_, som.codebook_)
    assert read(path).topology_ == som.topology_


def test_best_matches_and_heights_come_back(path):
    som = csom.SOM((3, 5), missing="mask").fit(X)
    io.write_bm(path, som, np.vstack([[np.nan] * 3, X]))
    units, keys, shape = io.read_bm(path)
    assert (units.tolist(), keys[0], shape) == (som.predict(X).tolist(), 1, (3, 5))
    io.write_umx(path, som)
    np.testing.assert_array_equal(io.read_umx(path).ravel(), som.u_matrix())


def test_what_a_format_cannot_hold_is_named(path):
    som = csom.SOM((4, 4), "toroidal", scale="standard").fit(X)
    with pytest.warns(UserWarning, match="scaling.*Toroidal"):
        io.write_cod(path, som)


@pytest.mark.parametrize(
    ("name", "read"),
    [("x.csv", pd.read_csv), ("x.csv.gz", pd.read_csv), ("x.parquet", pd.read_parquet)],
)
def test_a_codebook_exports_as_a_table(tmp_path, name, read):
    som = csom.SOM((3, 5)).fit(pd.DataFrame(X, columns=["a", "b, c", "unit"]))
    io.write_codebook(tmp_path / name, som)
    frame = read(tmp_path / name)
    assert list(frame) == ["unit_", "row", "col", "a", "b, c", "unit"]
    assert frame.iloc[7, :3].tolist() == [7, 1, 2]
    np.testing.assert_allclose(frame.iloc[:, 3:], som.codebook_, rtol=1e-12)


@pytest.mark.parametrize(
    ("read", "old", "new", "message"),
    [
        (io.read_dat, "4 5 NaN", "4 5", "line 5: expected 3 values, but found 2"),
        (io.read_dat, "4 5", "4 five", "line 5: value 2, 'five', is not a number"),
        (io.read_cod, "2 1\n", "", "holds 5 units, but its header promises 6"),
        (io.read_cod, " hexa 3 2 bubble", "", "line 1.*use read_dat"),
        (io.read_cod, "1 1", "1 x", "line 7.*not a finite number"),
        (io.read_wts, "%2 3", "%2000000 3000000", "promises 6,000,000,000,000"),
        (io.read_bm, "0 1 2", "0 1 3", r"line 3: cell \(1, 3\) is outside"),
        (io.read_bm, "0 1 2", "0 1 1.5", "line 3"),
        (io.read_umx, "%", "", "must start with"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(path, read, old, new, message):
    with pytest.raises(io.TableError, match=message):
        sample(read, path, old, new)


@pytest.mark.parametrize("read", SAMPLES)
@settings(max_examples=200)
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path_factory, read, data):
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(data.draw(damaged(SAMPLES[read])))
    try:
        read(path)
    except io.TableError as error:
        assert str(path) in str(error)  # noqa: PT017


def test_real_som_pak_files():
    iris = io.read_dat(outside_file("iris.data"))
    assert (iris.values.shape, iris.names[0], iris.labels[0]) == ((150, 4), "SepalL", "Setosa")
    animals = io.read_dat(outside_file("animal.dat"))
    som = io.read_cod(outside_file("animal.fin_map"))
    units = dict(zip(animals.labels, som.predict(animals.values), strict=True))
    assert som.topology_.shape == (3, 4)
    assert units["Owl"] == units["Hawk"] != units["Cow"]


def test_real_esom_files_give_somoclus_matches_and_heights():
    assert io.read_lrn(outside_file("Hepta.lrn")).values.shape == (212, 3)
    assert io.read_lrn(outside_file("rgbs.lrn")).values.shape == (28, 3)
    som, rows = io.read_wts(outside_file("rgbs_5x3.wts")), np.loadtxt(outside_file("rgbs.txt"))
    np.testing.assert_array_equal(som.predict(rows), io.read_bm(outside_file("rgbs_5x3.bm")).units)
    # Somoclu averages over the diagonal neighbours too.
    units = np.arange(15)
    is_near = ~som.topology_.apart(units[:, None], units, 1.5)
    heights = (som.distances(som.codebook_) * is_near).sum(axis=1) / (is_near.sum(axis=1) - 1)
    np.testing.assert_allclose(
        io.read_umx(outside_file("rgbs_5x3.umx")).ravel(), heights, atol=1e-5
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_a_rectangular_minisom_keeps_its_winners(metric):
    old = MiniSom(4, 7, 3, activation_distance=metric, random_seed=0)
    old.train(X, 300)
    som = csom.SOM.from_codebook(old.get_weights(), (4, 7), metric=metric)
    assert [divmod(unit, 7) for unit in som.predict(X)] == [old.winner(row) for row in X]


@pytest.mark.parametrize(("x", "y"), [(4, 7), (5, 6)])
def test_a_hexagonal_minisom_keeps_its_winners_and_neighbours(x, y):
    old = MiniSom(x, y, 3, topology="hexagonal", random_seed=0)
    old.train(X, 300)

    def arranged(values):
        values = values.swapaxes(0, 1)
        return values if y % 2 else values[:, ::-1]

    som = csom.SOM.from_codebook(arranged(old.get_weights()), (y, x), "hexagonal")
    cells = arranged(np.dstack(np.indices((x, y)))).reshape(-1, 2)
    np.testing.assert_array_equal(cells[som.predict(X)], [old.winner(row) for row in X])
    places = arranged(np.dstack(old.get_euclidean_coordinates())).reshape(-1, 2)
    units = np.arange(x * y)
    np.testing.assert_allclose(
        som.topology_.distance(units[:, None], units),
        np.linalg.norm(places[:, None] - places, axis=-1),
    )
