cimport cython
from libcpp.vector cimport vector

from structgen.automata.term cimport Term
from structgen.ir.nodes cimport Node

cdef class Switch(Node):
    cdef list keys
    cdef Node branch(self, int index)
    cdef bint is_best(self, int index)

@cython.final
cdef class Narrowed(Switch):
    cdef Switch whole
    cdef vector[int] indexes

cdef class Derived(Node):
    cdef Node unfold(self)
    cdef list[Node] shortest_options(self)
