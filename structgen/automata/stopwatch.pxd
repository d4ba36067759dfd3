cimport cython

@cython.no_gc
cdef class Stopwatch:
    cdef long long next_look
    cdef object started
    cdef void tick(self, str job)

cdef void add_ticks(long long count) noexcept
