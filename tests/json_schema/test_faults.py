import copy
import random

import pytest

from structgen.errors import GrammarError, StructgenError
from structgen.frontends.json_schema import JsonSchema, ValidationError
from structgen.frontends.json_schema.faults import containers
from structgen.frontends.json_schema.keywords import KEYWORDS
from tests.json_schema.judges import parser_of
from tests.json_schema.random_schemas import random_schema, random_value


@pytest.mark.parametrize(
    ("schema", "pointer", "cause"),
    [
        ({"properties": {"a/b": {"type": "text"}}}, "/properties/a~1b/type", "one or several of"),
        ({"properties": {"a": "string"}}, "/properties/a", "must be a schema"),
        ({"properties": {"a": {"required": True}}}, "/properties/a/required", "array of property names"),
        ({"anyOf": [{}, {"maxLength": -1}]}, "/anyOf/1/maxLength", "zero or more"),
        ({"items": {"pattern": r"(a)\1"}}, "/items/pattern", "reference"),
        ({"patternProperties": {"(": {}}}, "/patternProperties/(", "column"),
        ({"multipleOf": 0}, "/multipleOf", "above zero"),
        ({"enum": [float("nan")]}, "/enum", "not a JSON value"),
        ({"$ref": "#/$defs/missing"}, "/$ref", "there is no '$defs'"),
        ({"$schema": "http://json-schema.org/draft-04/schema", "const": 1, "minimum": []}, "/minimum", "a number"),
        ({"$schema": "http://json-schema.org/draft-03/schema#"}, "/$schema", "draft 3"),
        ([], "", "an object or a boolean"),
        (False, "", "unsatisfiable"),
        ({"type": "integer", "exclusiveMinimum": 1, "exclusiveMaximum": 2}, "", "unsatisfiable"),
        ({"type": "object", "required": ["a"], "properties": {"a": {"enum": []}}}, "/properties/a", "unsatisfiable"),
        ({"type": "object", "required": ["a"], "additionalProperties": False}, "", "property 'a' can have no value"),
        ({"type": "array", "minItems": 1, "items": {"$ref": "#"}}, "", "without end"),
        ({"type": "array", "minItems": 3, "uniqueItems": True, "items": {"type": "boolean"}}, "", "unsatisfiable"),
        ({"type": "array", "uniqueItems": True, "not": {"uniqueItems": True, "title": ""}}, "", "unsatisfiable"),
        ({"type": "object", "minProperties": 3, "propertyNames": {"pattern": "^[ab]$"}}, "", "unsatisfiable"),
    ],
)
def test_a_fault_is_named_with_its_pointer(schema, pointer, cause):
    with pytest.raises(GrammarError) as caught:
        JsonSchema(schema)
    assert caught.value.pointer == pointer
    assert cause in str(caught.value)


def test_text_that_is_not_json_gets_a_caret():
    with pytest.raises(GrammarError, match="line 2, column 10"):
        JsonSchema('{\n "type": string}')


def test_a_mangled_schema_works_or_raises_a_structgen_error():
    refused = 0
    for seed in range(600):
        chance = random.Random(seed)
        source = copy.deepcopy({"allOf": [random_schema(chance, 2)]})
        target = chance.choice([raw for _, raw in containers(source) if isinstance(raw, dict)])
        target[chance.choice([*KEYWORDS, *target])] = random_value(chance)
        try:
            schema = JsonSchema(source)
            parser_of(schema).matches('{"a": [1, "b"]}')
            str(schema.report)
        except StructgenError:
            refused += 1
    assert 100 < refused < 550


@pytest.mark.parametrize("text", ['{"a": 1, "a": 1}', "NaN", "[1e999]", "[1", '"\\ud800"'])
def test_parse_takes_only_what_the_masks_would(text):
    with pytest.raises(ValidationError) as caught:
        JsonSchema(True).parse(text)
    assert caught.value.text == text


def test_every_problem_has_its_path():
    schema = JsonSchema({"properties": {"a": {"items": {"maximum": 1}}}, "required": ["b"]})
    with pytest.raises(ValidationError, match="/b: is required; /a/1: 2 is not at most 1") as caught:
        schema.validate({"a": [1, 2]})
    assert [problem.path for problem in caught.value.problems] == [("b",), ("a", 1)]
