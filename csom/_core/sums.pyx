"""Each unit's float64 sums over its rows, with the same bytes at any thread count.

Rows are dealt out in blocks to a few strands. Each strand has sums of its own, added in row order,
and the strands are added in turn at the end. Their number depends on the sizes of the table and
the map alone. So a thread can take a strand, and add its rows while they are still in the cache
from the search. Where strands are too few for that, threads also share out the units.
"""

import numpy as np

from libc.math cimport sqrt
from libc.string cimport memcpy, memmove, memset

from .kernels cimport ADDED_ROWS
from .metric cimport ROW_SCRATCH, USABLE, Row, defining_sum, distance_of, stage
from .prototypes cimport COSINE, MANHATTAN, UNDERFLOWED_LENGTH, squared_length
from .rows cimport CACHE_LINE, ceil_divide, prefetch_row, round_up, row_at, view_rows, words
from .runtime cimport run_tasks, team_size

cdef enum:
    LINE = CACHE_LINE // 8    # float64 values, which is also the widest vector
    MAX_STRANDS = 64
    STRAND_VALUES = 1 << 20   # in all strands together
    BLOCK_VALUES = 1 << 16
    LEAST_BLOCK = 256
    LONGEST_BLOCK = 8192
    BLOCK_ROWS_PER_UNIT = 8   # for the search to find rows that lie together
    LEAST_SORTED_FEATURES = 24


cdef struct Job:
    const Adding* adding
    Py_ssize_t n_shares, units_per_share


