"""The codebook laid out so that most units can be ruled out cheaply.

In the frame, with y a row and v a prototype, units are ordered by g = |v|^2 - 2 y.v. Take
orthonormal axes P, and let y' and v' be the parts that P leaves out. Then
|y.v - Py.Pv| <= |y'| |v'|. If float32 rounding moves g by less than m (|v|^2 + 2 |y| |v|), the
short vectors

    z = (Py, |y'|, sqrt(m) |y|)    and    q = (Pv, |v'|, sqrt(m) |v|)

give a score (1 - m) |v|^2 - 2 z.q with

    score <= g <= score + slack,    slack = 2m |v|^2 + 4m |y| |v| + 4 |y'| |v'|.

Without axes, P is the identity and the middle coordinate is dropped. The margin m counts, in
units of 2^-24, one rounding per term of the score, 16 for the inputs and the slack, and for a
projection sqrt(rank) times the longest chain of additions in Py.

The score is also at least |z - q|^2 - |z|^2 - 3m |v|^2. So no unit in a ball of radius R round c
scores under a limit L if |z - c| > R + sqrt(L + |z|^2). Both terms are widened by a few sqrt(m)
of the norms, for that 3m and for the rounding of |z - c|.

For rows with gaps, where o is 1 for an observed value and y is 0 for the others,
g = o.v^2 - 2 y.v. So z = (y, o, sqrt(m) |y|), q = (v, -v^2 / 2, sqrt(m) |v|) and the score
-m |v|^2 - 2 z.q have the same slack.
"""

from libc.math cimport INFINITY, sqrt
from libc.string cimport memcpy, memset

from .kernels cimport SLAB
from .nearness cimport order_by_nearness
from .prototypes cimport Codebook, table_row
from .ranking cimport DEFINITION_ERROR, MAX_NORM, ROUNDOFF, UNDERFLOW
from .rows cimport ceil_divide, round_up, words

cdef double AXES_ERROR = 1e-10  # of |Pv|^2, for axes orthonormal to 1e-12


