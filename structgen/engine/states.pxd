cimport cython

from structgen.engine.ledger cimport Entry
from structgen.engine.masks cimport Fold, Mask
from structgen.engine.reader cimport Reader, reader_at
from structgen.engine.scans cimport Scan
from structgen.engine.stacks cimport CHECKING, CLOSE, END, OPEN, TOKENS, Frame, Stacks
from structgen.engine.tokens cimport TokenTable
from structgen.engine.utf8 cimport completions_of, split_characters
from structgen.ir.nodes cimport Node

@cython.final
@cython.no_gc
cdef class State(Entry):
    cdef Frame frame
    cdef tuple trail
    cdef bytes unfinished
    cdef Mask mask
    cdef dict successors
    cdef tuple forced
    cdef Py_ssize_t first_token
    cdef State first_successor

@cython.final
cdef class StateGraph:
    cdef Stacks stacks
    cdef TokenTable table
    cdef State start
    cdef dict token_sets
    cdef Reader reader(self, State state)
    cdef bint is_complete(self, State state)
    cdef State after_token(self, State state, Py_ssize_t token)
    cdef State after_text(self, State state, str characters)
    cdef Mask mask_of(self, State state)
    cdef tuple token_set(self, Node node)
    cdef void use(self, State state)
    cdef State _read_token(self, State state, int token)
    cdef State _state_of(self, Reader reader, bytes unfinished)
    cdef State _state(self, Frame frame, tuple trail, bytes unfinished)
    cdef Mask _folded(self, State state)
