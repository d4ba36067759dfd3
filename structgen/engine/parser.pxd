cimport cython

from structgen.engine.reader cimport Reader, reader_at
from structgen.engine.stacks cimport Frame, Stacks
from structgen.engine.states cimport StateGraph
from structgen.engine.tokens cimport TokenTable
from structgen.ir.nodes cimport Node

@cython.final
cdef class Parser:
    cdef readonly Node root
    cdef dict graphs
    cdef Stacks stacks
    cdef StateGraph graph(self, TokenTable table)
    cdef Reader _reader(self)
    cdef Py_ssize_t _read(self, Reader reader, str text)
