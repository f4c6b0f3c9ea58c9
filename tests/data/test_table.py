import numpy as np
import pytest
from numpy.testing import assert_array_equal

from csom import SOM
from csom._data import table

X = np.random.default_rng(0).integers(0, 100, size=(300, 5)).astype(float)
QUERIES = [
    "predict", "match", "transform", "quantize", "distances", "hits", "score", "topographic_error",
]  # fmt: skip


@pytest.fixture(params=["whole", "in chunks"])
def conversion(request, monkeypatch):
    if request.param == "in chunks":
        monkeypatch.setattr(table, "CONVERTED_VALUES", 350)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), offset=1).reshape(array.shape)


LAYOUTS = {
    "read-only": read_only(X),
    "fortran": np.asfortranarray(X),
    "fortran float32": np.asfortranarray(X, dtype=np.float32),
    "every other row": X[::2],
    "every other column": X[:, ::2],
    "some columns": X[:, 1:4],
    "one column": X[:, 2, None],
    "reversed": X[::-1, ::-1],
    "reversed rows": X[::-1],
    "repeated row": np.broadcast_to(X[0], X.shape),
    "unaligned": unaligned(X),
    "big-endian": X.astype(">f8"),
    "big-endian float32": X.astype(">f4"),
    "integer": X.astype(np.int64),
    "bytes": X.astype(np.uint8),
    "bool": X > 50,
    "float16": X.astype(np.float16),
    "long double": X.astype(np.longdouble),
    "object": X.astype(object),
    "list": X.tolist(),
    "nothing masked": np.ma.masked_invalid(X),
}


@pytest.mark.usefixtures("conversion")
@pytest.mark.parametrize("algorithm", ["auto", "batch", "online"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_acts_as_its_clean_copy(layout, algorithm):
    given = LAYOUTS[layout]
    clean = np.array(given, dtype=np.float32 if "float32" in layout else float, order="C")
    scale = "standard" if algorithm == "batch" else None
    som, twin = (
        SOM((3, 4), algorithm=algorithm, epochs=2, scale=scale).fit(rows) for rows in (given, clean)
    )
    assert som.codebook_.dtype == twin.codebook_.dtype
    assert_array_equal(som.codebook_, twin.codebook_)
    assert_array_equal(som.labels_, twin.labels_)
    for query in QUERIES:
        np.testing.assert_allclose(getattr(som, query)(given), getattr(som, query)(clean), 1e-14)
    assert_array_equal(given, clean)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_row_of_any_layout_gets_its_unit(layout):
    given = LAYOUTS[layout]
    som = SOM((3, 4), algorithm="batch").fit(given)
    assert [som.predict(given[i : i + 1])[0] for i in range(20)] == som.labels_[:20].tolist()


@pytest.mark.usefixtures("conversion")
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("method", ["fit", *QUERIES])
@pytest.mark.parametrize(
    ("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")]
)
def test_a_value_that_is_not_finite_is_located(value, word, method, order):
    som = SOM.from_codebook(X[:6], (2, 3))
    bad = X.copy(order)
    bad[217, 3] = value
    with pytest.raises(ValueError, match=f"{word} at row 217, column 3"):
        getattr(som, method)(bad)
    assert_array_equal(som.codebook_, X[:6])


@pytest.mark.parametrize("method", ["fit", "predict"])
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.zeros(2), r"must be 2-D.*reshape\(1, -1\)"),
        (np.zeros((2, 2, 2)), r"shape is \(2, 2, 2\)"),
        (None, "must be 2-D"),
        (np.zeros((0, 2)), "0 row"),
        (np.zeros((2, 0)), "0 feature"),
        ([[1, 2], [3]], "Row 1 of X has 1 values, but row 0 has 2"),
        ([[1, 2], [3, "setosa"]], "'setosa' at row 1, column 1"),
        (np.array([[1, 2], ["a", 4]], dtype=object), "'a' at row 1, column 0"),
        ([["1", "2"]], "numbers as text"),
        ([[1, None]], "NaN at row 0, column 1"),
        ([[1, 10**400]], "row 0, column 1"),
        ([[1, 2], [3, 1e200]], "row 1, column 1.*overflow"),
        (np.array([[1j, 2]]), "Complex"),
        (np.array([[1, np.nan]]), "NaN at row 0, column 1"),
        (np.zeros((1, 2), dtype="datetime64[s]"), "dtype datetime64"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 3), r"masked at \[1, 0\]"),
        (iter([[1, 2]]), "read more than once"),
    ],
)
def test_input_that_is_not_a_table_of_numbers_is_explained(bad, message, method):
    som = SOM.from_codebook(np.eye(2), (1, 2))
    with pytest.raises((ValueError, TypeError), match=message):
        getattr(som, method)(bad)


@pytest.mark.parametrize("method", QUERIES)
def test_the_wrong_number_of_columns_is_refused(method):
    with pytest.raises(ValueError, match=r"4 features.*expecting 5"):
        getattr(SOM.from_codebook(X[:6], (2, 3)), method)(X[:1, :4])
