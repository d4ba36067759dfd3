import itertools
import json
import random

import pytest

from structgen.errors import GrammarError
from structgen.frontends.json_schema import Fate, JsonSchema
from tests.json_schema.judges import assert_language, judge, next_characters, parser_of, random_text

NAMED = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}


def unique(items, **more):
    return {"type": "array", "items": items, "uniqueItems": True, **more}


@pytest.mark.parametrize(
    ("items", "start", "following"),
    [
        ({"enum": ["a", "b", 1]}, '["a", 1, "', "b"),
        ({"type": "boolean"}, "[true, false", "]"),
        ({"type": "integer", "minimum": 1, "maximum": 3}, "[2, ", "13"),
        ({"type": "string", "pattern": "^x[ab]*$"}, '["xa", "xa', "ab"),
        ({"type": "integer", "minimum": 0}, "[0, ", "123456789"),
        ({"type": "array", "items": {"type": "boolean"}, "minItems": 1, "maxItems": 1}, "[[true], [", "f"),
    ],
)
def test_repeats_are_masked(items, start, following):
    assert next_characters(parser_of(unique(items), generation=True), start) == set(following)


def test_a_repeated_object_is_masked_before_it_is_too_late():
    parser = parser_of(unique(NAMED), generation=True)
    assert '"' not in next_characters(parser, '[{"name": "Ann"}, {"name": "Ann')
    assert '"' in next_characters(parser, '[{"name": "Ann"}, {"name": "Anna')


def test_uniqueness_goes_by_value():
    parser = parser_of({"uniqueItems": True})
    for text in "[1, 1.0]", '["a", "\\u0061"]', '[{"a": 1, "b": [2]}, {"b": [2.0], "a": 1}]':
        assert not parser.matches(text)
    assert parser.matches("[1, true, [0], [false], {}, []]")


@pytest.mark.parametrize("item", [lambda n: n, lambda n: {"name": str(n)}])
def test_a_repeat_late_in_a_long_array_is_rejected(item):
    items = [item(number) for number in range(300)]
    assert_language(unique({"anyOf": [NAMED, {"type": "integer"}]}), valid=[items], invalid=[[*items, items[0]]])


@pytest.mark.parametrize("generation", [False, True])
def test_finite_compound_items_have_no_dead_ends(generation):
    pair = {"type": "object", "properties": {"a": {"type": "boolean"}, "b": {"enum": [[], [1]]}}}
    schema, chance = unique(pair | {"additionalProperties": False}), random.Random(0)
    parser = parser_of(schema, generation=generation)
    assert all(judge(schema)(json.loads(random_text(parser, chance, 200))) for _ in range(40))


def test_contains_with_counts_agrees_with_jsonschema():
    schema = {
        "prefixItems": [{"const": 0}],
        "contains": {"const": 1},
        "minContains": 2,
        "maxContains": 3,
        "maxItems": 5,
    }
    parser, is_valid = parser_of(schema), judge(schema)
    for length in range(7):
        for items in map(list, itertools.product([0, 1], repeat=length)):
            assert parser.matches(json.dumps(items)) == is_valid(items)


def test_contains_is_forced_when_room_runs_out():
    parser = parser_of({"contains": {"const": "x"}, "maxItems": 2}, generation=True)
    assert next_characters(parser, "[1, ") == {'"'}


def test_huge_counts_cost_nothing():
    assert next_characters(parser_of({"minItems": 10**6, "contains": {"const": 1}}, generation=True), "[true") == {","}
    assert_language({"maxItems": 10**9, "contains": {"const": 1}}, valid=[[0, 1]], invalid=[[0]])


def test_unique_items_with_many_cases_are_not_split_further():
    pairs = [{"oneOf": [{"required": [f"a{n}"]}, {"required": [f"b{n}"]}]} for n in range(7)]
    item = {"allOf": pairs, "propertyNames": {"maxLength": 2}}
    items = [{f"a{n}": number for n in range(7)} for number in range(6)]
    assert_language(unique(item), valid=[items], invalid=[[*items, items[0]]])


FLAG = {"type": "boolean"}


@pytest.mark.parametrize(
    ("items", "count"),
    [
        ({"type": "object", "properties": {"a": FLAG, "b": FLAG}, "additionalProperties": False}, 9),
        (
            {"type": "object", "propertyNames": {"enum": ["a", "b"]}, "additionalProperties": FLAG, "maxProperties": 1},
            5,
        ),
        ({"type": "array", "items": FLAG, "minItems": 1, "maxItems": 2}, 6),
        (unique(FLAG), 5),
        ({"enum": [{"a": 1}, {"a": 1.0}, [1], None]}, 3),
        ({"type": "integer", "minimum": 1, "maximum": 1000}, 1000),
    ],
)
def test_more_unique_items_than_there_are_values_is_unsatisfiable(items, count):
    JsonSchema(unique(items, minItems=count))
    with pytest.raises(GrammarError, match="unsatisfiable: its items have too few different values"):
        JsonSchema(unique(items, minItems=count + 1))


@pytest.mark.parametrize(
    ("schema", "fate"),
    [
        (unique({"type": "string"}), Fate.MASKED),
        (unique({"type": "integer", "minimum": 1, "maximum": 200}), Fate.MASKED),
        (unique({"type": "number"}, maxItems=200), Fate.MASKED),
        (unique({"type": "number"}), Fate.CHECKED),
        (unique({"type": ["string", "null"]}), Fate.CHECKED),
        (unique(FLAG, prefixItems=[{"type": "string"}]), Fate.CHECKED),
    ],
)
def test_the_report_says_whether_every_repeat_is_masked(schema, fate):
    assert {entry.keyword: entry.fate for entry in JsonSchema(schema).report}["uniqueItems"] is fate
