from structgen.automata.term cimport Term
from structgen.ir.nodes cimport Node

cdef class Switch(Node):
    cdef list keys
    cdef Node branch(self, int index)

cdef class Derived(Node):
    cdef Node unfold(self)
    cdef list[Node] shortest_options(self)
