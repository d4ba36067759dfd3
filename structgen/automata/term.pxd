cimport cython
from libcpp.vector cimport vector

from structgen.automata.stopwatch cimport Stopwatch, add_ticks

cdef long long UNBOUNDED
cdef Term nothing, empty

@cython.final
@cython.no_gc
cdef class Moves:
    cdef vector[int] bounds
    cdef object targets
    cdef unsigned long long safe_low, safe_high
    cdef int safe_depth
    cdef int size(self) noexcept
    cdef int low(self, int index) noexcept
    cdef int high(self, int index) noexcept
    cdef Term target(self, int index)
    cdef int find(self, int code) noexcept
    cdef bint overlaps(self, int low, int high) noexcept
    cdef void add(self, int low, int high, Term target)
    cdef Moves sealed(self)

@cython.no_gc
cdef class Term:
    cdef readonly long long serial, least, most
    cdef readonly bint nullable
    cdef long long largest_count, slack
    cdef bint is_least_exact, is_proven, is_endless
    cdef int depth, clamp_length
    cdef Term known_clamped
    cdef unsigned long long initials
    cdef Moves known_moves
    cdef void inherit(self, Term part)
    cdef Moves derive(self)
    cdef Moves live_moves(self)
    cdef void forget(self)
    cdef Term after(self, int code)
    cdef Term clamped(self, int length)
    cdef Term derive_clamped(self, int length)
    cdef list openings(self)
    cdef void survey(self)

@cython.no_gc
cdef class Searched(Term):
    cdef bint is_dead
    cdef Moves known_candidates
    cdef Moves derive_candidates(self)
    cdef Moves candidates(self)

cdef Term proven(Term term)
cdef unsigned long long initial_bit(int code) noexcept
cdef long long saturated_product(long long length, long long count)
cdef bytes key_of(long long kind, long long first, long long second, long long third)
cdef bytes packed(vector[long long]* serials)
cdef Term recall(object key)
cdef Term remember(object key, Term term)
cdef list[list[Term]] overlay(list[Moves] layers, vector[int]* cuts)
