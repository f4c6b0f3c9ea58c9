from .kernels cimport Embedding, Panel
from .prototypes cimport Prototypes
from .runtime cimport Arena


cdef struct Layout:
    Embedding embedding
    Py_ssize_t padded          # the embedding's dims, rounded up to whole vectors
    Panel units
    int* unit_at               # position in `units` -> unit; -1 for padding
    Panel centres
    float* radii
    Py_ssize_t n_balls, groups_per_ball


cdef class Index:
    cdef Layout layout
    cdef readonly Prototypes prototypes
    cdef Arena arena

    cdef int choose_embedding(self, axes) except -1
    cdef int embed_units(self, coordinates, float* points, float* norms) except -1
    cdef Panel new_panel(self, Py_ssize_t n_points) except *
    cdef void fill_units(self, const float* points, const float* norms) noexcept nogil
    cdef int fill_balls(self, const float* points) except -1
