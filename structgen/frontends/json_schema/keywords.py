"""The drafts, and the one table that gives each keyword its reader and its fate."""

from enum import StrEnum
from typing import NamedTuple

import cython

# The groups of keywords that are read together, as bits.
TYPE = 1 << 0
VALUES = 1 << 1
NUMBERS = 1 << 2
STRINGS = 1 << 3
ARRAYS = 1 << 4
OBJECTS = 1 << 5
REFERENCE = 1 << 6
DYNAMIC_REFERENCE = 1 << 7
LOGIC = 1 << 8
DEPENDENCIES = 1 << 9
UNEVALUATED = 1 << 10
IDENTITY = 1 << 11
KEY_RULES = 1 << 12
FOREIGN = 1 << 13
"""A constraint in some other draft, and so none in this one."""


class Fate(StrEnum):
    MASKED = "masked"
    CHECKED = "checked on closing"
    ANNOTATION = "annotation"
    UNKNOWN = "unknown"


class Keyword(NamedTuple):
    group: int = 0
    first: int = 4
    last: int = 2020
    holds: str = ""
    """Where its subschemas are: "schemas" (one, or an array of them) or "named" (an object's values)."""
    note: str = ""

    @property
    def fate(self) -> Fate:
        return Fate.MASKED if self.group & ~IDENTITY else Fate.ANNOTATION


KEYWORDS = {
    "type": Keyword(TYPE, note="`1.0` is an integer from draft 6 on"),
    "nullable": Keyword(TYPE, note="OpenAPI: adds null to `type`"),
    "enum": Keyword(VALUES),
    "const": Keyword(VALUES, 6),
    "minimum": Keyword(NUMBERS),
    "maximum": Keyword(NUMBERS),
    "exclusiveMinimum": Keyword(NUMBERS),
    "exclusiveMaximum": Keyword(NUMBERS),
    "multipleOf": Keyword(NUMBERS, note="in decimals; checked on closing past four significant digits"),
    "minLength": Keyword(STRINGS, note="in code points"),
    "maxLength": Keyword(STRINGS, note="in code points"),
    "pattern": Keyword(STRINGS, note="ECMA-262, unanchored"),
    "format": Keyword(STRINGS, note="`regex` is checked on closing"),
    "x-verbatim": Keyword(STRINGS, note="during extraction, a span of the source text"),
    "prefixItems": Keyword(ARRAYS, 2020, holds="schemas"),
    "items": Keyword(ARRAYS, holds="schemas"),
    "additionalItems": Keyword(ARRAYS, last=2019, holds="schemas"),
    "minItems": Keyword(ARRAYS),
    "maxItems": Keyword(ARRAYS),
    "contains": Keyword(ARRAYS, 6, holds="schemas"),
    "minContains": Keyword(ARRAYS, 2019),
    "maxContains": Keyword(ARRAYS, 2019),
    "uniqueItems": Keyword(ARRAYS, note="masked for strings and short lists of values; see the report for others"),
    "unevaluatedItems": Keyword(UNEVALUATED, 2019, holds="schemas"),
    "properties": Keyword(OBJECTS, holds="named"),
    "patternProperties": Keyword(KEY_RULES, holds="named"),
    "additionalProperties": Keyword(OBJECTS, holds="schemas"),
    "propertyNames": Keyword(KEY_RULES, 6, holds="schemas"),
    "required": Keyword(OBJECTS),
    "minProperties": Keyword(KEY_RULES),
    "maxProperties": Keyword(KEY_RULES),
    "dependencies": Keyword(DEPENDENCIES, holds="named"),
    "dependentRequired": Keyword(DEPENDENCIES, 2019),
    "dependentSchemas": Keyword(DEPENDENCIES, 2019, holds="named"),
    "unevaluatedProperties": Keyword(UNEVALUATED, 2019, holds="schemas"),
    "allOf": Keyword(LOGIC, holds="schemas"),
    "anyOf": Keyword(LOGIC, holds="schemas"),
    "oneOf": Keyword(LOGIC, holds="schemas"),
    "not": Keyword(LOGIC, holds="schemas"),
    "if": Keyword(LOGIC, 7, holds="schemas"),
    "then": Keyword(LOGIC, 7, holds="schemas"),
    "else": Keyword(LOGIC, 7, holds="schemas"),
    "discriminator": Keyword(LOGIC, note="OpenAPI: the tag is required, and names its branch"),
    "$ref": Keyword(REFERENCE, note="up to draft 7 it hides the keywords beside it"),
    "$recursiveRef": Keyword(DYNAMIC_REFERENCE, 2019, 2019),
    "$dynamicRef": Keyword(DYNAMIC_REFERENCE, 2020),
    "$id": Keyword(IDENTITY, 6),
    "id": Keyword(IDENTITY, last=4),
    "$defs": Keyword(holds="named"),
    "definitions": Keyword(holds="named"),
    "contentSchema": Keyword(holds="schemas"),
    **dict.fromkeys(["$schema", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary", "$comment"], Keyword()),
    **dict.fromkeys(["title", "description", "default", "examples", "example", "deprecated"], Keyword()),
    **dict.fromkeys(["readOnly", "writeOnly", "contentEncoding", "contentMediaType", "externalDocs", "xml"], Keyword()),
}

APPLICATORS = [word for word, keyword in KEYWORDS.items() if keyword.group & (LOGIC | DEPENDENCIES | UNEVALUATED)]


@cython.final
@cython.cclass
class Draft:
    """One dialect: which keywords count, and where their meanings differ."""

    def __init__(self, name: str, version: int, *, every_spelling: bool = False) -> None:
        self.name = name
        self.version = version
        self.id_keyword = "id" if version == 4 else "$id"
        self.groups: dict[object, int] = {}
        for word, keyword in KEYWORDS.items():
            if keyword.first <= version <= keyword.last or (every_spelling and keyword.group != IDENTITY):
                self.groups[word] = keyword.group
            elif keyword.fate is Fate.MASKED:
                self.groups[word] = FOREIGN

    def lacks(self, word: object) -> bool:
        """Whether the word is a constraint in some other draft only."""
        return bool(self.groups.get(word) == FOREIGN)


UNDECLARED = Draft("2020-12", 2020, every_spelling=True)
"""For a schema without `$schema`: 2020-12, and what older drafts spelt differently."""

DRAFTS = {name: Draft(name, int(name[:4])) for name in ("4", "6", "7", "2019-09", "2020-12")}

_METASCHEMAS = {
    f"{scheme}://json-schema.org/{f'draft-0{name}' if len(name) == 1 else f'draft/{name}'}/schema{end}": draft
    for name, draft in DRAFTS.items()
    for scheme in ("http", "https")
    for end in ("", "#")
}


@cython.ccall
def declared_draft(schema: object, default: Draft) -> Draft:
    """The draft that a document's `$schema` names."""
    uri = schema.get("$schema") if isinstance(schema, dict) else None
    return _METASCHEMAS.get(uri, default) if isinstance(uri, str) else default
