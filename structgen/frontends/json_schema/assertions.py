"""Reads the keywords that hold no subschemas: types, fixed values, and the bounds on numbers and strings."""

import math

from structgen.errors import GrammarError, LimitError
from structgen.frontends.json_schema.faults import SchemaFault, must_be
from structgen.frontends.json_schema.formats import FORMATS
from structgen.frontends.json_schema.keywords import Draft
from structgen.frontends.json_schema.shapes import (
    ARRAY,
    FALSE,
    IMPOSSIBLE,
    NULL,
    NUMBER,
    OBJECT,
    STRING,
    TRUE,
    UNBOUNDED,
    ArrayShape,
    Json,
    KeyClass,
    NumberShape,
    ObjectShape,
    StringShape,
    Subschema,
    derived,
    exact,
    kind_of,
)
from structgen.frontends.regex import schema_pattern
from structgen.limits import LIMITS

TYPES = {
    "null": NULL,
    "boolean": TRUE | FALSE,
    "integer": NUMBER,
    "number": NUMBER,
    "string": STRING,
    "array": ARRAY,
    "object": OBJECT,
}
INTEGER = NumberShape(integer=True)
BARE_INTEGER = NumberShape(integer=True, bare=True)
_ONLY_STRINGS = {str}


def read_type(node: Subschema, raw: Json, draft: Draft) -> None:
    if "type" not in raw:
        return
    written = raw["type"]
    names = written if isinstance(written, (list, tuple)) else (written,)
    kinds = NULL if raw.get("nullable") is True else 0
    for name in names:
        if not isinstance(name, str) or name not in TYPES:
            raise must_be(raw, "type", f"one or several of {', '.join(TYPES)}")
        kinds |= TYPES[name]
    node.kinds = kinds
    if "integer" in names and "number" not in names:
        node.number = BARE_INTEGER if draft.version == 4 else INTEGER


def read_count(raw: Json, keyword: str, default: int) -> int:
    if keyword not in raw:
        return default
    count = raw[keyword]
    if type(count) not in (int, float) or count < 0 or count % 1 != 0:
        raise must_be(raw, keyword, "a whole number, zero or more")
    return int(count) if count < UNBOUNDED else UNBOUNDED


def read_names(container: Json, key: str) -> tuple[str, ...]:
    names = container[key]
    if not isinstance(names, (list, tuple)):
        raise must_be(container, key, "an array of property names")
    for name in names:
        if not isinstance(name, str):
            raise must_be(container, key, "an array of property names")
    return tuple(dict.fromkeys(names))


def check_pattern(pattern: Json, container: Json, key: str) -> None:
    if not isinstance(pattern, str):
        raise must_be(container, key, "a regular expression")
    try:
        schema_pattern(pattern)
    except LimitError:
        raise
    except GrammarError as error:
        raise SchemaFault(container, key, error.reason) from None


def _read_bound(raw: Json, inclusive: str, exclusive: str, sign: int) -> tuple[Json, bool]:
    """The tighter of two bounds, and whether it is open. `sign` is 1 for the upper ones."""
    bound = raw.get(inclusive, sign * math.inf)
    if type(bound) not in (int, float) or bound != bound:
        raise must_be(raw, inclusive, "a number")
    other = raw.get(exclusive, False)
    if isinstance(other, bool):  # draft 4's spelling
        return bound, other
    if type(other) not in (int, float) or other != other:
        raise must_be(raw, exclusive, "a number")
    return (other, True) if sign * other <= sign * bound else (bound, False)


def read_number(node: Subschema, raw: Json) -> None:
    low, low_open = _read_bound(raw, "minimum", "exclusiveMinimum", -1)
    high, high_open = _read_bound(raw, "maximum", "exclusiveMaximum", 1)
    step = None
    if "multipleOf" in raw:
        if kind_of(raw["multipleOf"]) != NUMBER or raw["multipleOf"] <= 0:
            raise must_be(raw, "multipleOf", "a number above zero")
        step = exact(raw["multipleOf"])
    node.number = NumberShape(
        node.number is not None, node.number is BARE_INTEGER, low, low_open, high, high_open, step
    )


def read_string(node: Subschema, raw: Json) -> None:
    shape = StringShape()
    if "minLength" in raw or "maxLength" in raw:
        shape.low, shape.high = read_count(raw, "minLength", 0), read_count(raw, "maxLength", UNBOUNDED)
    if "pattern" in raw:
        check_pattern(raw["pattern"], raw, "pattern")
        shape.patterns = ((raw["pattern"], True),)
    if "format" in raw:
        if not isinstance(raw["format"], str):
            raise must_be(raw, "format", "a string")
        if raw["format"] in FORMATS:
            shape.formats = ((raw["format"], True),)
    if "x-verbatim" in raw:
        if not isinstance(raw["x-verbatim"], bool):
            raise must_be(raw, "x-verbatim", "true or false")
        shape.verbatim = raw["x-verbatim"]
    node.string = shape


def read_values(node: Subschema, raw: Json) -> None:
    """Reads `enum` and `const`, after the node's other assertions."""
    for keyword in ("enum", "const"):
        if keyword not in raw:
            continue
        values = raw["enum"] if keyword == "enum" else (raw["const"],)
        if not isinstance(values, (list, tuple)):
            raise must_be(raw, "enum", "an array")
        if node.string is None and set(map(type, values)) == _ONLY_STRINGS:  # the usual enum needs no algebra
            node.kinds &= STRING
            node.string = StringShape(0, UNBOUNDED, (), (), tuple(values))
        else:
            node.all_of += (among(values, raw, keyword, 0),)
            node.composite = True


def among(values: Json, raw: Json, keyword: str, depth: int) -> Subschema:
    """The subschema that admits these values alone."""
    if depth > LIMITS.nesting:
        raise LIMITS.exceeded("nesting", f"a value of {keyword}")
    node = Subschema()
    node.raw = raw
    kinds = 0
    strings, numbers, compounds = [], [], []
    for value in values:
        kind = kind_of(value)
        if kind == STRING:
            strings.append(str.__str__(value))  # it may be a member of a string enumeration
        elif kind == NUMBER:
            numbers.append(value)
        elif kind & (ARRAY | OBJECT):
            compounds.append(_compound(value, raw, keyword, depth + 1))
        elif kind:
            kinds |= kind
        else:
            raise SchemaFault(raw, keyword, f"{value!r:.60} is not a JSON value")
    if strings:
        kinds |= STRING
        node.string = StringShape(0, UNBOUNDED, (), (), tuple(strings))
    if numbers:
        kinds |= NUMBER
        node.number = NumberShape(values=tuple(numbers))
    node.kinds = kinds
    return derived(any_of=(node, *compounds), raw=raw, evaluates=False) if compounds else node


def _compound(value: Json, raw: Json, keyword: str, depth: int) -> Subschema:
    if not isinstance(value, dict):
        items = tuple([among((item,), raw, keyword, depth) for item in value])
        return derived(kinds=ARRAY, array=ArrayShape(items, None, len(items), len(items)))
    if not all(isinstance(name, str) for name in value):
        raise SchemaFault(raw, keyword, f"{value!r:.60} has a key that is not a string")
    members = {name: among((item,), raw, keyword, depth) for name, item in value.items()}
    return derived(kinds=OBJECT, object=ObjectShape(members, tuple(members), (KeyClass(IMPOSSIBLE, None, members),)))
