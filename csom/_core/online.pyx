"""The loop of online training. simd/online.h has the arithmetic."""

import numpy as np

from cython cimport floating
from libc.math cimport INFINITY

from .kernels cimport (
    ABSOLUTE_DIFFERENCE,
    DIRECTION_DIFFERENCE,
    FEW_FEATURES,
    GAUSSIAN,
    LOOKUP,
    MAX_BLOCK,
    MIN_BLOCK,
    PREFETCH,
    SQUARED_DIFFERENCE,
    NeighborhoodKind,
    Online,
    OnlineKernels,
    Reached,
    Steps,
)
from .rows cimport CACHE_LINE, ceil_divide
from .runtime cimport Arena, kernels, run_briefly, seconds, team_size


ctypedef fused stored:
    float
    double

cdef enum:
    ROWS_AHEAD = 16
    SHORTEST_AXIS = 4  # on a thinner or a smaller grid, weighing by axes saves nothing
    FEWEST_STRIPS = 5
    SOLO_BLOCKS = 2  # timed on one thread before the team is tried
    AWAKE_ADVANTAGE = 4  # threads stay awake between blocks, so smaller jobs than usual pay

cdef double TRIAL_SHARE = 0.05  # of the time, at most, goes on trying a team that is slower
cdef double TRIAL_CREDIT = 0.0005, MOST_CREDIT = 0.02, MOST_DEBT = 0.05  # seconds

# In the order of NeighborhoodKind.
NEIGHBORHOODS = ("gaussian", "bubble", "cut-gaussian", "epanechnikov", "triangle")
TERMS = {
    "euclidean": SQUARED_DIFFERENCE,
    "manhattan": ABSOLUTE_DIFFERENCE,
    "cosine": DIRECTION_DIFFERENCE,
}


def weigh(name, const double[::1] distances, double sigma):
    """Return the weights of a built-in neighbourhood at these grid distances."""
    cdef NeighborhoodKind kind = <NeighborhoodKind><int>NEIGHBORHOODS.index(name)
    weights = np.empty(distances.shape[0])
    cdef double[::1] out = weights
    kernels().online_f64.weigh(kind, sigma, &distances[0], &out[0], out.shape[0])
    return weights


def gather(
    const floating[:, :] rows,
    const Py_ssize_t[::1] order,
    const double[::1] centre,
    const double[::1] gain,
    double limit,
    stored[:, ::1] out,
):
    """Set `out` to `(rows[order] - centre) * gain`; return whether all of it is within `limit`."""
    cdef Py_ssize_t step, line, feature, n_steps = order.shape[0], n_features = rows.shape[1]
    cdef Py_ssize_t per_line = CACHE_LINE // sizeof(floating)
    cdef const floating* row
    cdef stored* framed
    cdef int outside = 0
    if n_features > 1 and rows.strides[1] != sizeof(floating):
        raise ValueError("Online steps need each row to be contiguous; pass a C-ordered copy.")
    with nogil:
        for step in range(n_steps):
            row = &rows[order[min(step + ROWS_AHEAD, n_steps - 1)], 0]
            for line in range(ceil_divide(n_features, per_line)):
                PREFETCH(row + line * per_line)
            PREFETCH(row + n_features - 1)
            row, framed = &rows[order[step], 0], &out[step, 0]
            for feature in range(n_features):
                framed[feature] = <stored>((row[feature] - centre[feature]) * gain[feature])
        framed = &out[0, 0]
        for feature in range(n_steps * n_features):
            outside |= not framed[feature] * framed[feature] <= <stored>(limit * limit)
    return not outside


cdef void* address(array) except NULL:
    cdef const unsigned char[::1] memory = array.reshape(-1).view(np.uint8)
    return <void*>&memory[0]


cdef struct Pace:
    # Threads meet after every block, so on a busy machine, or with cores far apart, they can be
    # many times slower than one thread. The bytes are the same either way, so the clock decides.
    int threads, team
    int solo_blocks  # timed since the team last stopped
    double solo_cost  # seconds in the quickest of those
    double credit  # seconds that the team may still lose; while negative, one thread works it off


cdef void record_block(Pace* pace, double elapsed) noexcept nogil:
    elapsed = min(max(elapsed, 0.0), 1.0)  # the clock may have been set
    if pace.threads > 1:
        pace.credit = min(pace.credit + pace.solo_cost - elapsed, MOST_CREDIT)
        if pace.solo_blocks == 0:
            pace.threads, pace.solo_cost, pace.credit = 1, INFINITY, 0
        elif pace.credit < 0:
            pace.threads, pace.solo_cost, pace.solo_blocks = 1, INFINITY, 0
            pace.credit = max(pace.credit - TRIAL_CREDIT, -MOST_DEBT)
    else:
        pace.solo_blocks = min(pace.solo_blocks + 1, SOLO_BLOCKS)
        pace.solo_cost = min(pace.solo_cost, elapsed)
        pace.credit += TRIAL_SHARE * elapsed
        if pace.credit >= 0 and pace.solo_blocks == SOLO_BLOCKS:
            pace.threads, pace.credit = pace.team, TRIAL_CREDIT


