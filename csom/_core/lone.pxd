from .direct cimport Bench
from .index cimport Index

cdef int match_lone_rows(Bench* bench, Index index) except -1
