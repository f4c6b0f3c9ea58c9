# NumPy arrays as C pointers. Typed memoryviews cost more per call than matching one row does.
# The pointers stay valid for as long as the caller holds the array.

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer,
)

from .kernels cimport PREFETCH, Rows


cdef enum:
    CACHE_LINE = 64


cdef struct Strided:
    char* data
    int ndim
    bint is_double, is_writable
    Py_ssize_t shape[3]
    Py_ssize_t strides[3]  # in bytes


cdef inline bint is_viewable(array, Py_ssize_t features, Rows* rows) except -1:
    """Describe `array` if it is a float32 or float64 matrix of `features` columns (-1: any)."""
    cdef Py_buffer view
    try:
        PyObject_GetBuffer(array, &view, PyBUF_STRIDES | PyBUF_FORMAT)
    except ValueError:  # NumPy has no buffer format for some types, such as dates
        return False
    cdef bint usable = (
        view.ndim == 2
        and view.format[0] in b"fd"
        and (features == -1 or view.shape[1] == features)
        and (view.strides[1] == view.itemsize or view.shape[1] == 1)
    )
    if usable:
        rows[0] = Rows(
            <char*>view.buf, view.shape[0], view.shape[1], view.strides[0], view.itemsize == 8
        )
    PyBuffer_Release(&view)
    return usable


cdef inline int view_rows(array, Py_ssize_t features, Rows* rows) except -1:
    if not is_viewable(array, features, rows):
        raise ValueError("Expected contiguous native float rows as wide as the codebook.")
    return 0


cdef inline void* words(array, Py_ssize_t count) except? NULL:
    """The memory of a contiguous array of `count` float64 or intp values."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef void* data = view.buf
    cdef bint usable = view.itemsize == 8 and view.len == 8 * count
    PyBuffer_Release(&view)
    if not usable:
        raise ValueError(f"Expected a contiguous array of {count} 8-byte values.")
    return data


cdef inline int view_strided(array, Strided* strided) except -1:
    """Describe an aligned float32 or float64 array of one to three axes, as if it had three."""
    cdef Py_buffer view
    cdef int axis
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES | PyBUF_FORMAT)
    cdef bint usable = 1 <= view.ndim <= 3 and view.format[0] in b"fd"  # unaligned is "=d"
    strided.data, strided.ndim, strided.is_double = <char*>view.buf, view.ndim, view.itemsize == 8
    strided.is_writable = not view.readonly
    for axis in range(3 if usable else 0):
        strided.shape[2 - axis] = view.shape[view.ndim - 1 - axis] if axis < view.ndim else 1
        strided.strides[2 - axis] = view.strides[view.ndim - 1 - axis] if axis < view.ndim else 0
    PyBuffer_Release(&view)
    if not usable:
        raise ValueError("Expected an aligned native float array of one to three axes.")
    return 0


cdef inline const char* row_at(const Rows* rows, Py_ssize_t row) noexcept nogil:
    return rows.data + row * rows.stride


cdef inline double value_at(const Rows* rows, Py_ssize_t row, Py_ssize_t j) noexcept nogil:
    cdef const char* x = row_at(rows, row)
    return (<const double*>x)[j] if rows.is_double else (<const float*>x)[j]


cdef inline Py_ssize_t ceil_divide(Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    return (count + size - 1) // size


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    return ceil_divide(count, size) * size


cdef inline void prefetch_row(const Rows* rows, Py_ssize_t row) noexcept nogil:
    cdef Py_ssize_t line
    for line in range(min(rows.features * (8 if rows.is_double else 4), 1024) // CACHE_LINE + 1):
        PREFETCH(row_at(rows, row) + CACHE_LINE * line)
