"""The search for many rows: score packets of them, then measure only the close calls."""

from libc.math cimport INFINITY, sqrt
from libc.string cimport memset

from .index cimport Layout
from .kernels cimport MAX_PACKET, Kernels, Packet, lowest_bit
from .matching cimport match_exactly, report
from .prototypes cimport Codebook, exact_distance, table_row
from .ranking cimport MAX_NORM, UNDERFLOW, Entry, Ranking, begin, cutoff, offer
from .rows cimport ceil_divide, round_up
from .runtime cimport Arena, run_tasks, team_size

cdef enum:
    CHUNK_BYTES = 1 << 19       # of embedded rows that are sorted together
    MAX_CHUNK = 8192
    CHUNK_PRODUCTS = 1 << 30    # keeps Ctrl-C prompt even if nothing is pruned
    CHUNKS_WITHOUT_BALLS = 15   # after a chunk on which they did not pay


cdef struct Worker:
    Packet packet
    Py_ssize_t rows[MAX_PACKET]   # the row in each lane
    Ranking rankings[MAX_PACKET]
    float* frame_rows             # [packet][frame.padded]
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


cdef Effort match_packets(Query* query, Index index, int n_threads) except *:
    cdef const Layout* layout = &index.layout
    cdef const Kernels* kernels = query.codebook.kernels
    cdef Py_ssize_t n = query.rows.count
    cdef Py_ssize_t products = (
        (layout.units.dims + 2) * query.codebook.n_units
        + (layout.embedding.rank + 8) * query.rows.features
    )
    cdef int thread, team = min(
        team_size(n_threads, <double>n * products / kernels.packet), ceil_divide(n, kernels.packet)
    )
    # The more rows are sorted together, the fewer balls each packet has to open.
    cdef Py_ssize_t chunk = min(
        MAX_CHUNK, CHUNK_BYTES // (layout.padded * 4) + 1, CHUNK_PRODUCTS // products + 1
    )
    cdef Py_ssize_t n_chunks = round_up(ceil_divide(n, chunk), 2 * team if team > 1 else 1)
    chunk = round_up(ceil_divide(n, n_chunks), kernels.packet)

    cdef Arena arena = Arena()
    cdef Job job = Job(query, kernels, layout, chunk, <Worker**>arena.take(team * sizeof(Worker*)))
    for thread in range(team):
        job.workers[thread] = new_worker(&job, arena)
    run_tasks(match_chunk, &job, ceil_divide(n, chunk), team)

    cdef Effort effort = Effort(0, 0)
    for thread in range(team):
        effort.scored += job.workers[thread].effort.scored
        effort.measured += job.workers[thread].effort.measured
    return effort


cdef Worker* new_worker(const Job* job, Arena arena) except NULL:
    cdef const Layout* layout = job.layout
    cdef Query* query = job.query
    cdef Py_ssize_t lane, width = job.kernels.packet, line = width * sizeof(float)
    cdef Py_ssize_t slots = layout.units.count + 1, balls = layout.n_balls + job.kernels.group + 1
    cdef Worker* worker = <Worker*>memset(arena.take(sizeof(Worker)), 0, sizeof(Worker))
    worker.packet = Packet(
        <float*>memset(arena.take(layout.padded * line), 0, layout.padded * line),
        <float*>arena.take(query.k * line),
        query.k,
        <float*>arena.take(slots * (job.kernels.group + 1) * line),
        <int*>arena.take(slots * sizeof(int)),
        0,
    )
    worker.frame_rows = <float*>arena.take(query.codebook.frame.padded * line)
    cdef Entry* entries = <Entry*>arena.take(width * query.k * sizeof(Entry))
    for lane in range(width):
        worker.rankings[lane] = Ranking(
            query.codebook, &query.rows, 0, 0, 0, entries + lane * query.k, query.k, 0
        )
    if layout.n_balls:
        worker.embedded = <float*>arena.take(job.chunk * layout.padded * sizeof(float))
        worker.homes = <int*>arena.take(job.chunk * sizeof(int))
        worker.order = <int*>arena.take(job.chunk * sizeof(int))
        worker.balls = <int*>arena.take(balls * sizeof(int))
        worker.opened_for = <Py_ssize_t*>arena.take(balls * sizeof(Py_ssize_t))
        memset(worker.opened_for, 0, balls * sizeof(Py_ssize_t))
    return worker


