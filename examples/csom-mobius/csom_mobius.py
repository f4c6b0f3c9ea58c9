"""A Möbius strip. Once this package is installed, ``csom.SOM((6, 40), "mobius")`` works."""

import numpy as np


def mobius(a, b, shape):
    """The last column meets the first upside down; take the shorter of the two ways round."""
    rows, cols = shape
    across = np.abs(a[..., 1] - b[..., 1])
    direct = np.hypot(a[..., 0] - b[..., 0], across)
    through_the_seam = np.hypot(a[..., 0] - (rows - 1 - b[..., 0]), cols - across)
    return np.minimum(direct, through_the_seam)
