from structgen.frontends.json_schema.shapes cimport ArrayShape, NumberShape, ObjectShape, StringShape, Subschema

cdef void read_type(Subschema node, raw, int version)
cdef read_count(raw, str keyword, default)
cdef str read_text(container, key, text, str expected)
cdef tuple read_names(container, key)
cdef str read_pattern(container, key, written)
cdef void read_number(Subschema node, raw)
cdef void read_string(Subschema node, raw)
cdef void read_values(Subschema node, raw)
