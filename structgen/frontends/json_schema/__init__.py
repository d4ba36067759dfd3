"""JSON Schema to IR.

`reader` checks a schema and builds a graph of subschemas. `normal_form` turns one subschema at a time into a union
of `shapes`, `satisfiability` prunes those without a value, and `lowering` makes IR of the rest on demand. Most
subschemas pass the tests in `plain` and skip the algebra; the modules on their path are compiled.
"""

from structgen.frontends.json_schema.keywords import Fate
from structgen.frontends.json_schema.report import Entry, Report
from structgen.frontends.json_schema.schema import JsonSchema, compile_schema
from structgen.frontends.json_schema.validation import Problem, ValidationError

__all__ = ["Entry", "Fate", "JsonSchema", "Problem", "Report", "ValidationError", "compile_schema"]