cdef class Sums:
    """The sums about `origin` of about `n_rows` rows, which arrive in order as `Addition`s."""

    def __init__(self, Prototypes prototypes not None, origin, Py_ssize_t n_rows):
        cdef const Codebook* codebook = &prototypes.codebook
        cdef Py_ssize_t j, n_units = codebook.n_units, d = codebook.frame.features
        self.prototypes, self.width = prototypes, 2 * d + 1 if codebook.masked else d + 1
        cdef Py_ssize_t stride = round_up(self.width, LINE), more = 2
        self.strand_size = n_units * stride + round_up(n_units, LINE)
        self.n_strands = 1
        # Clearing and joining the strands must cost little beside adding the rows.
        while (
            more <= MAX_STRANDS
            and more * self.strand_size <= STRAND_VALUES
            and more * max(LEAST_BLOCK, 4 * more * n_units) <= n_rows
        ):
            self.n_strands, more = more, 2 * more
        self.block = min(max(BLOCK_VALUES // d, BLOCK_ROWS_PER_UNIT * n_units), LONGEST_BLOCK)
        if self.n_strands > 1:
            self.block = ceil_divide(
                n_rows, round_up(ceil_divide(n_rows, self.block), self.n_strands)
            )

        cdef Py_ssize_t size = 2 * stride + self.n_strands * self.strand_size + LINE
        self.memory = np.zeros(size)
        cdef double* lines = <double*>words(self.memory, size)
        lines += (0 - <size_t>lines) % CACHE_LINE // sizeof(double)
        memcpy(lines, words(origin, d), d * sizeof(double))
        self.is_about_zero = True
        for j in range(d):
            self.is_about_zero &= lines[j] == 0
        lines[d] = -1  # so that the zero after a row's last value adds its weight
        self.totals = Totals(
            NULL, NULL, codebook.values, lines, NULL, lines + 2 * stride,
            lines + (2 + n_units) * stride, stride, d >= LEAST_SORTED_FEATURES,
        )
        if codebook.has_factors:
            self.totals.factors = <double*>memcpy(
                lines + stride, codebook.factors, d * sizeof(double)
            )

    def finish(self):
        """Return the sums and the errors; nothing can be added after this.

        A unit's sums are weight * (row - origin), then the weight itself, then for masked
        prototypes the weight of each observed component. Its error is weight * distance.
        """
        memory, self.memory = self.memory, None
        cdef Py_ssize_t i, strand, n_units = self.prototypes.codebook.n_units
        cdef double* base = <double*>words(memory, len(memory))
        cdef double* sums = self.totals.sums
        cdef const double* later
        with nogil:
            for strand in range(1, self.n_strands):
                later = sums + strand * self.strand_size
                for i in range(self.strand_size):
                    sums[i] += later[i]
            for i in range(1, n_units):
                memmove(sums + i * self.width, sums + i * self.totals.stride, 8 * self.width)
        return (
            memory[sums - base : sums - base + n_units * self.width].reshape(n_units, self.width),
            memory[self.totals.errors - base : self.totals.errors - base + n_units],
        )


cdef class Addition:
    """The next rows for some sums, and the array of their units, which a search may yet fill.

    Rows whose unit is negative are passed over.
    """

    def __init__(self, Sums sums not None, rows, units, weights):
        cdef Adding* adding = &self.adding
        if sums.memory is None:
            raise ValueError("These sums are finished.")
        self.arrays = sums, sums.memory, rows, units, weights
        adding.codebook, adding.totals = &sums.prototypes.codebook, sums.totals
        view_rows(rows, adding.codebook.frame.features, &adding.rows)
        adding.totals.units = <ptrdiff_t*>words(units, adding.rows.count)
        if weights is not None:
            adding.totals.weights = <double*>words(weights, adding.rows.count)
        adding.n_strands, adding.strand_size = sums.n_strands, sums.strand_size
        adding.block, adding.first_row = sums.block, sums.n_rows
        adding.n_blocks = ceil_divide(sums.n_rows % sums.block + adding.rows.count, sums.block)
        sums.n_rows += adding.rows.count

    def finish(self, int n_threads):
        """Add the rows, unless their search has done so."""
        cdef const Adding* adding = &self.adding
        cdef Py_ssize_t n_units = adding.codebook.n_units
        if self.is_done or not adding.rows.count:
            return
        cdef Py_ssize_t n_strands = min(adding.n_strands, adding.n_blocks)
        cdef int team = team_size(n_threads, adding.rows.count * (10 + adding.rows.features / 2.0))
        cdef Py_ssize_t n_shares = ceil_divide(team, n_strands)
        if n_shares > 1 and adding.totals.is_sorted:
            n_shares *= 4  # to even out the load; wide rows make up for each reading all labels
        cdef Py_ssize_t share = ceil_divide(n_units, n_shares)
        cdef Job job = Job(adding, ceil_divide(n_units, share), share)
        self.begin(team)
        run_tasks(add_share, &job, n_strands * job.n_shares, team)

    cdef int begin(self, int team) except -1:
        """Make room for `team` threads to call `add_block`."""
        cdef Adding* adding = &self.adding
        self.is_done, self.arena = True, Arena.__new__(Arena)
        cdef Py_ssize_t for_sorting = 2 * adding.block + adding.codebook.n_units + 1
        adding.room = round_up(ROW_SCRATCH * adding.rows.features + for_sorting, LINE)
        adding.scratch = <double*>self.arena.take(team * adding.room * sizeof(double))
        return 0


cdef void add_share(void* shared, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <Job*>shared
    cdef Py_ssize_t block, first = task % job.n_shares * job.units_per_share
    cdef Py_ssize_t n_units = min(job.units_per_share, job.adding.codebook.n_units - first)
    for block from task // job.n_shares <= block < job.adding.n_blocks by job.adding.n_strands:
        add_block(job.adding, block, first, n_units, thread)


cdef void add_block(
    const Adding* adding, Py_ssize_t block, Py_ssize_t first_unit, Py_ssize_t n_units, int thread
) noexcept nogil:
    """Add those of a block's rows that belong to a range of units."""
    cdef Totals totals = adding.totals
    cdef Py_ssize_t row, first, count = 0
    cdef Py_ssize_t strand = (adding.first_row // adding.block + block) % adding.n_strands
    cdef double* scratch = adding.scratch + thread * adding.room
    cdef ptrdiff_t* chosen = <ptrdiff_t*>scratch + ROW_SCRATCH * adding.rows.features
    totals.sums += strand * adding.strand_size
    totals.errors += strand * adding.strand_size
    for row in range(block_start(adding, block), block_start(adding, block + 1)):
        chosen[count] = row
        count += <size_t>(totals.units[row] - first_unit) < <size_t>n_units
    if totals.is_sorted:
        chosen = sorted_by_unit(chosen, count, totals.units, first_unit, n_units)
    for first from 0 <= first < count by ADDED_ROWS:
        add_rows(adding, &totals, chosen + first, <int>min(ADDED_ROWS, count - first), scratch)


cdef ptrdiff_t* sorted_by_unit(
    ptrdiff_t* rows, Py_ssize_t count, const ptrdiff_t* units, Py_ssize_t first, Py_ssize_t n_units
) noexcept nogil:
    """A counting sort, in the room after `rows`. It keeps each unit's rows in order."""
    cdef ptrdiff_t* ordered = rows + count
    cdef ptrdiff_t* starts = ordered + count
    cdef Py_ssize_t i
    memset(starts, 0, (n_units + 1) * sizeof(ptrdiff_t))
    for i in range(count):
        starts[units[rows[i]] - first + 1] += 1
    for i in range(n_units):
        starts[i + 1] += starts[i]
    for i in range(count):
        ordered[starts[units[rows[i]] - first]] = rows[i]
        starts[units[rows[i]] - first] += 1
    return ordered


cdef void add_rows(
    const Adding* adding, const Totals* totals, const ptrdiff_t* chosen, int count, double* scratch
) noexcept nogil:
    cdef const Codebook* codebook = adding.codebook
    cdef const Rows* rows = &adding.rows
    cdef double scales[ADDED_ROWS]
    cdef double squared
    cdef int i, first = 0
    if codebook.masked or codebook.metric == MANHATTAN:
        for i in range(count):
            prefetch_row(rows, chosen[min(i + 4, count - 1)])
            add_staged(adding, totals, chosen[i], scratch)
    elif codebook.metric == COSINE:
        for i in range(count):
            prefetch_row(rows, chosen[min(i + 4, count - 1)])
            squared = squared_length(
                codebook, row_at(rows, chosen[i]), rows.is_double, codebook.factors
            )
            scales[i] = 1 / sqrt(squared)
            if squared < UNDERFLOWED_LENGTH:
                codebook.kernels.add_rows(rows, chosen + first, i - first, scales + first, totals)
                add_staged(adding, totals, chosen[i], scratch)
                first = i + 1
        codebook.kernels.add_rows(rows, chosen + first, count - first, scales + first, totals)
    else:
        codebook.kernels.add_rows(rows, chosen, count, NULL, totals)


cdef inline void add_staged(
    const Adding* adding, const Totals* totals, Py_ssize_t number, double* scratch
) noexcept nogil:
    cdef const Codebook* codebook = adding.codebook
    cdef const char* x = row_at(&adding.rows, number)
    cdef Row row
    row.scratch = scratch
    if stage(codebook, x, adding.rows.is_double, codebook.masked, &row) != USABLE:
        return
    cdef Py_ssize_t j, d = codebook.frame.features, unit = totals.units[number]
    cdef double weight = 1 if totals.weights == NULL else totals.weights[number]
    cdef double* sums = totals.sums + unit * totals.stride
    cdef const double* origin = totals.origin
    cdef const double* values = <const double*>row.values
    cdef const double* observed = row.observed
    totals.errors[unit] += weight * distance_of(codebook, &row, defining_sum(codebook, &row, unit))
    if not row.is_double or (observed != NULL and codebook.metric == COSINE):
        # A direction over fewer components has larger ones, which must not pull harder.
        codebook.kernels.widen(row.values, row.is_double, d, 1 / sqrt(row.stretch), row.scratch)
        values = row.scratch
    sums[d] += weight
    if observed == NULL:
        for j in range(d):
            sums[j] += (values[j] - origin[j]) * weight
        for j in range(d if codebook.masked else 0):
            sums[d + 1 + j] += weight
    else:
        for j in range(d):
            sums[j] += (values[j] - origin[j]) * observed[j] * weight
            sums[d + 1 + j] += observed[j] * weight
