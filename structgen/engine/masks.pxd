cimport cython
from libcpp.vector cimport vector

from structgen.automata.term cimport Term
from structgen.engine.scans cimport Cursor, Scan, Scanner
from structgen.engine.stacks cimport CHECKING, CLOSE, LEXEME, OPEN, SWITCH, Frame, Stacks, new_stamp
from structgen.engine.switches cimport Switch
from structgen.ir.nodes cimport Bind

@cython.final
@cython.no_gc
cdef class Mask:
    cdef tuple bitsets
    cdef vector[int] tokens, vetoed
    cdef void add(self, Scan scan)
    cdef void write(self, unsigned int* words, Py_ssize_t count)

@cython.final
cdef class Fold:
    cdef Stacks stacks
    cdef Scanner scanner
    cdef Mask mask
    cdef list visits
    cdef int first_opened
    cdef vector[int] doubtful
    cdef void run(self, list[Frame] leaves)
    cdef void _scan_leaves(self, list[Frame] leaves, Cursor cursor, int doubt, int opened)
    cdef void _take(self, Scan scan, int doubt)
    cdef void _go_on(self, Frame frame, Cursor cursor, int doubt)
    cdef void _doubt_finishers(self, Scan scan, Frame parent)
    cdef list[Frame] _leaves_of(self, Frame frame)
