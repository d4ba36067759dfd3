"""Exported JSON Schemas, judged by stock llama.cpp and jsonschema."""

import json
import random
from itertools import permutations, product

import jsonschema
import pytest

from structgen import Grammar, GrammarError
from structgen.automata import ANY_TEXT, CharSet, chars, quoted, text, union
from structgen.emit import to_gbnf
from structgen.ir import SKIP, Extra, Member, Members, Rule, lexeme, literal

PRINTABLE = "".join(map(chr, range(0x20, 0x7F)))
SCHEMAS = {
    "any value": ({}, [None, 1.5e-7, "a\n\x00é🌕", [[], {"a": {"b": [True]}}]], []),
    "numeric bounds": ({"type": "number", "minimum": -2.5, "exclusiveMaximum": 130}, [-2.5, 0, 129.99], [-2.51, 130]),
    "multiples": ({"type": "integer", "multipleOf": 7, "minimum": 0}, [0, 49, 7007], [48, -7]),
    "a pattern and a length": (
        {"type": "string", "pattern": "^[a-z]+(-[a-z]+)*$", "minLength": 3, "maxLength": 9},
        ["a-b", "abcd-efgh"],
        ["ab", "abcd-efghi", "ab-"],
    ),
    "two patterns": ({"type": "string", "allOf": [{"pattern": "a"}, {"pattern": '"$'}]}, ['xa\\"'], ['"', "a"]),
    "a long string": ({"type": "string", "maxLength": 2500}, ["\n" * 2500], ["a" * 2501]),
    "a long URI": (
        {"type": "string", "format": "uri", "maxLength": 2048},
        ["https://example.org/" + "path/" * 25 + "?q=%20", "http://[::1]:80/"],
        ["no scheme", "a:" + "b" * 2047],
    ),
    "a recursive tree": (
        {"properties": {"kids": {"items": {"$ref": "#"}, "maxItems": 2}}, "required": ["kids"], "type": "object"},
        [{"kids": [{"kids": []}], "x": 1}],
        [{"kids": [{}]}, {"kids": [{"kids": []}] * 3}],
    ),
    "undeclared keys": (
        {"properties": {"name": {"type": "null"}, "no": {"type": "null"}}, "additionalProperties": {"type": "integer"}},
        [{"nam": 1, "name": None, "names": 2, "": 3, "n": 4, "é": 5}],
        [{"name": 1}, {"nam": None}],
    ),
    "key patterns": (
        {"type": "object", "patternProperties": {"^x-": {"type": "null"}}, "additionalProperties": {"type": "boolean"}},
        [{"x-a": None, "x": True}],
        [{"x-a": True}, {"x": None}],
    ),
    "a large object": (
        {"properties": {f"k{i}": {"const": i} for i in range(600)}, "required": ["k300"], "type": "object"},
        [{"k300": 300}, {"k0": 0, "other": 1, "k300": 300, "k599": 599}],
        [{"k0": 0}, {"k300": 301}],
    ),
}


@pytest.mark.parametrize("name", SCHEMAS)
def test_valid_instances_pass_and_invalid_ones_do_not(name, stock):
    schema, valid, invalid = SCHEMAS[name]
    gbnf = Grammar.from_json_schema(schema).to_gbnf()
    texts = [json.dumps(value, ensure_ascii=False) for value in valid + invalid]
    assert stock.accepts(gbnf, *texts) == [True] * len(valid) + [False] * len(invalid)


@pytest.mark.parametrize("name", SCHEMAS)
def test_whatever_llama_cpp_writes_is_valid(name, stock):
    schema = SCHEMAS[name][0]
    grammar = Grammar.from_json_schema(schema)
    for written in stock.random_texts(grammar.to_gbnf(), random.Random(0), 12, PRINTABLE + '""""}]', longest=150):
        jsonschema.validate(json.loads(written), schema)
        assert grammar.matches(written)


def test_an_undeclared_key_cannot_pose_as_a_declared_one(stock):
    gbnf = Grammar.from_json_schema({"properties": {"aé\n": {"type": "null"}}}).to_gbnf()
    poses = [r'{"\u0061é\n": 1}', r'{"a\u00e9\n": 1}', r'{"aé\u000a": 1}', r'{"aé\u000A": 1}', r'{"aé\n": 1}']
    assert not any(stock.accepts(gbnf, *poses))


