import signal

import numpy as np
import pytest
from hypothesis import settings

from csom._core import runtime

settings.register_profile("csom", derandomize=True, deadline=None, database=None)
settings.load_profile("csom")

# A shell starts background jobs with Ctrl-C ignored, and the tests of it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=runtime.simd_targets())
def simd_target(request):
    """Run the test once on each SIMD target that this machine has."""
    original = runtime.simd_target()
    runtime.set_simd_target(request.param)
    yield request.param
    runtime.set_simd_target(original)
