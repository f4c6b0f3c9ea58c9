"""Orders points so that each run of them is compact, by halving along the widest direction."""

from .rows cimport ceil_divide
from .runtime cimport Arena
from .selection cimport Keyed, select

cdef enum:
    POLE_SAMPLE = 12


cdef struct Cloud:
    const Kernels* kernels
    const float* points
    Py_ssize_t padded


cdef int order_by_nearness(
    const Kernels* kernels, const float* points, Py_ssize_t padded, int* order, Py_ssize_t count,
    Py_ssize_t run,
) except -1:
    cdef Arena scratch = Arena()
    cdef Keyed* items = <Keyed*>scratch.take(count * sizeof(Keyed))
    cdef Cloud cloud = Cloud(kernels, points, padded)
    cdef Py_ssize_t i
    with nogil:
        for i in range(count):
            items[i].point = order[i]
        halve(&cloud, items, count, run)
        for i in range(count):
            order[i] = items[i].point
    return 0


cdef void halve(const Cloud* cloud, Keyed* items, Py_ssize_t count, Py_ssize_t run) noexcept nogil:
    if count <= run:
        return
    cdef int south = farthest(cloud, items, count, items[0].point)
    cdef int north = farthest(cloud, items, count, south)
    cdef Py_ssize_t i, half = ceil_divide(count, run) // 2 * run
    for i in range(count):
        items[i].key = gap(cloud, items[i].point, south) - gap(cloud, items[i].point, north)
    select(items, count, half)
    halve(cloud, items, half, run)
    halve(cloud, items + half, count - half, run)


cdef inline float gap(const Cloud* cloud, int a, int b) noexcept nogil:
    return cloud.kernels.direct_distance(
        cloud.points + a * cloud.padded, cloud.points + b * cloud.padded, cloud.padded
    )


cdef int farthest(
    const Cloud* cloud, const Keyed* items, Py_ssize_t count, int origin
) noexcept nogil:
    cdef int i, point, found = origin
    cdef float squared, widest = 0
    for i in range(POLE_SAMPLE):
        point = items[(2 * i + 1) * count // (2 * POLE_SAMPLE)].point
        squared = gap(cloud, point, origin)
        if squared > widest:
            widest, found = squared, point
    return found
