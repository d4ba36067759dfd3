cimport cython

cdef int TYPE, VALUES, NUMBERS, STRINGS, ARRAYS, OBJECTS, REFERENCE, DYNAMIC_REFERENCE, LOGIC, DEPENDENCIES
cdef int UNEVALUATED, IDENTITY, KEY_RULES, FOREIGN

@cython.final
cdef class Draft:
    cdef readonly str name, id_keyword
    cdef readonly int version
    cdef dict groups

cpdef Draft declared_draft(schema, Draft default)