cdef class Index:
    """Scoring panels for some prototypes.

    `axes` are orthonormal or zero rows, a multiple of the prototypes' `group` in number, and
    `coordinates` are the centred prototypes along them. With `balls`, units that lie together
    are stored together, inside a ball. An index for `gaps` has neither.
    """

    def __init__(
        self, Prototypes prototypes not None, axes=None, coordinates=None, balls=False, gaps=False
    ):
        cdef const Codebook* codebook = &prototypes.codebook
        cdef Layout* layout = &self.layout
        cdef Py_ssize_t position, n_units = codebook.n_units
        cdef int group = codebook.kernels.group
        cdef Arena scratch = Arena()
        self.prototypes = prototypes
        self.arena = Arena()
        layout.embedding.has_gaps = gaps
        self.choose_embedding(axes)

        cdef float* norms = <float*>scratch.take(n_units * sizeof(float))
        cdef float* points = <float*>scratch.take(n_units * layout.padded * sizeof(float))
        self.embed_units(coordinates, points, norms)
        layout.units = self.new_panel(n_units)
        layout.unit_at = <int*>self.arena.take(layout.units.count * group * sizeof(int))
        for position in range(layout.units.count * group):
            layout.unit_at[position] = position if position < n_units else -1

        if balls:
            # Testing the balls and opening a dozen of them cost the same at about this size.
            layout.groups_per_ball = max(1, <int>(0.4 * sqrt(n_units) / group + 0.5))
            layout.n_balls = ceil_divide(layout.units.count, layout.groups_per_ball)
            order_by_nearness(
                codebook.kernels, points, layout.padded, layout.unit_at, n_units,
                layout.groups_per_ball * group,
            )
            self.fill_balls(points)
        with nogil:
            self.fill_units(points, norms)

    @property
    def rank(self):
        return self.layout.embedding.rank

    cdef int choose_embedding(self, axes) except -1:
        cdef const Codebook* codebook = &self.prototypes.codebook
        cdef Embedding* embedding = &self.layout.embedding
        cdef Py_ssize_t axis, j, d = codebook.frame.features, group = codebook.kernels.group
        cdef Py_ssize_t rank = 0 if axes is None else len(axes)
        cdef const double* values
        cdef float* column
        if rank % group:
            raise ValueError(f"The number of axes must be a multiple of {group}.")
        embedding.rank = rank
        embedding.dims = rank + 2 if rank else 2 * d + 1 if embedding.has_gaps else d + 1
        embedding.margin = ROUNDOFF * (
            embedding.dims + 16 + sqrt(rank) * (min(d, SLAB) + d // SLAB + 12)
        )
        self.layout.padded = round_up(embedding.dims, codebook.kernels.f32_lanes)
        if rank:
            values = <double*>words(axes, rank * d)
            embedding.axes = <float*>self.arena.take(rank * d * sizeof(float))
            for axis in range(rank):
                column = embedding.axes + (axis - axis % group) * d + axis % group
                for j in range(d):
                    column[j * group] = <float>values[axis * d + j]
        return 0

    cdef int embed_units(self, coordinates, float* points, float* norms) except -1:
        """Write every unit's padded q and its |v|^2."""
        cdef const Codebook* codebook = &self.prototypes.codebook
        cdef const Embedding* embedding = &self.layout.embedding
        cdef Py_ssize_t unit, j, d = codebook.frame.features, rank = embedding.rank
        cdef const double* along = NULL
        cdef float* point
        cdef double norm, rest
        if rank:
            along = <double*>words(coordinates, codebook.n_units * rank)
        with nogil:
            for unit in range(codebook.n_units):
                point = points + unit * self.layout.padded
                memset(point, 0, self.layout.padded * sizeof(float))
                norm = rest = squared_norm(table_row(codebook, unit), d)
                if rank:
                    for j in range(rank):
                        point[j] = <float>along[unit * rank + j]
                        rest -= along[unit * rank + j] * along[unit * rank + j]
                    point[rank] = <float>sqrt(max(rest, 0) + AXES_ERROR * norm)
                else:
                    memcpy(point, table_row(codebook, unit), d * sizeof(float))
                if embedding.has_gaps:
                    for j in range(d):
                        point[d + j] = -0.5 * point[j] * point[j]
                point[embedding.dims - 1] = <float>sqrt(embedding.margin * norm)
                norms[unit] = <float>norm
        return 0

    cdef Panel new_panel(self, Py_ssize_t n_points) except *:
        """A panel whose padding scores infinity."""
        cdef int member, group = self.prototypes.codebook.kernels.group
        cdef Py_ssize_t dims = self.layout.embedding.dims
        cdef Panel panel = Panel(NULL, ceil_divide(n_points, group), dims, (dims + 1) * group + 3)
        panel.groups = <float*>self.arena.take(panel.count * panel.stride * sizeof(float))
        cdef float* last = panel.groups + (panel.count - 1) * panel.stride
        memset(last, 0, panel.stride * sizeof(float))
        for member in range(group):
            last[member] = INFINITY
        return panel

    cdef void fill_units(self, const float* points, const float* norms) noexcept nogil:
        cdef const Layout* layout = &self.layout
        cdef const Panel* panel = &layout.units
        cdef int unit, group = self.prototypes.codebook.kernels.group
        cdef Py_ssize_t position, dims = panel.dims
        cdef double margin = layout.embedding.margin
        cdef double share_of_norm = 0 if layout.embedding.has_gaps else 1
        cdef double far_rows = DEFINITION_ERROR * MAX_NORM / sqrt(margin)
        cdef const float* point
        cdef float* slack
        for position in range(self.prototypes.codebook.n_units):
            unit = layout.unit_at[position]
            point = points + unit * layout.padded
            place(panel, group, position, point, (share_of_norm - margin) * norms[unit])
            # The group's greatest slack, as multiples of 1 and of the last two coordinates of z.
            slack = panel.groups + (position // group + 1) * panel.stride - 3
            if position % group == 0:
                memset(slack, 0, 3 * sizeof(float))
            slack[0] = max(slack[0], 2 * margin * norms[unit] + UNDERFLOW)
            slack[1] = max(slack[1], 4 * point[dims - 1] + far_rows)
            if layout.embedding.rank:
                slack[2] = max(slack[2], 4 * point[dims - 2])

    cdef int fill_balls(self, const float* points) except -1:
        cdef Layout* layout = &self.layout
        cdef const Codebook* codebook = &self.prototypes.codebook
        cdef int group = codebook.kernels.group
        cdef Py_ssize_t ball, i, j, count, padded = layout.padded
        cdef Py_ssize_t size = layout.groups_per_ball * group
        cdef double radius, norm
        cdef const float* point
        cdef float* centre = <float*>self.arena.take(padded * sizeof(float))
        layout.centres = self.new_panel(layout.n_balls)
        layout.radii = <float*>self.arena.take(layout.centres.count * group * sizeof(float))
        memset(layout.radii, 0, layout.centres.count * group * sizeof(float))
        for ball in range(layout.n_balls):
            count = min(size, codebook.n_units - ball * size)
            memset(centre, 0, padded * sizeof(float))
            for i in range(count):
                point = points + layout.unit_at[ball * size + i] * padded
                for j in range(padded):
                    centre[j] += point[j]
            for j in range(padded):
                centre[j] /= count
            radius = 0
            for i in range(count):
                point = points + layout.unit_at[ball * size + i] * padded
                radius = max(radius, codebook.kernels.direct_distance(point, centre, padded))
            radius, norm = sqrt(radius), squared_norm(centre, padded)
            place(&layout.centres, group, ball, centre, norm)
            layout.radii[ball] = (
                radius + 4 * sqrt(layout.embedding.margin) * (sqrt(norm) + radius) + UNDERFLOW
            )
        return 0


cdef double squared_norm(const float* values, Py_ssize_t count) noexcept nogil:
    """In float64, of `count` values that are zero-padded to a multiple of four."""
    cdef double sums[4]
    cdef Py_ssize_t block, lane
    sums[:] = [0, 0, 0, 0]
    for block in range(ceil_divide(count, 4)):
        for lane in range(4):
            sums[lane] += <double>values[4 * block + lane] * values[4 * block + lane]
    return sums[0] + sums[1] + sums[2] + sums[3]


cdef void place(
    const Panel* panel, int group, Py_ssize_t position, const float* point, double bias
) noexcept nogil:
    cdef float* column = panel.groups + position // group * panel.stride + position % group
    cdef Py_ssize_t j
    column[0] = <float>bias
    for j in range(panel.dims):
        column[(j + 1) * group] = -2 * point[j]
