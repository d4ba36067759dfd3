cimport cython
from libcpp.vector cimport vector

from structgen.automata.stopwatch cimport Stopwatch
from structgen.automata.term cimport Moves, Term, empty, nothing
from structgen.engine.stacks cimport CLOSE, END, LEXEME, OPEN, SWITCH, Frame, Stacks, new_stamp
from structgen.engine.switches cimport Switch

@cython.final
cdef class Reader(Stopwatch):
    cdef Stacks stacks
    cdef list[Term] terms
    cdef list[Frame] parents
    cdef tuple trail
    cdef list recent
    cdef long long kept
    cdef bint used_text
    cdef bint read(self, int code)
    cdef bint read_text(self, str characters)
    cdef list[Frame] leaves(self)
    cdef list[Term] next_terms(self)
    cdef bint can_read(self, int low, int high)
    cdef bint may_end(self)
    cdef void join(self, Frame frame)
    cdef Frame frame(self)
    cdef tuple whole_trail(self)
    cdef list[Frame] _leaves_of(self, list[Frame] frames)
    cdef str _text_from(self, long long start)
    cdef void _merge_equal_terms(self)

cdef Reader reader_at(Stacks stacks, Frame frame, tuple trail)
