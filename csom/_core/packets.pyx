"""The search for many rows: deal them into packets, and score those against the units in reach."""

from libc.math cimport INFINITY, NAN, isinf, isnan
from libc.string cimport memset

from .direct cimport MAX_BATCH, match_directly, new_bench, new_rankings
from .index cimport Layout
from .kernels cimport MAX_PACKET, Kernels, Packet
from .metric cimport USABLE, Row, is_staged_in_place, stage
from .rows cimport ceil_divide, round_up, row_at, value_at
from .runtime cimport Arena, run_tasks, team_size
from .settle cimport Lanes, settle
from .sums cimport Adding, add_block, block_start

cdef enum:
    CHUNK_BYTES = 1 << 19       # of embedded rows that are sorted together
    MAX_CHUNK = 8192
    CHUNK_PRODUCTS = 1 << 30    # keeps Ctrl-C prompt even if nothing is pruned
    STRAND_CHUNKS = 8           # the same for a strand, in chunks of that size
    LEAST_LOOKAHEAD = 4096      # bytes, to cover the wait for memory
    CHUNKS_WITHOUT_BALLS = 15   # after a chunk on which they did not pay


cdef struct Worker:
    Lanes lanes
    Py_ssize_t* numbers           # the chunk's rows
    float* embedded               # [chunk][layout.padded]
    int* homes                    # each chunk row's nearest ball
    int* order                    # chunk rows, by home
    int* balls
    Py_ssize_t* opened_for        # per ball: the last packet that opened it
    Py_ssize_t packet_number
    int chunks_without_balls
    Effort effort


cdef struct Job:
    Query* query
    const Kernels* kernels
    const Layout* layout
    Py_ssize_t chunk
    Worker** workers
    Job* for_gaps                 # the same job on the index for rows with gaps, or NULL
    const Adding* adding          # if each block is to be summed straight after its search


cdef Effort match_packets(
    Query* query, Index index, Index gap_index, Addition addition, int n_threads
) except *:
    cdef const Layout* layout = &index.layout
    cdef const Kernels* kernels = query.codebook.kernels
    cdef Py_ssize_t n = query.rows.count, d = query.rows.features
    cdef Py_ssize_t per_unit = 8 * d if query.codebook.masked else layout.units.dims + 2
    cdef Py_ssize_t products = per_unit * query.codebook.n_units + (layout.embedding.rank + 8) * d
    cdef int thread, team = min(
        team_size(n_threads, <double>n * products / kernels.packet), ceil_divide(n, kernels.packet)
    )
    # The more rows are sorted together, the fewer balls each packet has to open.
    cdef Py_ssize_t chunk = min(
        MAX_CHUNK, CHUNK_BYTES // (layout.padded * 4) + 1, CHUNK_PRODUCTS // products + 1
    )
    cdef Py_ssize_t n_strands = 0 if addition is None else strands_to_share(
        &addition.adding, team, products
    )
    cdef Py_ssize_t span = min(n, addition.adding.block) if n_strands else n
    cdef Py_ssize_t n_chunks = round_up(
        ceil_divide(span, chunk), 1 if n_strands or team == 1 else 2 * team
    )
    chunk = round_up(ceil_divide(span, n_chunks), kernels.packet)

    cdef Arena arena = Arena()
    cdef Job gap_job, job = new_job(query, layout, chunk, team, arena)
    if gap_index is not None:
        gap_job = new_job(query, &gap_index.layout, chunk, team, arena)
        job.for_gaps = &gap_job
    if n_strands:
        job.adding = &addition.adding
        addition.begin(team)
        run_tasks(match_and_add, &job, n_strands, team)
    else:
        run_tasks(match_chunk, &job, ceil_divide(n, chunk), team)

    cdef Effort effort = Effort(0, 0, 0)
    for thread in range(team):
        effort.rows += job.workers[thread].effort.rows
        effort.scored += job.workers[thread].effort.scored
        effort.measured += job.workers[thread].lanes.measured
    return effort


cdef Py_ssize_t strands_to_share(const Adding* adding, int team, double products) noexcept:
    """How many strands the rows fall in, if those make good tasks for the team; or else 0."""
    cdef Py_ssize_t n_strands = min(adding.n_strands, adding.n_blocks)
    if adding.rows.count * products > <double>n_strands * STRAND_CHUNKS * CHUNK_PRODUCTS:
        return 0
    return n_strands if n_strands % team == 0 or n_strands > 4 * team else 0


cdef Job new_job(
    Query* query, const Layout* layout, Py_ssize_t chunk, int team, Arena arena
) except *:
    cdef Worker** workers = <Worker**>arena.take(team * sizeof(Worker*))
    cdef Job job = Job(query, query.codebook.kernels, layout, chunk, workers, NULL, NULL)
    for thread in range(team):
        workers[thread] = new_worker(&job, arena)
    return job


