from .prototypes cimport Prototypes
from .ranking cimport Query

cdef Query new_query(Prototypes prototypes, int k) except *
cdef int answer_into(Query* query, units, distances) except -1
cdef int check_usable(const Query* query) except -1
