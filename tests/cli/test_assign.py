import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import csom

ASSIGN = "assign map.csom data.csv"


def test_every_line_is_kept_and_extended(run, frame, model):
    assert run(ASSIGN, "-o", "out.csv").status == 0
    before, after = (Path(name).read_text().splitlines() for name in ("data.csv", "out.csv"))
    assert [line.rsplit(",", 4)[0] for line in after] == before
    assert after[0].endswith(",unit,row,col,distance")
    assert after[6].endswith(",-1,,,")
    out = pd.read_csv("out.csv")
    units, distances = model.match(frame[["width", "mass"]])
    np.testing.assert_allclose(out[["unit", "distance"]], np.hstack([units, distances]), rtol=1e-12)
    assert (out.row * 6 + out.col).fillna(-1).tolist() == out.unit.tolist()


def test_values_keep_their_spelling_but_formulas_are_escaped(run, model):
    kept = ["007", "+44", "-1e3", "-", "NA", " a ", '"x, ""y"""', '"two\nlines"', "a=b"]
    formulas = ["=1+1", "@SUM(A1)", "+44 20 7946", "-A1", "\t=A1"]
    lines = [f"{text},+1.50,1E2" for text in kept + formulas]
    Path("data.csv").write_text("\n".join(["=note,width,mass", *lines]))
    result, verbatim = run(ASSIGN, "-q"), run(ASSIGN, "-q", "--verbatim")
    assert all(f"\n{line}," in verbatim.out for line in lines)
    assert (result.out.replace("'", ""), verbatim.err) == (verbatim.out, "")
    assert all(f"'{text}," in result.out for text in ["=note", *formulas])
    assert result.out.count("'") == 6
    assert "6 cells" in result.err


def test_a_european_file_stays_european(run, frame, model):
    frame.to_csv("data.csv", sep=";", decimal=",", encoding="utf-16", index=False)
    run(ASSIGN, "-o", "out.csv")
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbfcode;kind;")
    assert pd.read_csv("out.csv", sep=";", decimal=",").distance.dtype == float


@pytest.mark.parametrize("source", ["data.tsv.gz", "data.parquet", "data.xlsx"])
@pytest.mark.parametrize("target", ["out.csv", "out.tsv.gz", "out.parquet"])
def test_formats_mix(run, frame, model, source, target):
    frame = frame[["mass", "code", "width", "kind"]]
    frame.to_csv("data.tsv.gz", sep="\t", index=False)
    frame.to_parquet("data.parquet")
    frame.to_excel("data.xlsx", index=False)
    assert run(f"assign map.csom {source} -o {target}").status == 0
    if target.endswith("parquet"):
        out = pd.read_parquet(target)
    else:
        out = pd.read_csv(target, sep="\t" if "tsv" in target else ",", dtype={"code": str})
    assert list(out)[:4] == list(frame)
    assert out.code.tolist() == frame.code.tolist()
    np.testing.assert_array_equal(out.unit, model.predict(frame[["width", "mass"]]))


def test_columns_of_one_type_keep_their_own_cells(run, frame, model):
    labels = {side: pd.Categorical([f"{side}{n}" for n in range(120)]) for side in "ab"}
    frame = frame.assign(**labels, count=np.arange(120), ratio=np.float32(0.5))
    frame = frame[["a", "width", "code", "count", "b", "ratio", "mass", "kind"]]
    frame.to_parquet("data.parquet")
    run("assign map.csom data.parquet -o out.csv")
    out = pd.read_csv("out.csv", dtype={"code": str})
    assert out[list(frame)].to_csv() == frame.to_csv()


def test_unnamed_columns_are_matched_by_position(run, frame, model):
    rows = frame[["width", "mass"]].to_numpy()
    np.save("data.npy", rows)
    frame.to_csv("data.csv", header=False, index=False)
    assert "by position" in run("assign map.csom data.npy -o out.npy").err
    assert "column_3, column_4 as width, mass" in run(ASSIGN, "-o", "out.csv").err
    np.testing.assert_array_equal(np.load("out.npy")[:, 2], model.predict(rows))
    np.testing.assert_array_equal(pd.read_csv("out.csv").unit, model.predict(rows))
    assert "only numbers" in run(ASSIGN, "-o", "text.npy").err


def test_clusters_and_anomalies_come_from_the_reference(run, model):
    Path("new.csv").write_text("width,mass\n0,0\n12,1200\n0.2,10\n60,-900\n,\n1,\n")
    options = "--clusters --false-alarm-rate 0.1 --reference data.csv -o out.csv"
    assert run(f"assign map.csom new.csv {options} --json").facts["clusters"] == 2
    out = pd.read_csv("out.csv")
    assert out.cluster[0] == out.cluster[2] != out.cluster[1]
    assert out.anomaly[:4].tolist() == [0, 0, 0, 1]
    assert out.iloc[4, 3:].isna().all()


def test_saved_clusters_bring_their_column(run, frame, model):
    clusters = csom.cluster(model, n_clusters=3)
    clusters.save("map.csom")
    run(ASSIGN, "-o", "out.csv")
    expected = clusters.predict(frame[["width", "mass"]])
    np.testing.assert_array_equal(pd.read_csv("out.csv").cluster.fillna(-1), expected)


def test_a_feature_without_values_gets_a_warning(run, frame, model):
    frame.assign(mass=None).to_csv("data.csv", index=False)
    assert "no values in mass" in run(ASSIGN, "-q").err


def test_a_taken_name_needs_a_prefix(run, frame, model):
    frame.assign(unit="kg").to_csv("data.csv", index=False)
    assert "--prefix" in run(ASSIGN).refusal
    assert ",unit,som_unit,som_row," in run(ASSIGN, "--prefix", "som_").out


def test_a_late_error_leaves_the_old_output_and_no_draft(run, model):
    Path("out.csv").write_text("old")
    Path("data.csv").write_text("width,mass\n" + "1.25,2000.5\n" * 300_000 + "1,inf\n")
    assert "line 300002, column 'mass': infinity" in run(ASSIGN, "-o", "out.csv").refusal
    assert Path("out.csv").read_text() == "old"
    assert sorted(os.listdir()) == ["data.csv", "map.csom", "out.csv"]


@pytest.mark.skipif(os.name != "posix", reason="makes links")
def test_no_input_is_overwritten_under_any_name(run, model):
    os.symlink("data.csv", "soft.csv")
    os.link("data.csv", "hard.csv")
    for output in ("data.csv", "soft.csv", "hard.csv", "map.csom"):
        assert "would overwrite" in run(ASSIGN, "--format", "csv", "-o", output).refusal
