from structgen.automata.json_strings cimport Quoted
from structgen.automata.term cimport Moves, Searched, Term, empty, nothing

cdef int class_of(int code) noexcept
cdef Moves with_horizon(Term term, int furthest)
