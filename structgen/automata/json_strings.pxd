cimport cython

from structgen.automata.machines cimport with_word
from structgen.automata.regular cimport repetition, text, then, union_of
from structgen.automata.term cimport Moves, Term, empty, key_of, nothing, recall, remember

@cython.final
@cython.no_gc
cdef class Quoted(Term):
    cdef readonly Term inner, excluded
    cdef readonly bint all_escapes
    cdef Term following(self, int code)
    cdef Term unexcluded(self)
    cdef void add_unescaped(self, Moves moves, int low, int high)
