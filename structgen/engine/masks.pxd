cimport cython
from libcpp.queue cimport priority_queue
from libcpp.vector cimport vector

from structgen.automata.stopwatch cimport Stopwatch
from structgen.automata.term cimport Term, key_of
from structgen.engine.scans cimport Cursor, Scan, Scanner
from structgen.engine.stacks cimport CHECKING, CLOSE, END, LEXEME, OPEN, SWITCH, Frame, Stacks, new_stamp
from structgen.engine.switches cimport Switch
from structgen.ir.nodes cimport Bind

@cython.final
@cython.no_gc
cdef class Mask:
    cdef tuple bitsets
    cdef vector[int] tokens, vetoed
    cdef void add(self, Scan scan)
    cdef void write(self, unsigned int* words, Py_ssize_t count)
    cdef vector[int] listed(self, Py_ssize_t count)

@cython.final
cdef class Fold(Stopwatch):
    cdef Stacks stacks
    cdef Scanner scanner
    cdef Mask mask
    cdef list visits, ends
    cdef priority_queue[long long] agenda
    cdef int first_opened
    cdef vector[int] doubtful
    cdef void run(self, list[Frame] leaves)
    cdef void _scan_leaves(self, list[Frame] leaves, Cursor cursor, int doubt, int opened)
    cdef void take_whole(self, Scan tokens, Frame leaf)
    cdef void _drain(self)
    cdef void _scan_keys(self, Frame switch, Cursor cursor, int doubt)
    cdef bint _pass_through(self, Frame switch, Cursor cursor)
    cdef void _take(self, Scan scan, int doubt)
    cdef void _go_on(self, Frame frame, Cursor cursor, int doubt)
    cdef void _doubt_finishers(self, Scan scan, Frame parent)
    cdef bint _may_stop_short(self, Frame parent)
    cdef list[Frame] _leaves_of(self, Frame frame)
