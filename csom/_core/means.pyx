"""The last part of a batch step: from smoothed sums to prototypes, in one pass over memory."""


def move_to_means(
    double[:, ::1] codebook,
    const double[:, :] sums,
    const double[::1] origin,
    const double[::1] low,
    const double[::1] high,
):
    """Set each prototype to ``origin + sum / weight``; one with no weight stays as it is.

    `sums` is ``(n_units, n_features + 1)``, with the weight last. A mean lies between `low` and
    `high`, so clipping to them only undoes rounding.
    """
    cdef Py_ssize_t n_units = codebook.shape[0], n_features = codebook.shape[1], unit, j
    cdef double weight, mean
    cdef const double* total
    if (
        sums.shape[0] != n_units
        or sums.shape[1] != n_features + 1
        or sums.strides[1] != sizeof(double)
        or not origin.shape[0] == low.shape[0] == high.shape[0] == n_features
    ):
        raise ValueError("The sums and bounds do not match the codebook's shape.")
    with nogil:
        for unit in range(n_units):
            total = &sums[unit, 0]
            weight = total[n_features]
            if weight > 0:
                for j in range(n_features):
                    mean = origin[j] + total[j] / weight
                    mean = mean if mean > low[j] else low[j]
                    codebook[unit, j] = mean if mean < high[j] else high[j]
