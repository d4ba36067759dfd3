from structgen.automata.term cimport Moves, Term, empty, nothing

cdef int class_of(int code) noexcept
cdef void find_horizon(Term term, int furthest)
