from structgen.frontends.json_schema.assertions cimport (
    read_count, read_names, read_number, read_pattern, read_string, read_text, read_type, read_values,
)
from structgen.frontends.json_schema.keywords cimport (
    ARRAYS, DEPENDENCIES, DYNAMIC_REFERENCE, FOREIGN, IDENTITY, KEY_RULES, LOGIC, NUMBERS, OBJECTS, REFERENCE, STRINGS,
    TYPE, UNEVALUATED, VALUES, Draft,
)
from structgen.frontends.json_schema.plain cimport is_plain
from structgen.frontends.json_schema.references cimport Resolver, Scope
from structgen.frontends.json_schema.shapes cimport ArrayShape, KeyClass, ObjectShape, Subschema
