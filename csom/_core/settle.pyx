"""From a scanned packet to its rows' answers."""

from libc.math cimport INFINITY, sqrt

from .crossing cimport report_crossed
from .direct cimport match_directly
from .kernels cimport MAX_PICKED, Kernels, lowest_bit
from .metric cimport stage
from .prototypes cimport Codebook
from .ranking cimport MAX_NORM, Entry, begin, insert, measure, report
from .repeats cimport recall, remember
from .rows cimport prefetch_row, row_at

cdef enum:
    CROSSED_PACKETS = 8  # after one on which measuring did not pay


cdef void settle(Lanes* lanes) noexcept nogil:
    """Answer the rows that have only k units under their limit, and measure for the rest."""
    cdef Query* query = lanes.query
    cdef const Layout* layout = lanes.layout
    cdef int lane, width = query.codebook.kernels.packet
    cdef const float* norms = lanes.packet.z + (layout.units.dims - 1) * width
    cdef float max_norm = <float>(MAX_NORM * sqrt(layout.embedding.margin))
    cdef float winners[MAX_PICKED * MAX_PACKET]
    cdef unsigned contested = query.codebook.kernels.pick(&lanes.packet, &layout.units, winners)
    cdef Py_ssize_t passed_on[MAX_PACKET]
    cdef int n_passed_on = 0
    cdef bint is_plain = query.k == 1 and query.distances == NULL
    cdef unsigned left = ~0u >> (MAX_PACKET - lanes.count)
    cdef int n_near = 0
    contested &= left
    if is_plain:
        for lane in range(lanes.count):
            query.units[lanes.numbers[lane]] = layout.unit_at[<int>winners[lane]]
        for lane in range(width):
            n_near += norms[lane] <= max_norm
        if n_near == width and not layout.embedding.has_gaps:
            left = contested
    while left:
        lane = take_lowest(&left)
        # A row with nothing observed has a norm of zero.
        if not norms[lane] <= max_norm or (
            layout.embedding.has_gaps and (contested >> lane & 1 or norms[lane] == 0)
        ):
            passed_on[n_passed_on] = lanes.numbers[lane]
            n_passed_on += 1
            contested &= ~(1u << lane)
        elif contested >> lane & 1 and recall(
            lanes.bench.memos, query, lanes.numbers[lane], norms[lane]
        ):
            contested &= ~(1u << lane)
        elif not (is_plain or contested >> lane & 1):
            order_winners(lanes, lane, winners + lane, width)
    if n_passed_on:
        match_directly(&lanes.bench, passed_on, n_passed_on)
    if contested:
        measure_contenders(lanes, contested, winners)
    while contested:
        lane = take_lowest(&contested)
        remember(lanes.bench.memos, lanes.numbers[lane], norms[lane])


cdef inline Ranking* staged(Lanes* lanes, int lane) noexcept nogil:
    cdef const Query* query = lanes.query
    cdef const char* x = row_at(&query.rows, lanes.numbers[lane])
    cdef bint has_gaps = lanes.layout.embedding.has_gaps
    stage(query.codebook, x, query.rows.is_double, has_gaps, &lanes.rankings[lane].row)
    return &lanes.rankings[lane]


cdef inline void order_winners(
    Lanes* lanes, int lane, const float* winners, int width
) noexcept nogil:
    cdef Ranking* ranking = staged(lanes, lane)
    cdef int place
    begin(ranking, lanes.numbers[lane], 0)
    for place in range(lanes.query.k):
        insert(ranking, Entry(lanes.layout.unit_at[<int>winners[place * width]], 0, INFINITY, -1))
    report(ranking)


cdef void measure_contenders(Lanes* lanes, unsigned contested, const float* winners) noexcept nogil:
    """Starts with each row's best score, which lowers its limit the most.

    Where float32 tells few units apart, as among near ties, it is quicker to cross the rows with
    all units in float64. So it gives up once measuring has cost as much as that would.
    """
    cdef const Codebook* codebook = lanes.query.codebook
    cdef const Kernels* kernels = codebook.kernels
    cdef Packet* packet = &lanes.packet
    cdef float* limits = packet.limits + (packet.k - 1) * kernels.packet
    cdef const float* scores
    cdef unsigned wanting[MAX_PACKET]
    cdef unsigned members, left = contested
    cdef int lane, member, position
    cdef Py_ssize_t slot
    cdef Ranking* ranking
    cdef double norm
    cdef Ranking* begun[MAX_PACKET]
    cdef int count = 0
    while left:
        lane = take_lowest(&left)
        if left:
            prefetch_row(&lanes.query.rows, lanes.numbers[lowest_bit(left)])
        ranking = staged(lanes, lane)
        norm = kernels.to_frame(
            &codebook.frame, ranking.row.values, ranking.row.is_double,
            lanes.frame_rows + lane * codebook.frame.padded,
        )
        begin(ranking, lanes.numbers[lane], sqrt(norm))
        measure_lane(lanes, lane, <int>winners[lane], limits)
        begun[count] = ranking
        count += 1

    cdef Py_ssize_t d = codebook.frame.features
    cdef double crossing_cost = codebook.n_units * (d + count * (1 + 1.5 * d / kernels.f64_lanes))
    cdef Py_ssize_t affordable = <Py_ssize_t>(crossing_cost / (60 + 3 * d // kernels.f64_lanes))
    cdef Py_ssize_t enough = lanes.measured + affordable + count * packet.k
    if lanes.packets_to_cross and 2 * count > kernels.packet:
        lanes.packets_to_cross -= 1
        lanes.measured = enough
        report_crossed(begun, count)
        return

    for slot in range(packet.n_kept):
        if lanes.measured > enough:
            lanes.packets_to_cross = CROSSED_PACKETS
            report_crossed(begun, count)
            return
        members = kernels.contenders(packet, slot, contested, wanting)
        while members:
            member = take_lowest(&members)
            position = packet.kept[slot] * kernels.group + member
            scores = packet.scores + (slot * (kernels.group + 1) + 1 + member) * kernels.packet
            left = wanting[member] if position < codebook.n_units else 0
            while left:
                lane = take_lowest(&left)
                if scores[lane] <= limits[lane] and position != winners[lane]:
                    measure_lane(lanes, lane, position, limits)

    for lane in range(count):
        report(begun[lane])


cdef inline void measure_lane(Lanes* lanes, int lane, int position, float* limits) noexcept nogil:
    cdef const float* y = lanes.frame_rows + lane * lanes.query.codebook.frame.padded
    limits[lane] = min(
        limits[lane], measure(&lanes.rankings[lane], y, lanes.layout.unit_at[position])
    )
    lanes.measured += 1


cdef inline int take_lowest(unsigned* bits) noexcept nogil:
    cdef int position = lowest_bit(bits[0])
    bits[0] &= bits[0] - 1
    return position
