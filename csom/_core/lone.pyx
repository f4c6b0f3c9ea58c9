"""The projected search for too few rows to fill a packet."""

from libc.math cimport INFINITY

from .direct cimport admit, match_batch
from .index cimport Layout
from .prototypes cimport Codebook
from .ranking cimport Ranking, measure, report
from .rows cimport round_up
from .runtime cimport Arena


cdef int match_lone_rows(Bench* bench, Index index) except -1:
    cdef const Layout* layout = &index.layout
    cdef Ranking* ranking = bench.rankings
    cdef Py_ssize_t number, position, n_units = ranking.query.codebook.n_units
    cdef Py_ssize_t size = round_up(n_units, 16) + 32
    cdef Arena arena = Arena.__new__(Arena)
    cdef float* scores = <float*>arena.take((size + layout.padded) * sizeof(float))
    with nogil:
        for position in range(n_units, size):
            scores[position] = INFINITY
        for number in range(ranking.query.rows.count):
            if not admit(bench, 0, number):
                continue
            if ranking.row.observed != NULL:
                match_batch(bench, 1)
            else:
                match_row(bench, layout, scores + size, scores)
    return 0


cdef void match_row(Bench* bench, const Layout* layout, float* z, float* scores) noexcept nogil:
    """Measure the best score's unit, then whatever that leaves under the limit."""
    cdef Ranking* ranking = bench.rankings
    cdef const Codebook* codebook = ranking.query.codebook
    cdef const float* y = bench.frame_rows
    cdef int i, position
    cdef float least = codebook.kernels.lone_scores(
        &layout.embedding, &layout.units, y, codebook.frame.features, z, scores
    )
    codebook.kernels.list_at_most(scores, codebook.n_units, least, bench.close)
    cdef int best = bench.close[0]
    cdef float limit = measure(ranking, y, layout.unit_at[best])
    for i in range(codebook.kernels.list_at_most(scores, codebook.n_units, limit, bench.close)):
        position = bench.close[i]
        if scores[position] <= limit and position != best and position < codebook.n_units:
            limit = measure(ranking, y, layout.unit_at[position])
    report(ranking)