cdef struct Sweep:
    const OnlineKernels* kernels
    void (*strips)(const Online*, Py_ssize_t first, Py_ssize_t end) noexcept nogil
    Online map
    Pace pace


cdef void sweep_share(void* job, Py_ssize_t share, int thread) noexcept nogil:
    cdef const Sweep* sweep = <Sweep*>job
    cdef Py_ssize_t n_strips = sweep.map.n_strips, shares = sweep.pace.threads
    sweep.strips(&sweep.map, n_strips * share // shares, n_strips * (share + 1) // shares)


cdef int block_size(Py_ssize_t n_features) noexcept:
    """Longer blocks read the codebook less often, but each step corrects for more earlier ones."""
    return MIN_BLOCK if n_features < 16 else 8 if n_features < 48 else MAX_BLOCK


cdef int sweep_team(const Online* map, int n_threads) except -1:
    cdef double cycles = 2.0 * map.n_strips * map.n_features * map.block
    # Only the sweep is shared, and its part of the work grows with the features.
    cdef Py_ssize_t useful = min(1 + map.n_features // 12, map.n_strips)
    return <int>min(team_size(n_threads, AWAKE_ADVANTAGE * cycles), useful)


cdef class Stepper:
    """Prototypes laid out for online steps, in their own floating type.

    `runs` is `(table, origin, run, stride)` as a topology gives it. With the name of a built-in
    `neighborhood` the table holds grid distances; with None, indices into the weights of `learn`.
    With a `staged_metric`, rows come as a `Stager` spreads them; without, they are Euclidean.
    """

    cdef Sweep job
    cdef double block_began
    cdef bint block_is_typical  # it both moves and measures for a full block of rows
    cdef bint is_fused
    cdef Arena arena
    cdef object table, origin, axes, strips

    def __init__(self, prototypes, runs, neighborhood, int n_threads, staged_metric=None):
        cdef Online* map = &self.job.map
        cdef Py_ssize_t item = prototypes.itemsize
        self.job.kernels = &kernels().online_f32 if item == 4 else &kernels().online_f64
        cdef Py_ssize_t strip = self.job.kernels.strip
        map.n_units, map.n_features = prototypes.shape
        map.n_strips = ceil_divide(map.n_units, strip)
        if staged_metric is None:
            self.job.strips, map.block = self.job.kernels.sweep, block_size(map.n_features)
        else:
            self.job.strips, map.block = self.job.kernels.sweep_staged, 1
            map.term = TERMS[staged_metric]
        map.kind = LOOKUP
        if neighborhood is not None:
            map.kind = <NeighborhoodKind><int>NEIGHBORHOODS.index(neighborhood)
            self.is_fused = staged_metric is None and map.n_features <= FEW_FEATURES
        if self.is_fused:
            map.block = 0  # leaves each strip one slot
        self.set_runs(runs, prototypes.dtype)

        cdef Py_ssize_t layer = map.n_strips * strip * item  # bytes in one value per unit
        self.arena = Arena()
        map.prototypes = self.arena.take(layer * map.n_features)
        map.slots = self.arena.take(layer * (map.block + 1))
        map.grid = self.arena.take(layer + strip * item)
        map.axis_weights = self.arena.take(2 * (layer + strip * item))
        map.reached = <Reached*>self.arena.take(map.n_strips * sizeof(Reached))

        cdef unsigned char[::1] memory = <unsigned char[:layer * map.n_features]>map.prototypes
        self.strips = np.frombuffer(memory, prototypes.dtype).reshape(-1, map.n_features, strip)
        padded = prototypes.take(np.arange(map.n_strips * strip), axis=0, mode="clip")
        self.strips[:] = padded.reshape(-1, strip, map.n_features).swapaxes(1, 2)
        self.forget_pulls()

        self.job.pace.threads = self.job.pace.team = sweep_team(map, n_threads)

    cdef int set_runs(self, runs, dtype) except -1:
        cdef Online* map = &self.job.map
        table, origin, map.run, map.stride = runs
        self.table = self.with_spare_strip(table, dtype)
        self.origin = np.ascontiguousarray(origin, np.intp)
        # A user's Topology subclass can supply these, and the kernels check no bounds.
        span = (map.n_units // max(map.run, 1) - 1) * map.stride
        if (
            map.run < 1
            or map.n_units % map.run
            or self.origin.shape != (map.n_units,)
            or self.origin.min() + min(span, 0) < 0
            or self.origin.max() + max(span, 0) + map.run > len(table)
        ):
            raise ValueError(
                f"The topology's distance_runs() do not cover its {map.n_units} units. "
                "Correct that method, or leave it to the base class."
            )
        map.table = address(self.table)
        map.origin = <ptrdiff_t*>address(self.origin)
        if map.kind == GAUSSIAN:
            self.find_axes(self.table[:len(table)])
        return 0

    cdef with_spare_strip(self, values, dtype):
        return np.concatenate([values, np.zeros(self.job.kernels.strip)], dtype=dtype)

    cdef int find_axes(self, table) except -1:
        """Set `down` and `across` if the table's distances follow from them by Pythagoras."""
        cdef Online* map = &self.job.map
        if (
            min(map.run, map.n_units // map.run) < SHORTEST_AXIS
            or map.n_strips < FEWEST_STRIPS
            or map.stride < map.run
            or len(table) % map.stride
            or (self.origin % map.stride).max() + map.run > map.stride
        ):
            return 0
        offsets = table.reshape(-1, map.stride)
        down, across = offsets.min(axis=1), offsets.min(axis=0)
        error = np.abs(np.hypot(down[:, None], across) - offsets)
        if (error <= 4 * np.finfo(table.dtype).eps * offsets).all():
            self.axes = [self.with_spare_strip(axis, table.dtype) for axis in (down, across)]
            map.down, map.across = address(self.axes[0]), address(self.axes[1])
        return 0

    cdef void forget_pulls(self) noexcept nogil:
        cdef Py_ssize_t strip
        for strip in range(self.job.map.n_strips):
            self.job.map.reached[strip].count = 0

    cdef void begin_block(self, const void* rows, int n_rows) noexcept nogil:
        cdef double now
        if self.job.pace.team > 1:
            now = seconds()
            if self.block_is_typical:
                record_block(&self.job.pace, now - self.block_began)
            self.block_began = now
            self.block_is_typical = n_rows == self.job.map.n_rows == self.job.map.block
        self.job.map.earlier_rows = self.job.map.rows
        self.job.map.rows = rows
        self.job.map.n_rows = n_rows
        run_briefly(sweep_share, &self.job, self.job.pace.threads, self.job.pace.threads)
        self.forget_pulls()

    def prototypes(self):
        """Return a copy of the prototypes, one to a row."""
        by_unit = self.strips.swapaxes(1, 2).copy()
        return by_unit.reshape(-1, self.job.map.n_features)[:self.job.map.n_units]

    def learn(
        self,
        const stored[:, ::1] rows,
        const double[::1] rates,
        const double[::1] sigmas,
        const double[:, ::1] weights=None,
        weights_around=None,
    ):
        """Take one step for each row, and return each winner's sum over the features.

        Without a built-in neighbourhood, a step's weights are its row of `weights` or the answer
        of `weights_around(winner, sigma)`. Returns None if the steps diverge.
        Signals wait for the return, so the caller keeps each call short.
        """
        cdef const OnlineKernels* kernel = self.job.kernels
        cdef Online* map = &self.job.map
        cdef Py_ssize_t step, winner = 0, n_steps = rows.shape[0]
        cdef int place = 0
        cdef bint is_finite
        found = np.empty(n_steps)
        cdef double[::1] sums = found
        cdef const double[::1] asked
        cdef const double* step_weights = NULL
        cdef Steps steps = Steps(&rows[0, 0], &rates[0], &sigmas[0], &sums[0], n_steps)
        if self.is_fused:
            with nogil:
                is_finite = n_steps == 0 or kernel.learn_fused(map, &steps)
            return found if is_finite else None
        with nogil:
            try:
                for step in range(n_steps):
                    if place == 0:
                        self.begin_block(&rows[step, 0], <int>min(map.block, n_steps - step))
                    winner = kernel.find_winner(map, place, &sums[step])
                    if winner < 0:
                        break
                    if weights is not None:
                        step_weights = &weights[step, 0]
                    elif weights_around is not None:
                        with gil:
                            asked = weights_around(winner, sigmas[step])
                        step_weights = &asked[0]
                    kernel.pull(map, place, winner, rates[step], sigmas[step], step_weights)
                    place = place + 1 if place + 1 < map.block else 0
            finally:
                self.begin_block(NULL, 0)  # makes the moves that are still waiting
        return None if winner < 0 else found
