import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image, ImageSequence

import csom
from csom import plot


def frames(path):
    with Image.open(path) as gif:
        return [
            np.asarray(frame.convert("RGB"), dtype=int) for frame in ImageSequence.Iterator(gif)
        ]


@pytest.mark.parametrize("n_features", [2, 3, 5])
def test_a_run_becomes_a_gif_and_the_map_is_fitted_as_usual(n_features, rng, tmp_path):
    X = rng.random((60, n_features))
    som = plot.animate(csom.SOM((3, 5)), X, tmp_path / "run.gif", max_frames=3, dpi=40)
    assert [frame.shape for frame in frames(tmp_path / "run.gif")] == [(180, 200, 3)] * 3
    np.testing.assert_array_equal(som.codebook_, csom.SOM((3, 5)).fit(X).codebook_)
    assert not plt.get_fignums()


def test_the_last_frame_is_the_start_that_won(rng, tmp_path):
    som = csom.SOM((1, 3), algorithm="online", init="random", epochs=2, n_init=4)
    plot.animate(som, rng.random((40, 3)), tmp_path / "run.gif", max_frames=1, dpi=40)
    (frame,) = frames(tmp_path / "run.gif")
    for prototype in som.codebook_:
        assert (np.abs(frame - 255 * prototype).max(axis=2) < 5).sum() > 1000


def test_a_callback_can_stop_the_run(rng, tmp_path):
    path, som = tmp_path / "run.gif", csom.SOM((3, 4), algorithm="batch")
    plot.animate(som, rng.random((60, 2)), path, dpi=40, callback=lambda step: step.index == 1)
    assert len(frames(path)) == 2


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("run.mp4", {}, "End it in"),
        ("absent/run.gif", {}, "no folder"),
        ("run.gif", {"fps": 0}, "fps"),
        ("run.gif", {"view": "hits"}, "not known"),
    ],
)
def test_mistakes_are_found_before_training(name, options, message, tmp_path):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        plot.animate(csom.SOM(), "not data", tmp_path / name, **options)