def test_a_free_string_takes_every_escape_but_no_lone_surrogate(stock):
    gbnf = to_gbnf(lexeme(quoted(ANY_TEXT)))
    good = [r'\u0061\u00E9\/\b\u0000"', r'\uD83C\udf15\uD7FF\uE000\u0100"']
    bad = [r'\uD83C"', r'\uDF15"', r'\uD83C\u0061"', r'\x41"', '\n"']
    assert stock.accepts(gbnf, *good, *bad) == [True] * len(good) + [False] * len(bad)


def test_without_all_escapes_a_string_has_one_spelling(stock):
    gbnf = to_gbnf(lexeme(quoted(ANY_TEXT, excluded=union(text("a"), text("\x1b")), all_escapes=False)))
    texts = [r'\u001a\né"', r'\u001b"', r'\u001A"', r'\u000a"', r'b\u00e9"', r'b\/"', 'a"']
    assert stock.accepts(gbnf, *texts) == [True] + [False] * 6


def random_members(chance):
    keys = "abc"[: chance.randint(0, 3)]

    def needs(own):
        return [index for index in range(len(keys)) if index != own and chance.random() < 0.15]

    members = [Member(text(key), SKIP, chance.random() < 0.3, needs(index)) for index, key in enumerate(keys)]
    classes = ["xy", "zw"][: chance.randint(0, 2)]
    extras = [
        Extra(chars(CharSet.of(keys)), Rule("value", SKIP), chance.random() < 0.2, needs(None)) for keys in classes
    ]
    low, high = chance.choice([0, 0, 1, 2]), chance.choice([None, None, 2, 3])
    return Members(
        members, extras, literal("("), literal(","), low, high, chance.choice(["any", "declared", "required"])
    )


def is_allowed(node, keys, is_in_order):
    """Straight from the definition, but for undeclared keys counting once towards the minimum."""
    everyone = [*node.members, *node.extras]
    indexes = [next((i for i, member in enumerate(everyone) if member.key.matches(key)), None) for key in keys]
    if None in indexes:
        return False
    declared = [index for index in indexes if index < len(node.members)]
    owed = {i for i, member in enumerate(everyone) if member.required} | {j for i in indexes for j in everyone[i].needs}
    ordered = declared if is_in_order else [i for i in declared if node.order == "required" and everyone[i].required]
    return (
        owed <= set(indexes)
        and node.low <= len(declared) + (len(declared) < len(keys))
        and len(keys) <= (node.high or len(keys))
        and ordered == sorted(ordered)
        and (node.order != "declared" or indexes[: len(declared)] == declared)
    )


@pytest.mark.parametrize("any_order_up_to", [0, 4])
def test_random_members_agree_with_their_definition(any_order_up_to, stock):
    chance = random.Random(any_order_up_to)
    lists = [keys for size in range(5) for keys in permutations("abcxyz", size)]
    for _ in range(80):
        node = random_members(chance)
        is_in_order = node.order == "declared" or len(node.members) > any_order_up_to
        expected = {"(" * bool(keys) + ",".join(keys) for keys in lists if is_allowed(node, keys, is_in_order)}
        try:
            gbnf = to_gbnf(node, any_order_up_to=any_order_up_to)
        except GrammarError:
            assert not expected
            continue
        found = stock.language(gbnf, "(,abcxyz", 8)
        assert {written for written in found if all(written.count(key) < 2 for key in "xyz")} == expected, gbnf


def test_a_minimum_of_undeclared_keys_is_refused_unless_approximate(stock):
    grammar = Grammar.from_json_schema({"type": "object", "minProperties": 2})
    with pytest.raises(GrammarError, match="at least 2 keys must differ"):
        grammar.to_gbnf()
    assert stock.accepts(grammar.to_gbnf(approximate=True), '{"a": 1, "b": 2}', '{"a": 1}') == [True, False]


