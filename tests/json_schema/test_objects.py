import itertools
import json
import random

import pytest

from structgen.errors import UsageError
from tests.json_schema.judges import assert_language, judge, next_characters, parser_of, random_text

ABC = {"type": "object", "properties": {name: {"type": "integer"} for name in "abc"}, "required": ["c", "a"]}


def orders(parser):
    texts = {"".join(keys): json.dumps(dict.fromkeys(keys, 1)) for keys in itertools.permutations("abc")}
    return {order for order, text in texts.items() if parser.matches(text)}


def test_key_orders():
    assert len(orders(parser_of(ABC))) == 6
    assert orders(parser_of(ABC, generation=True)) == {"abc", "bac", "acb"}
    assert orders(parser_of(ABC, key_order="declared")) == {"abc"}


def test_whitespace_styles():
    value = {"a": 1, "c": 2}
    texts = [json.dumps(value, separators=(",", ":")), json.dumps(value), json.dumps(value, indent=4), ' {"a":1,"c":2}']
    for style, wanted in {"compact": [1, 0, 0, 0], "spaced": [0, 1, 0, 0], "flexible": [1, 1, 1, 0]}.items():
        assert [parser_of(ABC, whitespace=style).matches(text) for text in texts] == wanted
    assert not parser_of({"type": "array"}).matches("[" + " " * 257 + "]")


@pytest.mark.parametrize("option", [{"whitespace": "pretty"}, {"key_order": "sorted"}])
def test_a_wrong_option_is_named(option):
    with pytest.raises(UsageError, match=next(iter(option))):
        parser_of(ABC, **option)


@pytest.mark.parametrize(
    "text", ['{"a":1,"c":1,"a":1}', '{"a":1,"c":1,"z":1,"\\u007a":1}', '{"a":1,"c":1,"\\u0062":""}']
)
def test_no_key_comes_twice_or_in_disguise(text):
    assert not parser_of(ABC).matches(text)


def test_hundreds_of_keys_in_any_order():
    names = [f"key{index}" for index in range(300)]
    schema = {"properties": {name: {"type": "integer"} for name in names}, "required": names}
    assert_language(schema, valid=[dict.fromkeys(names[::-1], 1)], invalid=[dict.fromkeys(names[1:], 1)])


@pytest.mark.parametrize(
    ("more", "allowed"),
    [
        ({}, ""),
        ({"additionalProperties": True}, "xz"),
        ({"patternProperties": {"^x": {}}}, "x"),
        ({"minProperties": 4}, "xz"),
        ({"minProperties": 3}, ""),
    ],
)
def test_generation_has_undeclared_keys_only_if_the_schema_asks(more, allowed):
    parser = parser_of(ABC | more, generation=True)
    assert {key for key in "xz" if parser.matches(json.dumps(dict.fromkeys("abc" + key, 1)))} == set(allowed)


def test_generation_keeps_a_required_key_that_is_not_declared():
    assert parser_of(ABC | {"required": ["z"]}, generation=True).matches('{"z": []}')


def test_generation_keeps_the_undeclared_key_that_ends_a_recursion():
    schema = {"type": "object", "minProperties": 1, "properties": {"next": {"$ref": "#"}}}
    assert judge(schema)(json.loads(random_text(parser_of(schema, generation=True), random.Random(0))))


def test_generation_does_not_escape_one_of_through_a_mistyped_key():
    branches = [{"type": "object", "properties": {name: {"type": "string"}}, "required": [name]} for name in "ab"]
    assert parser_of({"oneOf": branches}).matches('{"a": "", "b": 1}')
    assert next_characters(parser_of({"oneOf": branches}, generation=True), '{"a": ""') == {"}"}


def test_a_property_without_a_value_is_never_offered():
    schema = {
        "properties": {"a": {"type": "integer", "minimum": 0.2, "maximum": 0.8}, "b": {}, "c": {}},
        "dependentRequired": {"b": ["a"]},
        "additionalProperties": False,
    }
    assert next_characters(parser_of(schema), '{"') == {"c"}


def test_every_spelling_of_dependencies():
    for word, dependent in itertools.product(["dependencies", None], [["b"], {"required": ["b"]}]):
        word = word or ("dependentRequired" if isinstance(dependent, list) else "dependentSchemas")
        assert_language({word: {"a": dependent}}, valid=[{}, {"b": 1}, {"a": 1, "b": 1}, 5], invalid=[{"a": 1}])


def test_one_extra_key_can_rule_out_several_closed_branches():
    closed = [{"properties": {name: {}}, "additionalProperties": False} for name in "abc"]
    assert_language(
        {"oneOf": [{"type": "object"}, *closed]}, valid=[{"z": 1}, {"a": 1, "b": 1}], invalid=[{}, {"a": 1}]
    )


def test_property_names_in_the_regex_format_are_checked():
    assert_language({"propertyNames": {"format": "regex"}}, valid=[{"a+": 1}], invalid=[{"(": 1}])


def test_a_constant_object_evaluates_nothing():
    assert_language({"enum": [{"a": 1}, {}], "unevaluatedProperties": False}, valid=[{}], invalid=[{"a": 1}])


@pytest.mark.parametrize("generation", [False, True])
def test_min_properties_over_pattern_keys_is_completed(generation):
    schema = {
        "type": "object",
        "minProperties": 3,
        "patternProperties": {"^a": {"$ref": "#"}, "b$": {"minProperties": 2}, "[0-9]": {"type": "integer"}},
        "propertyNames": {"pattern": "^[a-c0-9]+$"},
    }
    parser, chance = parser_of(schema, generation=generation), random.Random(0)
    assert all(judge(schema)(json.loads(random_text(parser, chance))) for _ in range(20))
