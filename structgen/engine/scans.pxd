cimport cython
from libcpp.vector cimport vector

from structgen.automata.json_strings cimport Quoted
from structgen.automata.stopwatch cimport Stopwatch
from structgen.automata.term cimport Moves, Term, empty, initial_bit, nothing, packed
from structgen.engine.horizon cimport with_horizon
from structgen.engine.stacks cimport new_stamp
from structgen.engine.trie cimport UNFINISHED, Trie

@cython.final
@cython.no_gc
cdef class Cursor:
    cdef vector[int] nodes, labels, quoting, last_visits
    cdef int depth
    cdef long long serial
    cdef unsigned long long initials
    cdef dict scans

@cython.final
@cython.no_gc
cdef class Scan:
    cdef vector[int] tokens, finishers
    cdef bytes bits
    cdef Cursor exit

@cython.final
cdef class Scanner:
    cdef Trie trie
    cdef Cursor root
    cdef int words, longest
    cdef long long memory
    cdef dict cursors, bitsets
    cdef list in_use
    cdef bytes all_bits
    cdef Scan blank
    cdef Scan scan(self, Term term, Cursor cursor)
    cdef Scan of_tokens(self, vector[int]* tokens)
    cdef Scan _first_scan(self, Term term, Cursor cursor)
    cdef Scan _excluding(self, Quoted string, Cursor cursor)
    cdef void _find_cuts(self, int node, Term string, Term plain, vector[long long]* cuts)
    cdef Scan _walked(self, Term term, Cursor cursor)
    cdef bytes _bitset(self, vector[long long]* runs, int count)
    cdef Cursor _cursor_below(self, vector[long long]* parents, int depth)
    cdef void _keep(self, Cursor cursor, object key, Scan scan)
