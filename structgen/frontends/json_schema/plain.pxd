from structgen.frontends.json_schema.shapes cimport ArrayShape, NumberShape, ObjectShape, StringShape, Subschema

cdef bint is_plain(Subschema node)
cdef bint is_simple(Subschema node)
cdef bint is_wrapper(Subschema node)
