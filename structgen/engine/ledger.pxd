cimport cython

@cython.no_gc
cdef class Entry:
    cdef Entry next_in_use
    cdef void clear(self)

@cython.no_gc_clear
cdef class Ledger:
    cdef Entry in_use
    cdef long long memory, next_check
    cdef void use(self, Entry entry)
    cdef void make_room(self)
    cdef void forget(self)
