from structgen.frontends.json_schema.plain cimport is_simple, is_wrapper
from structgen.frontends.json_schema.shapes cimport ObjectShape, Subschema
from structgen.frontends.json_schema.spelling cimport spelt