@pytest.mark.parametrize("items", [{"type": "string"}, {"type": "integer"}, {}])
def test_unique_items_are_refused_unless_approximate(items, stock):
    grammar = Grammar.from_json_schema({"properties": {"tags": {"items": items, "uniqueItems": True}}})
    with pytest.raises(GrammarError, match=r"'tags.*uniqueItems"):
        grammar.to_gbnf()
    text = '{"tags": [1, 2]}' if items == {"type": "integer"} else '{"tags": ["a", "b"]}'
    assert stock.accepts(grammar.to_gbnf(approximate=True), text, '{"tags": [}') == [True, False]


def test_unique_items_from_a_short_list_are_exact(stock):
    gbnf = Grammar.from_json_schema({"items": {"enum": ["a", "b", 1]}, "uniqueItems": True}).to_gbnf()
    assert stock.accepts(gbnf, '[1, "b", "a"]', "[]", '["a", 1, "a"]') == [True, True, False]


STRINGS_ONLY = {"additionalProperties": {"type": "string"}}


@pytest.mark.parametrize(
    "schema",
    [
        STRINGS_ONLY,
        {"properties": {"a": True}, "minProperties": 2},
        {"properties": {"a": True}, "maxProperties": 2, "minProperties": 1},
        {"properties": {"a": True}, "not": {"maxProperties": 1}},
        {"not": {"propertyNames": {"pattern": "^[ax]"}}},
        {"not": {"properties": {"a": True}, "additionalProperties": False}},
        {"patternProperties": {"x": {"type": "string"}}, "dependentRequired": {"y": ["a"]}},
    ],
)
def test_a_repeated_key_leaves_a_valid_object_whichever_value_counts(schema, stock):
    members = list(product("axy", [1, "s"]))
    objects = [pairs for size in range(4) for pairs in product(members, repeat=size)]
    texts = ["{" + ",".join(json.dumps(dict([pair]))[1:-1] for pair in pairs) + "}" for pairs in objects]
    verdicts = stock.accepts(Grammar.from_json_schema(schema).to_gbnf(), *texts)
    judge = jsonschema.Draft202012Validator(schema)
    assert any(verdicts)
    for pairs, is_accepted in zip(objects, verdicts, strict=True):
        assert not is_accepted or (judge.is_valid(dict(pairs)) and judge.is_valid(dict(reversed(pairs)))), pairs


def test_a_needed_value_that_a_repeat_could_replace_is_refused_unless_approximate(stock):
    grammar = Grammar.from_json_schema({"type": "object", "not": STRINGS_ONLY})
    with pytest.raises(GrammarError, match="must not be repeated"):
        grammar.to_gbnf()
    assert stock.accepts(grammar.to_gbnf(approximate=True), '{"x": 1, "y": "s"}', '{"y": "s"}') == [True, False]


def test_a_key_cannot_break_the_comment_that_names_it(stock):
    schema = {"properties": {"a\0\n\r\u2028": {"uniqueItems": True}}}
    assert stock.loads(Grammar.from_json_schema(schema).to_gbnf(approximate=True))


def test_differences_are_stated_at_the_top():
    schema = {"type": "object", "properties": dict.fromkeys("abcde", True)}
    assert Grammar.from_json_schema(schema).to_gbnf().splitlines()[:2] == [
        "# An undeclared key may be written twice; the object is valid with either value.",
        "# Where more than 4 keys are declared, they keep that order.",
    ]


def test_the_rules_of_an_object_grow_with_its_keys_and_no_faster():
    def size(count):
        keys = {f"k{index:04}": True for index in range(count)}
        return len(Grammar.from_json_schema({"properties": keys, "additionalProperties": False}).to_gbnf())

    assert size(1500) < 4 * size(500)


def test_the_size_up_to_which_keys_take_any_order(stock):
    grammar = Grammar.from_json_schema({"properties": dict.fromkeys("abcde", True)})
    assert stock.accepts(grammar.to_gbnf(), '{"a": 1, "e": 2}', '{"e": 1, "a": 2}') == [True, False]
    assert stock.accepts(grammar.to_gbnf(any_order_up_to=5), '{"e": 1, "a": 2}', '{"e": 1, "e": 2}') == [True, False]
