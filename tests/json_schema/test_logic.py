from concurrent.futures import ThreadPoolExecutor

import pytest

from structgen.frontends.json_schema import Fate, JsonSchema
from tests.json_schema.judges import assert_language, parser_of

PETS = {
    "oneOf": [{"$ref": "#/$defs/Cat"}, {"$ref": "#/$defs/Dog"}],
    "$defs": {"Cat": {"type": "object", "required": ["lives"]}, "Dog": {"type": "object", "required": ["bark"]}},
}


def is_all_masked(schema):
    return all(entry.fate is not Fate.CHECKED for entry in JsonSchema(schema).report)


def test_nullable_widens_the_type_alone():
    assert_language({"type": "integer", "nullable": True}, valid=[None, 1], invalid=[""])
    assert_language({"type": "string", "nullable": True, "enum": ["a"]}, valid=["a"], invalid=[None])


def test_a_discriminator_ties_each_tag_to_its_branch():
    assert_language(
        PETS | {"discriminator": {"propertyName": "pet", "mapping": {"cat": "#/$defs/Cat"}}},
        valid=[{"pet": "cat", "lives": 9}, {"bark": 1, "pet": "Dog"}],
        invalid=[{"pet": "Dog", "lives": 9}, {"lives": 9}, {"pet": "Cat", "lives": 9}],
    )


def test_a_keyword_from_a_later_draft_does_not_apply():
    assert_language({"$schema": "http://json-schema.org/draft-04/schema#", "const": 1}, valid=[2])


def test_a_schema_without_a_draft_may_use_old_spellings():
    schema = {"items": [{"minimum": 0, "exclusiveMinimum": True}], "additionalItems": False}
    assert_language(schema, valid=[[1]], invalid=[[0], [1, 1]])


@pytest.mark.parametrize("tag", [lambda n: {"const": f"t{n}"}, lambda n: {"type": "string", "pattern": f"^t{n}$"}])
def test_a_large_tagged_union_stays_masked(tag):
    branches = [{"properties": {"tag": tag(n), "n": {"const": n}}, "required": ["tag"]} for n in range(400)]
    schema = {"type": "object", "oneOf": branches}
    assert_language(schema, valid=[{"n": 399, "tag": "t399"}], invalid=[{"n": 1, "tag": "t2"}])
    assert is_all_masked(schema)


def test_twenty_thousand_choices():
    values = [f"choice {number}" for number in range(20_000)]
    for schema in {"enum": values}, {"oneOf": [{"const": value} for value in values]}:
        assert_language(schema, valid=["choice 19999"], invalid=["choice 20000"])


def test_many_dependencies_on_one_tag_stay_masked():
    schema = {
        "properties": {"tag": {"enum": [0, 1, 2]}},
        "required": ["tag"],
        "dependentSchemas": {f"k{n}": {"properties": {"tag": {"const": n % 3}}} for n in range(30)},
    }
    assert_language(schema, valid=[{"k1": 0, "k28": 0, "tag": 1}], invalid=[{"k1": 0, "k29": 0, "tag": 1}])
    assert is_all_masked(schema)


def test_too_many_combinations_are_checked_on_closing():
    schema = {"allOf": [{"oneOf": [{"required": [f"a{n}"]}, {"required": [f"b{n}"]}]} for n in range(12)]}
    valid = {f"a{n}": 0 for n in range(12)}
    assert_language(schema, valid=[valid], invalid=[valid | {"b11": 0}, valid | {"b0": 0}, {"a0": 0}])
    assert not is_all_masked(schema)


def test_lowerings_of_one_schema_work_from_many_threads():
    branches = {f"p{n}": {"oneOf": [{"required": ["a"]}, {"properties": {"a": {"$ref": "#"}}}]} for n in range(60)}
    schema = JsonSchema({"type": "object", "properties": branches})

    def verdicts(order):
        parser = parser_of(schema, key_order=order)
        return {
            (parser.matches(f'{{"{p}": {{"a": 1}}}}'), parser.matches(f'{{"{p}": {{"a": {{}}}}}}')) for p in branches
        }

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(verdicts, ["any", "declared", "required"] * 2)) == [{(True, False)}] * 6