cdef Worker* new_worker(const Job* job, Arena arena) except NULL:
    cdef const Layout* layout = job.layout
    cdef Query* query = job.query
    cdef Py_ssize_t line = job.kernels.packet * sizeof(float)
    cdef Py_ssize_t slots = layout.units.count + 1, balls = layout.n_balls + job.kernels.group + 1
    cdef Worker* worker = <Worker*>arena.take_zeroed(sizeof(Worker))
    worker.numbers = <Py_ssize_t*>arena.take(job.chunk * sizeof(Py_ssize_t))
    worker.lanes.query, worker.lanes.layout = query, layout
    worker.lanes.packet = Packet(
        <float*>arena.take_zeroed(layout.padded * line),
        <float*>arena.take(query.k * line),
        query.k,
        <float*>arena.take(slots * (job.kernels.group + 1) * line),
        <int*>arena.take(slots * sizeof(int)),
        0,
    )
    worker.lanes.rankings = new_rankings(query, job.kernels.packet, arena)
    worker.lanes.frame_rows = <float*>arena.take(query.codebook.frame.padded * line)
    worker.lanes.bench = new_bench(query, MAX_BATCH if query.codebook.masked else 1, arena)
    if layout.n_balls:
        worker.embedded = <float*>arena.take(job.chunk * layout.padded * sizeof(float))
        worker.homes = <int*>arena.take(job.chunk * sizeof(int))
        worker.order = <int*>arena.take(job.chunk * sizeof(int))
        worker.balls = <int*>arena.take(balls * sizeof(int))
        worker.opened_for = <Py_ssize_t*>arena.take_zeroed(balls * sizeof(Py_ssize_t))
    return worker


