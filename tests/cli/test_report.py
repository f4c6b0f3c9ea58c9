from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import csom
from tests.grids import manhattan
from tests.outside import outside_file

REPORT = "report map.csom data.csv --json"


class Page(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(Path("report.html").read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_the_report_is_whole_self_contained_and_escaped(run, frame):
    markup = '"><script>$x^$</script>'
    frame = frame.rename(columns={"width": markup, "kind": f"{markup}2"}).replace("small", markup)
    frame.loc[9, ["code", "mass"]] = "<iframe>", 1500
    frame.loc[9, markup] = -1
    frame.drop(9).to_csv("train.csv", index=False)
    frame.to_csv("data.csv", index=False)
    run("fit train.csv -o map.csom")
    facts, page = run(REPORT).facts, Page()
    assert (facts["clusters"], facts["unusual_rows"][0]) == (2, 10)
    som, rows = csom.load("map.csom"), frame[[markup, "mass"]]
    assert facts["quantization_error"] == pytest.approx(som.quantization_error(rows))
    for text in (
        "Quality",
        "Diagnosis",
        "U-matrix",
        "Hits",
        "Component planes",
        markup,
        "<iframe>",
    ):
        assert text in page.text
    assert not page.tags & {"script", "iframe", "link", "a"}
    sources = [value for name, value in page.attributes if name == "src"]
    assert len(sources) == 5
    assert all(source.startswith("data:image/png") for source in sources)


@pytest.mark.parametrize(
    ("shape", "topology", "n_rows"),
    [((4, 6), manhattan, 80), ((1, 1), "rectangular", 1), ((1, 42), "spherical", 3)],
)
def test_odd_maps_and_tiny_tables_get_a_report(run, rng, shape, topology, n_rows):
    rows = rng.random((n_rows, 2))
    np.save("data.npy", rows)
    csom.SOM(shape, topology).fit(rows).save("map.csom")
    assert run("report map.csom data.npy --json").facts["rows"] == n_rows


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_every_metric_gets_a_diagnosis_despite_gaps(run, frame, metric):
    run("fit data.csv -o map.csom --shape 4x6 --metric", metric)
    facts = run(REPORT).facts
    assert facts["diagnosis"] is not None
    assert (facts["explained_variance"] is None) == (metric != "euclidean")


def test_penguins_with_no_options(run):
    penguins = outside_file("penguins.csv")
    run("fit -o map.csom", penguins)
    facts = run("report map.csom --json", penguins).facts
    assert (facts["rows"], facts["rows_without_values"], facts["diagnosis"]) == (344, 2, [])
    assert "Gentoo 100%" in Page().text
