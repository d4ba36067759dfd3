cimport cython

from structgen.automata.term cimport Term
from structgen.ir.nodes cimport Node

cdef class Member:
    cdef readonly Term key
    cdef readonly Node value
    cdef readonly bint required
    cdef readonly tuple needs

@cython.final
cdef class Extra(Member):
    pass

@cython.final
cdef class Members(Node):
    cdef readonly tuple members, extras
    cdef readonly Node lead, separator
    cdef readonly object low, high
    cdef readonly str order
