from structgen.automata.regular cimport text, union_of
from structgen.automata.stopwatch cimport add_ticks
from structgen.automata.term cimport UNBOUNDED, Moves, Searched, Term, key_of, nothing, proven, recall, remember

cdef Term with_word(Term term, str word)
