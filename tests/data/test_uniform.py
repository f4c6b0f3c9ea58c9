import numpy as np

from csom._data.uniform import UniformSample


def test_the_sample_is_bounded_ordered_and_even():
    sample = UniformSample(1000)
    for part in np.split(np.arange(100_000), 200):
        sample.add(part, -part)
    kept, negated = sample.columns()
    assert len(kept) == 1000
    assert (np.diff(kept) > 0).all()
    assert (kept == -negated).all()
    assert np.bincount(kept // 25_000).min() > 200
