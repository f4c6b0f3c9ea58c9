import gzip

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csom._data.files import TableError, open_table
from tests.damage import damaged

CLEAN = "town,größe,mass\nZürich,1.5,10\nKöln,-2.25,\nGenève,3,30.5\nMálaga,4e2,45\n"
VALUES = [[1.5, 10], [-2.25, np.nan], [3, 30.5], [400, 45]]
SEMICOLONS = CLEAN.replace(",", ";")
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def read(tmp_path):
    def read(content, names=("größe", "mass"), **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = open_table(path, **options)
        return stacked(table.select(names) if names else table)

    return read


def stacked(table):
    return np.concatenate(list(table.numbers()))


SAVED_AS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without bom": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "bare separators below": CLEAN + ",,\n,,\n",
    "title": "Survey of 2024\n\n" + CLEAN,
    "padded title": "Survey,,\n,,\n" + CLEAN,
    "title of two lines": '"Survey\r\nof 2024",,\r\n' + CLEAN,
    "comments": "# exported: today\n# by: me, you\n" + CLEAN,
    "excel's sep line": "sep=;\n" + SEMICOLONS,
    "names spelt loosely": "Town, GRÖSSE ,Mass \n" + BODY,
    "spaces": CLEAN.replace(",", " , "),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "NA": CLEAN.replace(",\n", ",NA\n"),
    "n/a": CLEAN.replace(",\n", ", n/a\n"),
    "line break in text": CLEAN.replace("Köln", '"Köln\nam Rhein"'),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_clean_values(read, form):
    np.testing.assert_array_equal(read(SAVED_AS[form]), VALUES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_without_a_header_keeps_its_first_row(read, encoding):
    np.testing.assert_array_equal(read(BODY.encode(encoding), ["column_2", "column_3"]), VALUES)
    np.testing.assert_array_equal(
        read("1.5,\n2,3\n".encode(encoding), None), [[1.5, np.nan], [2, 3]]
    )


@pytest.mark.parametrize("index", [True, False])
def test_a_frames_index_and_numbered_names_are_not_data(tmp_path, rng, index):
    frame = pd.DataFrame(rng.random((9, 3)), index=range(20, 11, -1)).iloc[[3, 1, 2, 8, 5]]
    frame.to_csv(tmp_path / "frame.csv", index=index)
    frame.rename(columns=str).to_parquet(tmp_path / "frame.parquet", index=index)
    for name in ("frame.csv", "frame.parquet"):
        np.testing.assert_array_equal(stacked(open_table(tmp_path / name)), frame)


def test_last_rows_count_if_only_an_unread_column_fills_them(read):
    rows = read(CLEAN + ",,\nOslo,,\n,,\n")
    np.testing.assert_array_equal(rows, [*VALUES, [np.nan] * 2, [np.nan] * 2])


def test_a_fraction_after_400_000_integers_stays_a_fraction(read):
    rows = read("a,b\n" + "1000,2000\n" * 400_000 + "1.5,2\n", None)
    assert rows.shape == (400_001, 2)
    assert rows[-1, 0] == 1.5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        (CLEAN.replace("30.5", "lost"), "line 4, column 'mass': 'lost' is not a number"),
        ("T\n\n" + CLEAN.replace("Köln", '"K\nöln"') + "\nx,1,?\n", "line 10, column 'mass'"),
        (CLEAN.replace("30.5", '"1,030.5"'), "line 4.*thousands separator"),
        (CLEAN.replace("30.5", "30 kg"), "line 4.*without units"),
        (CLEAN.replace("30.5", "(2.641)"), "line 4.*brackets"),
        (SEMICOLONS.replace("30.5", "30,5"), "line 4.*decimal mark"),
        (CLEAN.replace("30.5", "30,5"), r"line 4: 4 field\(s\) where the table has 3"),
        (CLEAN.replace(",30.5", ""), r"line 4: 2 field\(s\)"),
        ("größe,mass\n1,5,2,5\n3,5,4,5\n", r"line 1: 2 field\(s\)"),
        ('größe,mass,note\n1,2,x\n3,4,"open\n5,6,y\n', "line 3.*quote"),
        ("größe;mass\n1,234;5\n2,345;6\n", "line 2.*'1,234' could set off.*--decimal"),
        ("land,2019,2020\nA,5,9\nB,7,1\n", "line 1.*names or data.*--header"),
        (CLEAN + "Total,402.25,85.5\n", "line 6.*totals"),
        (CLEAN.replace("town", "mass"), "columns 1 and 3 are both called 'mass'"),
        (CLEAN.replace("mass", "m"), "no column 'mass'. It has town, größe, m"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged or cut short"),
        (b"PAR1 and no more", "damaged or cut short"),
        (b"PK\3\4 and no more", "not a readable workbook"),
        (bytes(range(256)) * 4, "is not CSV"),
    ],
)
def test_a_refusal_names_the_cause(read, content, message):
    with pytest.raises(TableError, match=rf"data\.csv.*{message}"):
        read(content)


def test_an_encoding_that_shows_late_is_named_and_can_be_given(read):
    content = ("a,b\n" + "1,x\n" * 100_000 + "2,é\n").encode("cp1252")
    with pytest.raises(TableError, match="--encoding"):
        read(content, ["a"])
    assert read(content, ["a"], encoding="cp1252")[-1] == 2


def test_utf_8_that_shows_late_is_read_as_such(tmp_path):
    (tmp_path / "late.csv").write_text("a,b\n" + "1,x\n" * 100_000 + "2,é\n", "utf-8")
    *_, last = open_table(tmp_path / "late.csv").batches()
    assert last[1][-1].as_py() == "é"


def test_options_settle_what_is_ambiguous(read):
    assert read("a;b\n1,234;5\n", None, decimal=",").tolist() == [[1.234, 5]]
    assert read("2019,2020\n5,9\n", ["2020"], header=True).tolist() == [[9]]
    assert read("T\n1 2\n5 9\n", None, header=False, skip=1, delimiter=" ").shape == (2, 2)
    assert np.isnan(read("a,b\n?,-999\n1,2\n3,4\n", None, na=["?", "-999"])[0]).all()


def test_a_number_that_marks_gaps_does_so_however_it_is_spelt(read):
    rows = read("a,b\n1.5,-999.0\n-9.99e2,2\n3,4\n", None, na=["-999"])
    np.testing.assert_array_equal(rows, [[1.5, np.nan], [np.nan, 2], [3, 4]])


def test_a_workbook_gives_the_same_values_and_names_its_lines(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "data.xlsx"
    for row in (
        [],
        ["Survey"],
        HEADER.split(","),
        *(["x", a, None if b != b else b] for a, b in VALUES),
    ):
        book.active.append(row)
    book.active.insert_rows(5)
    book.create_sheet("Cover", 0).append(["Exported today"])
    book.active = 1
    book.save(path)
    np.testing.assert_array_equal(stacked(open_table(path).select(["größe", "mass"])), VALUES)
    book.active["C7"] = "#DIV/0!"
    book.save(path)
    with pytest.raises(TableError, match="line 7, column 'mass': '#DIV/0!'"):
        stacked(open_table(path).select("mass"))
    with pytest.raises(TableError, match="no sheet 'Other'"):
        open_table(path, sheet="Other")


def test_a_parquet_folder_is_read_in_order_whatever_its_parts_types(tmp_path):
    (tmp_path / "day=7").mkdir()
    (tmp_path / "day=7" / "_SUCCESS").touch()
    for number, values in {1: [1], 2: [2.5, None], 3: [None], 4: [], 10: [10]}.items():
        pq.write_table(pa.table({"a": values}), tmp_path / "day=7" / f"part.{number}.parquet")
    table = open_table(tmp_path)
    assert (table.names, table.n_rows) == (("a", "day"), 5)
    np.testing.assert_array_equal(stacked(table).T, [[1, 2.5, np.nan, np.nan, 10], [7] * 5])
    assert stacked(table.select("day")).tolist() == [[7]] * 5


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "i8", "?"])
@pytest.mark.parametrize("order", "CF")
def test_npy_keeps_float32_and_widens_the_rest(tmp_path, rng, dtype, order):
    X = np.array(rng.integers(0, 9, (70_000, 9)), dtype, order=order)
    np.save(tmp_path / "x.npy", X)
    expected = X.astype("f4" if dtype == "f4" else "f8")
    np.testing.assert_array_equal(stacked(open_table(tmp_path / "x.npy")), expected, strict=True)


def test_pickled_objects_are_not_loaded(tmp_path):
    np.save(tmp_path / "x.npy", np.array([[{}]]))
    with pytest.raises(TableError, match="objects"):
        open_table(tmp_path / "x.npy")


@given(content=st.sampled_from(list(SAVED_AS.values())[:8]).flatmap(damaged))
def test_damaged_text_is_read_or_refused(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes(content)
    try:
        assert stacked(open_table(path).select("mass")).shape[1] == 1
    except TableError:
        return
