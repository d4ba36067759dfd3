cimport cython
from libcpp.vector cimport vector

from structgen.automata.stopwatch cimport add_ticks
from structgen.automata.term cimport UNBOUNDED, Term, empty, key_of, nothing, packed
from structgen.engine.corners cimport by_first_lexeme
from structgen.engine.ledger cimport Entry, Ledger
from structgen.engine.progress cimport begin_members
from structgen.engine.switches cimport Derived, Narrowed, Switch
from structgen.ir.members cimport Members
from structgen.ir.nodes cimport Bind, Choice, Lazy, Lexeme, Node, Repeat, Rule, Sequence, never, pair

cdef int LEXEME, SWITCH, TOKENS, OPEN, CLOSE, END, NODE, UNION
cdef int CAPTURING, CHECKING

@cython.final
@cython.no_gc
cdef class Frame(Entry):
    cdef int kind, watch
    cdef long long serial, top, count, stamp, shortest_length
    cdef Term term
    cdef Node node
    cdef Frame parent, first_child, next_sibling
    cdef tuple[Frame, ...] parts, links
    cdef dict branches
    cdef object state, mask

@cython.final
@cython.no_gc_clear
cdef class Stacks(Ledger):
    cdef dict frames, shortest, passages
    cdef Frame end, dead
    cdef bint has_vocabulary, has_token_frames, sees_context, is_costly
    cdef Frame push(self, Node node, Frame parent)
    cdef Frame push_term(self, Term term, Frame parent)
    cdef Frame union_of(self, list[Frame] frames)
    cdef Frame branch(self, Frame switch, int index)
    cdef Frame after_character(self, Frame switch, int code)
    cdef Frame opened(self, Frame frame, long long start)
    cdef Frame closed(self, Frame frame, str matched)
    cdef Frame outlined(self, Frame frame)
    cdef void find_leaves(self, Frame start, long long stamp, list[Frame] leaves)
    cdef Frame _child(self, Frame parent, int kind, long long top, long long count)
    cdef Frame _frame(self, int kind, Node node, long long count, Frame parent)
    cdef Frame _node_frame(self, Node node, Frame parent)
    cdef Frame _with_parent(self, Frame frame, Frame parent)
    cdef Frame _keep_branch(self, Frame frame, object key, Frame branch)
    cdef tuple[Frame, ...] _links(self, Frame frame)
    cdef list[Frame] _unfolded(self, Frame frame)
    cdef list[Frame] _factored(self, tuple[Frame, ...] parts)
    cdef list[Frame] _guarded(self, Node guard, Frame frame)

cdef long long new_stamp() noexcept
