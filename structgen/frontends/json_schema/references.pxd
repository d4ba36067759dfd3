cimport cython

from structgen.frontends.json_schema.keywords cimport Draft, declared_draft

@cython.final
cdef class Scope:
    cdef readonly object contents, retrieved_from
    cdef readonly Draft draft
    cdef readonly Scope outer
    cdef dict dynamic, targets
    cdef frozenset bindings

@cython.final
cdef class Resolver:
    cdef Scope root
    cdef object registry, base, _resources
    cdef bint tracks_dynamic
    cdef readonly dict documents
    cdef Scope enter(self, Scope scope, raw)
    cdef tuple resolve(self, Scope scope, str reference)
    cdef Scope _bind(self, Scope scope, Scope caller)
    cdef tuple _within(self, Scope scope, str fragment)
