from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import csom
from csom.cli import _rows
from csom.topology import _registry
from tests.grids import manhattan
from tests.outside import outside_file

FIT = "fit data.csv -o map.csom --json"


def test_the_defaults_standardize_mask_and_say_what_was_used(run, frame):
    printed = run("fit data.csv -o map.csom").out
    for fact in ("120 rows", "width, mass", "code (id); kind (text)", "3, masked"):
        assert fact in printed
    expected = csom.SOM(scale="standard", missing="mask").fit(frame[["width", "mass"]].drop(5))
    np.testing.assert_array_equal(csom.load("map.csom").codebook_, expected.codebook_)


def test_what_is_no_feature_is_left_out_with_its_reason(run, rng):
    n = 3000
    days = pd.date_range("2020-01-01", periods=n)
    whole = rng.integers(1, 10**6, n)
    left_out = {
        "customerID": (whole, "id"),
        "n": (np.arange(n) + 5, "row counter"),
        "day": (days, "date"),
        "sold": (days.strftime("%d.%m.%Y"), "date"),
        "order_date": (days.strftime("%Y%m%d"), "date"),
        "street": ([f"{k} Main St" for k in whole], "text"),
        "network": (rng.choice(["4G", "5G"], n), "text"),
        "blank": (None, "empty"),
    }
    used = {"paid": whole, "id_ratio": rng.random(n), "late": [None] * (n - 2) + [1.5, 7]}
    frame = pd.DataFrame({name: values for name, (values, _) in left_out.items()} | used)
    frame.to_csv("data.csv", index=False)
    frame.to_parquet("data.parquet")
    for name in ("data.csv", "data.parquet"):
        facts = run(f"fit {name} -o map.csom --json --shape 3x3").facts
        assert facts["columns"] == list(used)
        assert facts["left_out"] == {name: reason for name, (_, reason) in left_out.items()}


@pytest.mark.parametrize("rows", [[0], [77], range(10, 100)], ids=["first", "one", "most"])
def test_a_stray_word_is_an_error_and_never_a_dropped_column(run, frame, rows):
    frame = frame.astype(object)
    frame.loc[rows, "mass"] = "unknown"
    frame.to_csv("data.csv", index=False)
    assert f"line {rows[0] + 2}, column 'mass': 'unknown'" in run(FIT).refusal
    assert not Path("map.csom").exists()
    assert run(FIT, "--na", "unknown").facts["columns"] == ["width", "mass"]


@pytest.mark.parametrize("time_of_day", [0, 0.25])
def test_what_may_be_spreadsheet_dates_must_be_settled(run, frame, rng, time_of_day):
    days = rng.integers(45_000, 45_400, len(frame)) + time_of_day
    frame.assign(joined=days).to_csv("data.csv", index=False)
    assert "'joined' could be quantities, or dates" in run(FIT).refusal
    assert "joined" in run(FIT, "--include", "joined").facts["columns"]
    assert "joined" not in run(FIT, "--exclude", "joined").facts["columns"]


def test_a_column_is_judged_by_more_than_its_first_rows(run, rng):
    codes = [f"{code:05}" for code in np.sort(rng.integers(1000, 99_999, 300))[::-1]]
    steps = np.arange(300) % 100
    pd.DataFrame({"county": codes, "step": steps}).to_csv("data.csv", index=False)
    assert run(FIT).facts["left_out"] == {"county": "id"}


def test_a_gap_code_holds_in_other_tools_files(run):
    Path("data.dat").write_text("2\n1.5 -999\n2.5 7.5\n3.5 1.5\n")
    assert run("fit data.dat -o map.csom --json --na -999").facts["gaps"]["column_2"] == 1


def test_columns_can_be_named_and_excluded(run, frame):
    assert run(FIT, "--columns", "Mass, code").facts["columns"] == ["mass", "code"]
    assert run(FIT, "--exclude", "width").facts["columns"] == ["mass"]
    assert "no column 'mas'" in run(FIT, "--exclude", "mas").refusal
    assert "no numeric columns" in run(FIT, "--exclude", "width,mass").refusal


def test_training_options_reach_the_map(run, frame, monkeypatch):
    monkeypatch.setitem(_registry._registered, "blocks", manhattan)
    options = (
        "--shape 3x5 --topology blocks --algorithm online --epochs 2 --sigma 2: --seed 4 "
        "--learning-rate 0.3:0.1 --scale range --metric manhattan --init sample --threads 1"
    )
    assert run(f"{FIT} {options}").facts["topology"] == "blocks"
    som = csom.load("map.csom")
    assert (som.shape, som.sigma, som.learning_rate) == ((3, 5), (2, None), (0.3, 0.1))
    assert (som.scale, som.metric, som.random_state, som.epochs) == ("range", "manhattan", 4, 2)
    assert run(FIT, "--metric", "cosine").facts["scale"] is None


def test_a_checkpoint_lasts_until_the_model_is_saved(run, frame, monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(csom.SOM, "save", interrupt)
        assert run(FIT, "--checkpoint", "state").status == 130
    assert Path("state").exists()
    assert run(FIT, "--checkpoint", "state").facts == run(FIT).facts
    assert not Path("state").exists()


def test_a_table_too_large_to_hold_is_streamed(run, frame, monkeypatch):
    line = f"{FIT} --shape 4x6 --algorithm batch"
    run(line)
    held = csom.load("map.csom")
    monkeypatch.setattr(_rows, "SAMPLED_VALUES", 100)
    assert run(line).facts["rows_scored"] == 50
    streamed = csom.load("map.csom")
    assert streamed.score(frame[["width", "mass"]]) == pytest.approx(
        held.score(frame[["width", "mass"]]), rel=0.05
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--shape 20by30", "not a shape like 20x30"),
        ("--topology hexagnal", "Did you mean 'hexagonal'"),
        ("--epochs 0", "epochs"),
        ("--missing error", "line 5, column 'mass': a gap"),
        ("--shape 999999x999999", "memory"),
        ("--encoding klingon", "no encoding"),
        ("--skip -1", "skip"),
        ("-o absent/map.csom", "folder"),
        ("-o ./data.csv", "overwrite"),
        ("-o map.cod", "export writes other formats"),
    ],
)
def test_a_mistake_gets_one_line(run, frame, options, cause):
    assert cause in run(f"{FIT} {options}").refusal


def test_compare_ranks_topologies(run):
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 400)
    np.save("circle.npy", np.column_stack([np.cos(angle), np.sin(angle)]))
    line = "compare circle.npy --topologies chain,ring --shape 1x20 --seeds 2"
    assert run(line, "--json").facts["best"] == "ring"
    assert "chain" in run(line).out


@pytest.mark.parametrize(
    ("name", "n_columns", "left_out"),
    [
        ("penguins.csv", 4, ["species", "island", "sex"]),
        ("kohonen_yeast.csv", 73, ["class"]),
        ("Hepta.lrn", 3, ["key"]),
        ("animal.dat", 13, ["column_14"]),
    ],
)
def test_real_files(run, name, n_columns, left_out):
    facts = run("fit -o map.csom --json", outside_file(name)).facts
    assert (len(facts["columns"]), list(facts["left_out"])) == (n_columns, left_out)
    assert (
        run("assign map.csom -o out.csv --json", outside_file(name)).facts["rows"] == facts["rows"]
    )
