cimport cython

@cython.final
cdef class ConstantShape:
    cdef readonly object kind

@cython.final
cdef class NumberShape:
    cdef readonly bint integer, bare
    cdef readonly object low
    cdef readonly bint low_open
    cdef readonly object high
    cdef readonly bint high_open
    cdef readonly object step
    cdef readonly tuple non_steps, values
    cdef readonly frozenset excluded

@cython.final
cdef class StringShape:
    cdef readonly object low, high
    cdef readonly tuple patterns, formats, values
    cdef readonly frozenset excluded
    cdef readonly bint verbatim

@cython.final
cdef class ArrayShape:
    cdef readonly tuple prefix
    cdef readonly Subschema rest
    cdef readonly object low, high
    cdef readonly tuple counts
    cdef readonly bint unique
    cdef readonly tuple checks

@cython.final
cdef class KeyClass:
    cdef readonly Subschema value
    cdef readonly object pattern, other_than
    cdef readonly tuple unmatched
    cdef readonly Subschema name

@cython.final
cdef class ObjectShape:
    cdef readonly dict properties
    cdef readonly tuple required, rules
    cdef readonly bint declares
    cdef readonly object low, high
    cdef readonly Subschema names
    cdef readonly tuple needs, witnesses, checks, stray
    cdef readonly bint is_simple

@cython.final
cdef class Subschema:
    cdef readonly object raw, kinds
    cdef readonly bint plain, evaluates
    cdef readonly NumberShape number
    cdef readonly StringShape string
    cdef readonly ArrayShape array
    cdef readonly ObjectShape object
    cdef readonly bint composite
    cdef readonly tuple all_of, any_of, one_of
    cdef readonly Subschema negated
    cdef readonly tuple conditions
    cdef readonly Subschema unevaluated_items, unevaluated_properties
