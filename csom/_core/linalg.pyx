"""Linear algebra that gives the same bytes at any thread count, which BLAS does not."""

import numpy as np

from libc.math cimport sqrt
from libc.stdint cimport uint64_t

from .kernels cimport Kernels, Product
from .rows cimport Strided, ceil_divide, view_strided
from .runtime cimport kernels, run_tasks, team_size


cdef enum:
    TASK_ROWS = 48
    TASK_COLUMNS = 128
    ITEM = 8  # bytes in a float64

cdef double RANK_TOLERANCE = 1e-13  # of the largest variance; less than this is rounding
cdef double START_NOISE = 1e-6  # so that no start is orthogonal to the data


cdef struct Batch:
    const Kernels* kernels
    Product first
    Py_ssize_t a_stride, b_stride, out_stride
    Py_ssize_t row_blocks, column_blocks


cdef void multiply_block(void* job, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Batch* batch = <Batch*>job
    cdef Py_ssize_t row = task % batch.row_blocks * TASK_ROWS
    cdef Py_ssize_t column = task // batch.row_blocks % batch.column_blocks * TASK_COLUMNS
    cdef Py_ssize_t matrix = task // (batch.row_blocks * batch.column_blocks)
    cdef Product block = batch.first
    block.a += matrix * batch.a_stride + row * block.a_row_stride
    block.b += matrix * batch.b_stride + column
    block.out += matrix * batch.out_stride + row * block.out_row_stride + column
    block.rows = min(block.rows - row, <Py_ssize_t>TASK_ROWS)
    block.columns = min(block.columns - column, <Py_ssize_t>TASK_COLUMNS)
    batch.kernels.multiply(&block)


cdef int multiply_batch(Strided a, Strided b, Strided out, bint add, int n_threads) except -1:
    cdef Batch batch
    if out.shape[2] > 1 and (b.strides[2] != ITEM or out.strides[2] != ITEM):
        raise ValueError("matmul needs `b` and `out` to be contiguous in their last axis.")
    batch.kernels = kernels()
    batch.first = Product(
        a=<double*>a.data,
        b=<double*>b.data,
        out=<double*>out.data,
        rows=a.shape[1],
        depth=a.shape[2],
        columns=b.shape[2],
        a_row_stride=a.strides[1] // ITEM,
        a_column_stride=a.strides[2] // ITEM,
        b_row_stride=b.strides[1] // ITEM,
        out_row_stride=out.strides[1] // ITEM,
        add=add,
    )
    batch.a_stride = a.strides[0] // ITEM if a.shape[0] > 1 else 0
    batch.b_stride = b.strides[0] // ITEM if b.shape[0] > 1 else 0
    batch.out_stride = out.strides[0] // ITEM
    batch.row_blocks = ceil_divide(out.shape[1], TASK_ROWS)
    batch.column_blocks = ceil_divide(out.shape[2], TASK_COLUMNS)

    cdef Py_ssize_t n_tasks = out.shape[0] * batch.row_blocks * batch.column_blocks
    cdef double vectors = ceil_divide(out.shape[2], batch.kernels.f64_lanes)
    cdef int team = team_size(n_threads, 0.6 * vectors * out.shape[0] * a.shape[1] * a.shape[2])
    return run_tasks(multiply_block, &batch, n_tasks, <int>min(team, n_tasks))


cdef Strided as_batch(matrix) except *:
    cdef Strided batch
    view_strided(matrix, &batch)
    if batch.ndim == 1 or not batch.is_double:
        raise ValueError(f"matmul takes 2-D or 3-D float64, not {matrix.dtype} {matrix.shape}.")
    return batch


def matmul(a, b, out=None, bint add=False, int n_threads=0):
    """Return the float64 product `a @ b`, written to `out` or added to it if that is given.

    Each operand is a matrix or a batch of them; one matrix serves a whole batch. `a` may have any
    strides. `b` and `out` are contiguous in their last axis, and `out` overlaps neither operand.
    """
    cdef Strided left = as_batch(a), right = as_batch(b)
    cdef Py_ssize_t count = right.shape[0] if left.shape[0] == 1 else left.shape[0]
    if left.shape[2] != right.shape[1] or right.shape[0] not in (1, count):
        raise ValueError(f"matmul cannot multiply shapes {a.shape} and {b.shape}.")
    shape = (count, left.shape[1], right.shape[2])[3 - max(left.ndim, right.ndim):]
    if out is None:
        out, add = np.empty(shape), False
    cdef Strided product = as_batch(out)
    if out.shape != shape or not product.is_writable:
        raise ValueError(f"matmul needs a writable `out` of shape {shape}, not {out.shape}.")

    if count and left.shape[1] and left.shape[2] and right.shape[2]:
        multiply_batch(left, right, product, add, n_threads)
    elif not add:
        out[...] = 0
    return out


cdef double dot(const double* a, const double* b, Py_ssize_t size) noexcept nogil:
    cdef double[8] sums = [0, 0, 0, 0, 0, 0, 0, 0]  # independent, so that the additions overlap
    cdef Py_ssize_t group, i
    for group in range(size // 8):
        for i in range(8):
            sums[i] += a[8 * group + i] * b[8 * group + i]
    for i in range(size - size % 8, size):
        sums[0] += a[i] * b[i]
    return sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7]


cdef double remove_span(
    double* row, const double* axes, Py_ssize_t count, Py_ssize_t size
) noexcept nogil:
    """Make `row` orthogonal to `count` orthonormal axes; return the length that is left."""
    cdef Py_ssize_t axis, i
    cdef double along
    for axis in range(count):
        along = dot(row, axes + axis * size, size)
        for i in range(size):
            row[i] -= along * axes[axis * size + i]
    return sqrt(dot(row, row, size))


cdef void orthonormalize(double[:, ::1] rows) noexcept nogil:
    """Gram-Schmidt in order. Rows that add no direction are dropped, and zeros fill the end."""
    cdef Py_ssize_t size = rows.shape[1], rank = 0, row, i
    cdef double longest = 0, before, length
    for row in range(rows.shape[0]):
        before = sqrt(dot(&rows[row, 0], &rows[row, 0], size))
        longest = max(longest, before)
        length = remove_span(&rows[row, 0], &rows[0, 0], rank, size)
        if length < 0.01 * before:  # after such cancellation, the rest is not yet orthogonal
            length = remove_span(&rows[row, 0], &rows[0, 0], rank, size)
        if length > RANK_TOLERANCE * longest:
            for i in range(size):
                rows[rank, i] = rows[row, i] * (1 / length)
            rank += 1
    rows[rank:, :] = 0


cdef object fixed_noise(Py_ssize_t count, Py_ssize_t size):
    noise = np.empty(count * size)
    cdef double[::1] values = noise
    cdef uint64_t state = 1
    cdef Py_ssize_t i
    for i in range(count * size):
        state = state * 6364136223846793005ULL + 1442695040888963407ULL  # Knuth's generator
        values[i] = (state >> 11) / 2.0**53 - 0.5
    return noise.reshape(count, size)


cdef object of_moderate_size(centred):
    """`centred`, rescaled if its fourth powers could overflow or vanish."""
    largest = max(centred.max(initial=0), -centred.min(initial=0))
    if not np.isfinite(largest):
        raise ValueError("principal_axes needs finite values.")
    return centred if 1e-50 < largest < 1e50 else np.ldexp(centred, -np.frexp(largest)[1])


def principal_axes(centred, Py_ssize_t count, int iterations, start=None, int n_threads=0):
    """Return `count` orthonormal rows that approach the main axes of the `centred` rows.

    This is orthogonal iteration, so every prefix of the answer is itself a good subspace. Rows
    past the rank of the data are zero. `start` holds earlier axes to go on from.
    """
    centred = of_moderate_size(np.ascontiguousarray(centred, dtype=np.float64))
    n_rows, n_features = centred.shape
    axes = fixed_noise(count, n_features)
    if start is not None:
        axes *= START_NOISE
        axes[:len(start)] += start[:count]
    orthonormalize(axes)

    products = count * iterations
    use_scatter = n_features * (n_rows + products) < 2 * n_rows * products
    scatter = matmul(centred.T, centred, n_threads=n_threads) if use_scatter else None
    for _ in range(iterations):
        if use_scatter:
            axes = matmul(axes, scatter, n_threads=n_threads)
        else:
            scores = matmul(centred, axes.T.copy(), n_threads=n_threads)
            axes = matmul(scores.T, centred, n_threads=n_threads)
        orthonormalize(axes)
    return axes
