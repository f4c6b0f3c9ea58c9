# One row as the metric sees it: what a gap or a metric means to a search of dense rows.

from libc.math cimport isfinite, isnan, sqrt

from .prototypes cimport COSINE, MANHATTAN, Codebook, to_direction, values_of


cdef enum:
    ROW_SCRATCH = 4    # lines of float64 that staging a row needs


cdef enum Verdict:     # of staging; a row without a unit reports it in the unit's place
    USABLE = 0
    UNOBSERVED = -1
    UNUSABLE = -2


cdef struct Row:
    const void* values
    bint is_double
    const double* factors    # 0 at a gap
    const double* observed   # 1, or 0 at a gap; NULL if there is none
    double stretch           # features / observed features
    double* scratch          # [ROW_SCRATCH][features]; the first line holds changed values


cdef inline bint is_staged_in_place(const Codebook* codebook, bint is_double) noexcept nogil:
    return codebook.metric != COSINE and (is_double or codebook.frames_float32)


cdef inline Verdict stage(
    const Codebook* codebook, const void* x, bint is_double, bint may_have_gaps, Row* row
) noexcept nogil:
    """Make `row` the values of x that are compared: with gaps masked, and under cosine, scaled."""
    cdef double squared
    row.values, row.is_double = x, is_double
    row.factors, row.observed, row.stretch = codebook.factors, NULL, 1
    if may_have_gaps and not mask_gaps(codebook, row):
        return UNOBSERVED
    if is_staged_in_place(codebook, row.is_double):
        return USABLE
    if codebook.metric == COSINE:
        squared = to_direction(codebook, row.values, row.is_double, row.factors, row.scratch)
    else:
        squared = 1
        codebook.kernels.widen(x, is_double, codebook.frame.features, 1, row.scratch)
    row.values, row.is_double = row.scratch, True
    return UNOBSERVED if squared == 0 else USABLE if isfinite(squared) else UNUSABLE


cdef inline Py_ssize_t mask_gaps(const Codebook* codebook, Row* row) noexcept nogil:
    """Returns the number of observed values. A gap takes the value that the frame maps to 0."""
    cdef Py_ssize_t j, count = 0, d = codebook.frame.features
    cdef double* values = row.scratch
    cdef double* observed = values + d
    cdef double* factors = observed + d
    cdef bint is_cosine = codebook.metric == COSINE
    cdef const double* filling = codebook.zeros if is_cosine else codebook.frame.centre
    cdef double value, other
    codebook.kernels.widen(row.values, row.is_double, d, 1, values)
    for j in range(d):
        value, other = values[j], filling[j]
        observed[j] = 0 if isnan(value) else 1
        values[j] = other if isnan(value) else value
    for j in range(d):
        factors[j] = observed[j] * codebook.factors[j]
        count += <Py_ssize_t>observed[j]
    if count < d:
        row.values, row.is_double = values, True
        row.factors, row.observed, row.stretch = factors, observed, <double>d / count
    return count


cdef inline bint needs_float64(const Codebook* codebook, const Row* row) noexcept nogil:
    """Under cosine, gaps change each prototype's direction, so the frame's copy is of no use."""
    return row.observed != NULL and codebook.metric == COSINE


cdef inline double defining_sum(
    const Codebook* codebook, const Row* row, Py_ssize_t unit
) noexcept nogil:
    """What the best-matching unit has the least of."""
    cdef Py_ssize_t d = codebook.frame.features
    cdef const double* w = values_of(codebook, unit)
    if needs_float64(codebook, row):
        if to_direction(codebook, w, True, row.factors, row.scratch + 3 * d) == 0:
            return 2  # as for a right angle
        w = row.scratch + 3 * d
    return codebook.kernels.exact_sum(
        row.values, row.is_double, codebook.metric == MANHATTAN, w, row.factors, 0, d
    )


cdef inline double distance_of(const Codebook* codebook, const Row* row, double sum) noexcept nogil:
    if codebook.metric == COSINE:
        return sum / 2  # 1 - cos, for unit vectors, without its cancellation
    return sum * row.stretch if codebook.metric == MANHATTAN else sqrt(sum * row.stretch)
