import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import csom
from csom import plot
from tests.plot import drawn

NAMES = ["cost in $ or $", "_mass", "age < 5"]


@pytest.fixture
def frame(rng):
    return pd.DataFrame(rng.random((60, 3)), columns=NAMES)


def test_a_frames_columns_name_the_planes_and_axes(frame):
    som = csom.SOM((3, 5)).fit(frame)
    assert [ax.get_title() for ax in plot.components(som).axes[::2]] == NAMES
    ax = plot.mesh(som, frame[NAMES[::-1]], features=NAMES[:2])
    np.testing.assert_array_equal(drawn.artist(ax, "rows").get_xydata(), frame[NAMES[:2]])
    assert drawn.artists(plot.codebook(som), "profiles")
    assert "age &lt; 5" in som._repr_html_()


def test_rows_with_nothing_observed_are_left_out(frame):
    X = frame.to_numpy(copy=True)
    X[0], X[1:, 0][::2], X[2:, 1][::2] = np.nan, np.nan, np.nan
    som = csom.SOM((3, 5), missing="mask").fit(X)
    assert len(drawn.artist(plot.samples(som, X, np.arange(60) % 2), "samples").get_offsets()) == 59
    assert plot.trajectory(som, X).collections[-1].get_array()[0] == 1
    assert np.isfinite(drawn.artist(plot.mesh(som, X), "prototypes").get_xydata()).all()


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("source", ["sparse", "path", "chunks"])
def test_every_source_and_metric_is_drawn(source, metric, frame, tmp_path):
    rows = frame.to_numpy()
    frame.to_csv(tmp_path / "rows.csv", index=False)
    X = {
        "sparse": sparse.csr_array(rows),
        "path": tmp_path / "rows.csv",
        "chunks": lambda: iter(np.array_split(rows, 3)),
    }[source]
    som = csom.SOM((3, 5), metric=metric).fit(X)
    assert drawn.artist(plot.hits(som, X)).get_array().sum() == 60
    assert len(drawn.artist(plot.samples(som, X), "samples").get_offsets()) == 60
    shown = drawn.artist(plot.mesh(som, X, features=(0, 2)), "rows").get_xydata()
    if metric == "cosine":
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    np.testing.assert_allclose(np.sort(shown, axis=0), np.sort(rows[:, [0, 2]], axis=0))
    plot.mesh(som, X)
    plot.u_matrix(som, between=True)


@pytest.mark.parametrize(
    "y",
    [[0, 1, None], ["0", "1", np.nan], np.ma.masked_equal([0, 1, 2], 2)],
    ids=["None", "NaN among text", "masked"],
)
def test_a_missing_label_is_no_class(y):
    som = csom.SOM.from_codebook(np.eye(3), (1, 3))
    for ax in (plot.pies(som, np.eye(3), y), plot.clusters(som, y)):
        assert [text.get_text() for text in ax.get_legend().get_texts()] == ["0", "1"]


def test_numbers_beside_none_are_still_quantities():
    som, numbers = csom.SOM.from_codebook(np.eye(3), (1, 3)), [0.5, None, 2.5]
    for ax in (plot.values(som, numbers), plot.samples(som, np.eye(3), numbers)):
        assert ax.collections[-1].get_clim() == (0.5, 2.5)
