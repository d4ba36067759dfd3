"""Reads the keywords that hold no subschemas: types, fixed values, and the bounds on numbers and strings."""

import math

import cython

from structgen.errors import GrammarError, LimitError
from structgen.frontends.json_schema.faults import SchemaFault, must_be, shown
from structgen.frontends.json_schema.formats import FORMATS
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
from structgen.limits import LIMITS, Budget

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
_LONGEST_INTEGER = 10_000
"""In bits. Python refuses to print or parse integers that are much longer."""
_COMPOUND = 8
"""What an array or an object in an enum costs, in the budget's elementary steps."""


@cython.cfunc
def read_type(node: Subschema, raw: Json, version: cython.int) -> cython.void:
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
        node.number = BARE_INTEGER if version == 4 else INTEGER


@cython.cfunc
def read_count(raw: Json, keyword: str, default: Json) -> Json:
    if keyword not in raw:
        return default
    count = raw[keyword]
    if type(count) not in (int, float) or count < 0 or count % 1 != 0:
        raise must_be(raw, keyword, "a whole number, zero or more")
    return int(count) if count < UNBOUNDED else UNBOUNDED


@cython.cfunc
def read_text(container: Json, key: Json, text: Json, expected: str) -> str:
    """Checks a string that stands at `container[key]`. It may be a member of a string enumeration."""
    if not isinstance(text, str):
        raise must_be(container, key, expected)
    return text if type(text) is str else str.__str__(text)


@cython.cfunc
def read_names(container: Json, key: Json) -> tuple[Json, ...]:
    names, expected = container[key], "an array of property names"
    if not isinstance(names, (list, tuple)):
        raise must_be(container, key, expected)
    return tuple({read_text(container, key, name, expected): None for name in names})


@cython.cfunc
def read_pattern(container: Json, key: Json, written: Json) -> str:
    pattern = read_text(container, key, written, "a regular expression")
    try:
        schema_pattern(pattern)
    except LimitError:
        raise
    except GrammarError as error:
        raise SchemaFault(container, key, error.reason) from None
    return pattern


@cython.cfunc
def _read_number(raw: Json, keyword: str) -> Json:
    number = raw[keyword]
    if type(number) not in (int, float) or number != number:
        raise must_be(raw, keyword, "a number")
    return _printable(number, raw, keyword)


@cython.cfunc
def _printable(number: Json, raw: Json, keyword: str) -> Json:
    if isinstance(number, int) and number.bit_length() > _LONGEST_INTEGER:
        raise SchemaFault(raw, keyword, f"{shown(number)} is too large")
    return number


@cython.cfunc
def _read_bound(raw: Json, inclusive: str, exclusive: str, sign: cython.int) -> tuple[Json, ...]:
    """The tighter of two bounds, and whether it is open. `sign` is 1 for the upper ones."""
    bound = _read_number(raw, inclusive) if inclusive in raw else sign * math.inf
    other = raw.get(exclusive, False)
    if isinstance(other, bool):  # draft 4's spelling
        return bound, other
    other = _read_number(raw, exclusive)
    return (other, True) if sign * other <= sign * bound else (bound, False)


@cython.cfunc
def read_number(node: Subschema, raw: Json) -> cython.void:
    low, low_open = _read_bound(raw, "minimum", "exclusiveMinimum", -1)
    high, high_open = _read_bound(raw, "maximum", "exclusiveMaximum", 1)
    step = None
    if "multipleOf" in raw:
        if kind_of(raw["multipleOf"]) != NUMBER or raw["multipleOf"] <= 0:
            raise must_be(raw, "multipleOf", "a number above zero")
        step = exact(_printable(raw["multipleOf"], raw, "multipleOf"))
    node.number = NumberShape(
        node.number is not None, node.number is BARE_INTEGER, low, low_open, high, high_open, step
    )


@cython.cfunc
def read_string(node: Subschema, raw: Json) -> cython.void:
    shape = StringShape()
    if "minLength" in raw or "maxLength" in raw:
        shape.low, shape.high = read_count(raw, "minLength", 0), read_count(raw, "maxLength", UNBOUNDED)
    if "pattern" in raw:
        shape.patterns = ((read_pattern(raw, "pattern", raw["pattern"]), True),)
    if "format" in raw and read_text(raw, "format", raw["format"], "a string") in FORMATS:
        shape.formats = ((raw["format"], True),)
    if "x-verbatim" in raw:
        if not isinstance(raw["x-verbatim"], bool):
            raise must_be(raw, "x-verbatim", "true or false")
        shape.verbatim = raw["x-verbatim"]
    node.string = shape


@cython.cfunc
def read_values(node: Subschema, raw: Json) -> cython.void:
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
            node.all_of += (among(values, raw, keyword),)
            node.composite = True


def among(values: Json, raw: Json = None, keyword: str = "") -> Subschema:
    """The subschema that admits these values alone. They stand at `raw[keyword]`."""
    return _among(values, raw, keyword, 0, Budget())


@cython.cfunc
def _among(values: Json, raw: Json, keyword: str, depth: cython.int, budget: Budget) -> Subschema:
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
            numbers.append(_printable(value, raw, keyword))
        elif kind & (ARRAY | OBJECT):
            budget.spend(_COMPOUND + len(value), f"a value of {keyword}")
            compounds.append(_compound(value, raw, keyword, depth + 1, budget))
        elif kind:
            kinds |= kind
        else:
            raise SchemaFault(raw, keyword, f"{shown(value)} is not a JSON value")
    if strings:
        kinds |= STRING
        node.string = StringShape(0, UNBOUNDED, (), (), tuple(strings))
    if numbers:
        kinds |= NUMBER
        node.number = NumberShape(values=tuple(numbers))
    node.kinds = kinds
    return derived(any_of=(node, *compounds), raw=raw, evaluates=False) if compounds else node


@cython.cfunc
def _compound(value: Json, raw: Json, keyword: str, depth: cython.int, budget: Budget) -> Subschema:
    if not isinstance(value, dict):
        items = tuple([_among((item,), raw, keyword, depth, budget) for item in value])
        return derived(kinds=ARRAY, array=ArrayShape(items, None, len(items), len(items)))
    if not all([isinstance(name, str) for name in value]):  # noqa: C419
        raise SchemaFault(raw, keyword, f"{shown(value)} has a key that is not a string")
    members = {str.__str__(name): _among((item,), raw, keyword, depth, budget) for name, item in value.items()}
    return derived(kinds=OBJECT, object=ObjectShape(members, tuple(members), (KeyClass(IMPOSSIBLE, None, members),)))