cdef void match_chunk(void* shared, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <Job*>shared
    cdef Worker* worker = job.workers[thread]
    cdef Py_ssize_t start = task * job.chunk
    cdef int count = <int>min(job.chunk, job.query.rows.count - start)
    cdef Py_ssize_t scored_before = worker.effort.scored
    if job.layout.n_balls == 0 or worker.chunks_without_balls > 0:
        worker.chunks_without_balls -= job.layout.n_balls > 0
        match_against_all(job, worker, start, count)
    else:
        sort_by_home(job, worker, start, count)
        match_against_balls(job, worker, start, count)
        if worker.effort.scored - scored_before > 0.9 * count * job.query.codebook.n_units:
            worker.chunks_without_balls = CHUNKS_WITHOUT_BALLS


cdef void match_against_all(
    const Job* job, Worker* worker, Py_ssize_t start, int count
) noexcept nogil:
    cdef int first, lane, lanes, width = job.kernels.packet
    for first from 0 <= first < count by width:
        lanes = min(width, count - first)
        embed(job, worker, start + first, lanes)
        for lane in range(lanes):
            worker.rows[lane] = start + first + lane
        reset(job, worker)
        scan(job, worker, 0, job.layout.units.count)
        decide(job, worker, lanes)


cdef void sort_by_home(const Job* job, Worker* worker, Py_ssize_t start, int count) noexcept nogil:
    """Embed a chunk and order its rows by nearest ball, so that a packet's rows lie together."""
    cdef const Layout* layout = job.layout
    cdef int i, lane, first, width = job.kernels.packet
    cdef int* offsets = worker.balls
    cdef float nearest[MAX_PACKET]
    for first from 0 <= first < count by width:
        embed(job, worker, start + first, min(width, count - first))
        job.kernels.nearest_balls(worker.packet.z, &layout.centres, nearest)
        job.kernels.unpack(worker.packet.z, layout.padded, worker.embedded + first * layout.padded)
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


cdef void match_against_balls(
    const Job* job, Worker* worker, Py_ssize_t start, int count
) noexcept nogil:
    cdef const Layout* layout = job.layout
    cdef int i, first, lane, home, width = job.kernels.packet
    cdef const int* order
    for first from 0 <= first < count by width:
        order = worker.order + first
        job.kernels.pack(worker.embedded, layout.padded, order, worker.packet.z)
        reset(job, worker)
        # The home balls set the limits that rule out the others.
        for lane in range(width):
            worker.rows[lane] = start + order[lane]
            open_ball(job, worker, worker.homes[order[lane]])
        home = worker.homes[order[0]]
        for i in range(1, min(2 * job.query.k - 1, layout.n_balls)):
            open_ball(job, worker, home ^ i)
        for i in range(job.kernels.reachable_balls(
            &worker.packet, &layout.centres, layout.radii, layout.embedding.margin, worker.balls
        )):
            open_ball(job, worker, worker.balls[i])
        worker.effort.scored += 2 * layout.n_balls * width
        decide(job, worker, min(width, count - first))


cdef inline void embed(const Job* job, Worker* worker, Py_ssize_t first, int count) noexcept nogil:
    job.kernels.embed(
        &job.query.codebook.frame, &job.layout.embedding, &job.query.rows, first, count,
        worker.packet.z,
    )


cdef inline void reset(const Job* job, Worker* worker) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(job.query.k * job.kernels.packet):
        worker.packet.limits[i] = INFINITY
    worker.packet.n_kept = 0
    worker.packet_number += 1


cdef inline void open_ball(const Job* job, Worker* worker, int ball) noexcept nogil:
    cdef Py_ssize_t size = job.layout.groups_per_ball
    if ball < job.layout.n_balls and worker.opened_for[ball] != worker.packet_number:
        worker.opened_for[ball] = worker.packet_number
        scan(job, worker, ball * size, min((ball + 1) * size, job.layout.units.count))


cdef inline void scan(
    const Job* job, Worker* worker, Py_ssize_t first, Py_ssize_t end
) noexcept nogil:
    job.kernels.scan(&worker.packet, &job.layout.units, first, end)
    worker.effort.scored += (end - first) * job.kernels.group * job.kernels.packet


cdef void decide(const Job* job, Worker* worker, int lanes) noexcept nogil:
    """Answer the rows that have one unit under their limit, and pass on the rest."""
    cdef Query* query = job.query
    cdef const Layout* layout = job.layout
    cdef const float* norms = worker.packet.z + (layout.units.dims - 1) * job.kernels.packet
    cdef float max_norm = <float>(MAX_NORM * sqrt(layout.embedding.margin))
    cdef float winners[MAX_PACKET]
    cdef unsigned contested = job.kernels.pick(&worker.packet, winners)
    cdef Py_ssize_t row, unit
    cdef int lane
    if query.k > 1:
        contested = ~0u
    contested &= ~0u >> (MAX_PACKET - lanes)
    for lane in range(lanes):
        row = worker.rows[lane]
        if not norms[lane] <= max_norm:
            match_exactly(query, &worker.rankings[lane], row)
            contested &= ~(1u << lane)
        elif query.k == 1:
            unit = query.units[row] = layout.unit_at[<int>winners[lane]]
            if query.distances != NULL:
                query.distances[row] = sqrt(exact_distance(query.codebook, &query.rows, row, unit))
    if contested:
        settle(job, worker, contested, winners)


cdef void settle(
    const Job* job, Worker* worker, unsigned contested, const float* winners
) noexcept nogil:
    """Measure the contenders directly, starting with the best score, which lowers the limit most."""
    cdef const Codebook* codebook = job.query.codebook
    cdef const Kernels* kernels = job.kernels
    cdef Packet* packet = &worker.packet
    cdef float* limits = packet.limits + (packet.k - 1) * kernels.packet
    cdef const float* scores
    cdef double least_norms[MAX_PACKET]
    cdef unsigned lanes_of[MAX_PACKET]
    cdef unsigned members, lanes = contested
    cdef int lane, slot, member, position
    cdef double norm
    while lanes:
        lane = take_lowest(&lanes)
        norm = kernels.to_frame(
            &codebook.frame, &job.query.rows, worker.rows[lane],
            worker.frame_rows + lane * codebook.frame.padded,
        )
        begin(&worker.rankings[lane], worker.rows[lane], norm)
        least_norms[lane] = norm * (1 - 2 * worker.rankings[lane].relative_error) - UNDERFLOW
        measure(job, worker, lane, <int>winners[lane], least_norms[lane], limits)

    for slot in range(packet.n_kept):
        members = kernels.contenders(packet, slot, contested, lanes_of)
        while members:
            member = take_lowest(&members)
            position = packet.kept[slot] * kernels.group + member
            scores = packet.scores + (<Py_ssize_t>slot * (kernels.group + 1) + 1 + member) * kernels.packet
            lanes = lanes_of[member] if position < codebook.n_units else 0
            while lanes:
                lane = take_lowest(&lanes)
                if scores[lane] <= limits[lane] and position != winners[lane]:
                    measure(job, worker, lane, position, least_norms[lane], limits)

    while contested:
        report(job.query, &worker.rankings[take_lowest(&contested)])


cdef inline void measure(
    const Job* job, Worker* worker, int lane, int position, double least_norm, float* limits
) noexcept nogil:
    cdef const Codebook* codebook = job.query.codebook
    cdef Ranking* ranking = &worker.rankings[lane]
    cdef Py_ssize_t unit = job.layout.unit_at[position], padded = codebook.frame.padded
    offer(ranking, unit, job.kernels.direct_distance(
        worker.frame_rows + lane * padded, table_row(codebook, unit), padded
    ))
    cdef double furthest = cutoff(ranking)
    limits[lane] = min(limits[lane], <float>(furthest * furthest - least_norm))
    worker.effort.measured += 1


cdef inline int take_lowest(unsigned* bits) noexcept nogil:
    cdef int position = lowest_bit(bits[0])
    bits[0] &= bits[0] - 1
    return position
