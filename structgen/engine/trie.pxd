cimport cython
from libcpp.vector cimport vector

from structgen.engine.horizon cimport class_of
from structgen.engine.utf8 cimport completions_of, split_characters

cdef int UNFINISHED

cdef struct Branch:
    unsigned long long classes_low, classes_high
    int height
    int first_child, last_child
    int begin, own_end, end

@cython.final
@cython.no_gc
cdef class Trie:
    cdef vector[Branch] nodes
    cdef vector[int] labels, tokens, unfinished_low, unfinished_high
    cdef int follow(self, str characters)
    cdef void _grow(self, vector[int]* spellings, vector[int]* starts)
    cdef void _summarise(self)
