from .direct cimport Bench
from .index cimport Layout
from .kernels cimport MAX_PACKET, Packet
from .ranking cimport Query, Ranking


# A packet, the rows in its lanes, and room to settle their close calls.
cdef struct Lanes:
    Query* query
    const Layout* layout
    Packet packet
    int count
    Py_ssize_t numbers[MAX_PACKET]
    Ranking* rankings
    float* frame_rows    # [packet][frame.padded]
    Bench bench
    Py_ssize_t measured  # direct distances so far
    int packets_to_cross

cdef void settle(Lanes* lanes) noexcept nogil
