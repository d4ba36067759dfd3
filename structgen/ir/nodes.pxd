cimport cython

from structgen.automata.stopwatch cimport add_ticks
from structgen.automata.term cimport UNBOUNDED, Term, empty, nothing

cdef Node never, skip

cdef class Node:
    cdef readonly long long serial
    cdef bint is_star

@cython.final
cdef class Lexeme(Node):
    cdef readonly Term term

@cython.final
cdef class Sequence(Node):
    cdef readonly Node head, tail

@cython.final
cdef class Choice(Node):
    cdef readonly tuple options

@cython.final
cdef class Repeat(Node):
    cdef readonly Node body
    cdef readonly long long low
    cdef long long limit

@cython.final
cdef class Rule(Node):
    cdef public str name
    cdef public Node body
    cdef Node by_first_lexeme
    cdef object nullable

@cython.final
cdef class Lazy(Node):
    cdef readonly str name
    cdef object thunk
    cdef Node known_body
    cdef Node resolved(self)

@cython.final
cdef class Bind(Node):
    cdef readonly Node body, outline
    cdef readonly object then
    cdef readonly bint may_reject

cpdef Node lexeme(Term term)
cdef Node pair(Node head, Node tail)
cdef Node choice_of(list[Node] nodes)