cdef void match_chunk(void* shared, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <Job*>shared
    match_rows(job, thread, task * job.chunk, job.query.rows.count)


cdef void match_and_add(void* shared, Py_ssize_t strand, int thread) noexcept nogil:
    cdef const Job* job = <Job*>shared
    cdef const Adding* adding = job.adding
    cdef Py_ssize_t block, start, end
    for block from strand <= block < adding.n_blocks by adding.n_strands:
        end = block_start(adding, block + 1)
        for start from block_start(adding, block) <= start < end by job.chunk:
            match_rows(job, thread, start, end)
        add_block(adding, block, 0, adding.codebook.n_units, thread)


cdef void match_rows(const Job* job, int thread, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    """Match a chunk of rows, or fewer if `end` comes first."""
    cdef Worker* worker = job.workers[thread]
    cdef Py_ssize_t scored_before = worker.effort.scored
    cdef int i, count = <int>min(job.chunk, end - start)
    for i in range(count):
        worker.numbers[i] = start + i
    if job.query.codebook.masked:
        count = match_rows_with_gaps(job, thread, count)
    worker.effort.rows += count
    if job.layout.n_balls == 0 or worker.chunks_without_balls > 0:
        worker.chunks_without_balls -= job.layout.n_balls > 0
        match_against_all(job, worker, worker.numbers, count)
    elif count:
        sort_by_home(job, worker, count)
        match_against_balls(job, worker, count)
        if worker.effort.scored - scored_before > 0.9 * count * job.query.codebook.n_units:
            worker.chunks_without_balls = CHUNKS_WITHOUT_BALLS


cdef int match_rows_with_gaps(const Job* job, int thread, int count) noexcept nogil:
    """Returns how many rows are complete, and leaves those at the front of the chunk."""
    cdef const Query* query = job.query
    cdef Worker* worker = job.workers[thread]
    cdef Py_ssize_t number
    cdef int i, complete = 0
    for i in range(count):
        number = worker.numbers[i]
        worker.numbers[i] = worker.numbers[complete]
        worker.numbers[complete] = number
        complete += not isnan(job.kernels.to_frame(
            &query.codebook.frame, row_at(&query.rows, number), query.rows.is_double,
            worker.lanes.frame_rows,
        ))
    cdef const Py_ssize_t* rest = worker.numbers + complete
    if job.for_gaps == NULL or hides_infinity(query, rest, count - complete):
        match_directly(&worker.lanes.bench, rest, count - complete)
    else:
        match_against_all(job.for_gaps, job.for_gaps.workers[thread], rest, count - complete)
    return complete


cdef bint hides_infinity(const Query* query, const Py_ssize_t* numbers, int count) noexcept nogil:
    """Whether a row may hold an infinity that a factor of 0 makes look like a gap in the frame."""
    cdef Py_ssize_t i, j
    for j in range(query.rows.features):
        for i in range(count if query.codebook.factors[j] == 0 else 0):
            if isinf(value_at(&query.rows, numbers[i], j)):
                return True
    return False


cdef void match_against_all(
    const Job* job, Worker* worker, const Py_ssize_t* numbers, int count
) noexcept nogil:
    cdef int first, lane, width = job.kernels.packet
    for first from 0 <= first < count by width:
        worker.lanes.count = min(width, count - first)
        embed(job, worker, numbers + first, worker.lanes.count)
        for lane in range(worker.lanes.count):
            worker.lanes.numbers[lane] = numbers[first + lane]
        reset(job, worker)
        scan(job, worker, 0, job.layout.units.count)
        settle(&worker.lanes)


cdef void sort_by_home(const Job* job, Worker* worker, int count) noexcept nogil:
    """Embed a chunk and order its rows by nearest ball, so that a packet's rows lie together."""
    cdef const Layout* layout = job.layout
    cdef int i, lane, first, width = job.kernels.packet
    cdef int* offsets = worker.balls
    cdef const float* z = worker.lanes.packet.z
    cdef float nearest[MAX_PACKET]
    for first from 0 <= first < count by width:
        embed(job, worker, worker.numbers + first, min(width, count - first))
        job.kernels.nearest_balls(z, &layout.centres, nearest)
        job.kernels.unpack(z, layout.padded, worker.embedded + first * layout.padded)
        for lane in range(width):
            worker.homes[first + lane] = <int>nearest[lane]

    memset(offsets, 0, (layout.n_balls + 1) * sizeof(int))
    for i in range(count):
        offsets[worker.homes[i] + 1] += 1
    for i in range(layout.n_balls):
        offsets[i + 1] += offsets[i]
    for i in range(count):
        worker.order[offsets[worker.homes[i]]] = i
        offsets[worker.homes[i]] += 1
    for i in range(count, round_up(count, width)):
        worker.order[i] = worker.order[count - 1]


cdef void match_against_balls(const Job* job, Worker* worker, int count) noexcept nogil:
    cdef const Layout* layout = job.layout
    cdef Packet* packet = &worker.lanes.packet
    cdef int i, first, lane, home, width = job.kernels.packet
    cdef int siblings = min(2 * ceil_divide(packet.k, layout.groups_per_ball) - 1, layout.n_balls)
    cdef const int* order
    for first from 0 <= first < count by width:
        order = worker.order + first
        worker.lanes.count = min(width, count - first)
        job.kernels.pack(worker.embedded, layout.padded, order, packet.z)
        reset(job, worker)
        # The home balls, and for more than one unit their siblings, set the limits.
        for lane in range(width):
            worker.lanes.numbers[lane] = worker.numbers[order[lane]]
            open_ball(job, worker, worker.homes[order[lane]])
        home = worker.homes[order[0]]
        for i in range(1, siblings):
            open_ball(job, worker, home ^ i)
        for i in range(job.kernels.reachable_balls(
            packet, &layout.centres, layout.radii, layout.embedding.margin, worker.balls
        )):
            open_ball(job, worker, worker.balls[i])
        worker.effort.scored += 2 * layout.n_balls * width
        settle(&worker.lanes)


cdef void embed(
    const Job* job, Worker* worker, const Py_ssize_t* numbers, int count
) noexcept nogil:
    """Lanes past `count` repeat the last row. One that cannot be staged ends up as NaN."""
    cdef const Query* query = job.query
    cdef bint in_place = is_staged_in_place(query.codebook, query.rows.is_double)
    cdef const char* x[MAX_PACKET]
    cdef int lane, width = job.kernels.packet
    cdef Row* row
    for lane in range(width):
        x[lane] = row_at(&query.rows, numbers[min(lane, count - 1)])
    if not in_place:
        for lane in range(width):
            row = &worker.lanes.rankings[lane].row
            if stage(query.codebook, x[lane], query.rows.is_double, False, row) != USABLE:
                row.scratch[0] = NAN
            x[lane] = <const char*>row.scratch
    job.kernels.embed(
        &query.codebook.frame, &job.layout.embedding, x, query.rows.is_double or not in_place,
        max(width * query.rows.stride, LEAST_LOOKAHEAD) if in_place else 0, worker.lanes.packet.z,
    )


cdef inline void reset(const Job* job, Worker* worker) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(job.query.k * job.kernels.packet):
        worker.lanes.packet.limits[i] = INFINITY
    worker.lanes.packet.n_kept = 0
    worker.packet_number += 1


cdef inline void open_ball(const Job* job, Worker* worker, int ball) noexcept nogil:
    cdef Py_ssize_t size = job.layout.groups_per_ball
    if ball < job.layout.n_balls and worker.opened_for[ball] != worker.packet_number:
        worker.opened_for[ball] = worker.packet_number
        scan(job, worker, ball * size, min((ball + 1) * size, job.layout.units.count))


cdef inline void scan(
    const Job* job, Worker* worker, Py_ssize_t first, Py_ssize_t end
) noexcept nogil:
    job.kernels.scan(&worker.lanes.packet, &job.layout.units, first, end)
    worker.effort.scored += (end - first) * job.kernels.group * job.kernels.packet
