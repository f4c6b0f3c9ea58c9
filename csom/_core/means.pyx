"""The last part of a batch step: from smoothed sums to prototypes, in one pass over memory."""


def move_to_means(
    double[:, ::1] codebook,
    const double[:, :] sums,
    const double[::1] origin,
    const double[::1] low,
    const double[::1] high,
):
    """Set each prototype to ``origin + sum / weight``; one with no weight stays as it is.

    `sums` is ``(n_units, n_features + 1)``, with the weight last; for rows with gaps, a weight
    for each component follows. A mean lies between `low` and `high`, so clipping to them only
    undoes rounding.
    """
    cdef Py_ssize_t n_units = codebook.shape[0], n_features = codebook.shape[1], unit, j
    cdef double weight
    cdef const double* total
    cdef bint has_gaps = sums.shape[1] == 2 * n_features + 1
    if (
        sums.shape[0] != n_units
        or not (has_gaps or sums.shape[1] == n_features + 1)
        or sums.strides[1] != sizeof(double)
        or not origin.shape[0] == low.shape[0] == high.shape[0] == n_features
    ):
        raise ValueError("The sums and bounds do not match the codebook's shape.")
    with nogil:
        for unit in range(n_units):
            total = &sums[unit, 0]
            weight = total[n_features]
            if has_gaps:
                for j in range(n_features):
                    weight = total[n_features + 1 + j]
                    if weight > 0:
                        codebook[unit, j] = within(origin[j] + total[j] / weight, low[j], high[j])
            elif weight > 0:
                for j in range(n_features):
                    codebook[unit, j] = within(origin[j] + total[j] / weight, low[j], high[j])


cdef inline double within(double mean, double low, double high) noexcept nogil:
    mean = mean if mean > low else low
    return mean if mean < high else high
