"""Other people's data, which the project does not hold."""

import os
from pathlib import Path

import pytest


def outside_file(name):
    """Return a file of the folder that CSOM_TEST_DATA names, or skip the test."""
    path = Path(os.environ.get("CSOM_TEST_DATA", "absent"), name)
    if not path.is_file():
        pytest.skip(f"CSOM_TEST_DATA does not hold {name}")
    return path
