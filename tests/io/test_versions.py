"""A file of each format version, which every later release must read as it was meant.

Never write one again. For a new version, run ``python -m tests.io.test_versions``.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import csom
from csom import _storage

FIXTURES = Path(__file__).with_name("fixtures")
NAMES = ["length", "mass", "größe"]
SETTINGS = {
    "shape": (4, 3),
    "topology": "hexagonal",
    "scale": "standard",
    "missing": "mask",
    "feature_weights": {"mass": 2.0},
}


def rows(first, stop):
    """Rows with gaps, from arithmetic that no NumPy release changes."""
    index = np.arange(first, stop)[:, None]
    values = index * [37, 59, 83] % [101, 103, 107] * [0.01, 50.0, 1.0]
    return pd.DataFrame(np.where((index + np.array([0, 3, 5])) % 11, values, np.nan), columns=NAMES)


@pytest.mark.parametrize("version", range(1, _storage.VERSION + 1))
def test_a_file_of_each_version_answers_and_streams_as_when_it_was_written(version):
    path = FIXTURES / f"version-{version}.csom"
    som, expected = csom.load(path), json.loads(path.with_suffix(".json").read_text())
    assert _storage.PREAMBLE.unpack_from(path.read_bytes())[1] == version
    assert som.get_params().items() >= SETTINGS.items()
    assert som.feature_names_in_.tolist() == NAMES
    assert (som.n_samples_seen_, som.frozen_) == (105, False)

    units, distances = som.match(rows(200, 212)[NAMES[::-1]])
    assert units.ravel().tolist() == expected["units"]
    np.testing.assert_allclose(distances.ravel(), expected["distances"], rtol=1e-12)
    # Too few rows to train again, so this depends on the saved masses and on no tuning.
    som.partial_fit(rows(105, 110))
    np.testing.assert_allclose(som.codebook_[0], expected["folded"], rtol=1e-6)
    kept, _ = som._fit.stream.ordering.reservoir.sample()
    np.testing.assert_array_equal(kept, rows(0, 110))
    assert som.partial_fit(rows(110, 300), freeze_after=0).frozen_


if __name__ == "__main__":
    path = FIXTURES / f"version-{_storage.VERSION}.csom"
    path.touch(exist_ok=False)
    som = csom.SOM(**SETTINGS).partial_fit(rows(0, 100)).partial_fit(rows(100, 105))
    som.save(path)
    units, distances = (answer.ravel().tolist() for answer in som.match(rows(200, 212)))
    folded = som.partial_fit(rows(105, 110)).codebook_[0].tolist()
    answers = {"units": units, "distances": distances, "folded": folded}
    path.with_suffix(".json").write_text(json.dumps(answers, indent=1) + "\n")
