cimport cython
from libcpp.vector cimport vector

from structgen.engine.horizon cimport class_of
from structgen.engine.utf8 cimport completions_of, split_characters

cdef int UNFINISHED

@cython.final
@cython.no_gc
cdef class Trie:
    cdef vector[int] tokens, labels, first_child, begin, own_end, end, height, unfinished_low, unfinished_high
    cdef vector[unsigned long long] classes_low, classes_high
    cdef int child(self, int node, int label) noexcept
    cdef int follow(self, str characters)
    cdef void _grow(self, vector[int]* spellings, vector[int]* starts)
    cdef void _summarise(self)
