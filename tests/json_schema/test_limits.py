"""Large schemas work, and endless ones are refused with the name of a limit."""

import json

import pytest

from structgen.errors import GrammarError, LimitError
from structgen.frontends.json_schema import Fate, JsonSchema
from tests.json_schema.judges import assert_language, judge, next_characters, parser_of, validates


def nested(depth, wrap):
    schema = {"type": "integer"}
    for _ in range(depth):
        schema = wrap(schema)
    return schema


def in_object(schema):
    return {"type": "object", "properties": {"a": schema}, "required": ["a"]}


def chain(length, link):
    links = {str(n): link({"$ref": f"#/$defs/{n + 1}"}) for n in range(length)}
    return {"$ref": "#/$defs/0", "$defs": links | {str(length): {"type": "integer"}}}


@pytest.mark.parametrize("wrap", [lambda s: {"allOf": [s]}, lambda s: {"oneOf": [s, {"type": "null"}]}])
def test_depth_sixty_works(wrap):
    assert_language(nested(60, wrap), valid=[1], invalid=[""])
    value = 1
    for _ in range(60):
        value = {"a": value}
    assert_language(nested(60, lambda schema: wrap(in_object(schema))), valid=[value], invalid=[{"a": value}])


def test_a_long_chain_of_required_references_is_satisfiable():
    assert parser_of(chain(1000, in_object)).matches('{"a":' * 1000 + "1" + "}" * 1000)


@pytest.mark.parametrize(
    "make",
    [
        lambda: nested(50_000, in_object),
        lambda: '{"not":' * 50_000 + "{}" + "}" * 50_000,
        lambda: {"const": nested(50_000, lambda value: [value])},
        lambda: {"$ref": "#"},
        lambda: {"properties": {"a": {"anyOf": [{"type": "null"}, {"not": {"$ref": "#/properties/a"}}]}}},
        lambda: chain(5000, lambda reference: reference),
    ],
)
def test_endless_nesting_names_the_limit(make):
    with pytest.raises(LimitError, match="nesting"):
        JsonSchema(make())


def test_endless_branching_names_the_limit(monkeypatch):
    monkeypatch.setattr("structgen.limits.LIMITS.compile_work", 20_000)
    pairs = [{"oneOf": [{"multipleOf": 2 + n}, {"minimum": n, "not": {"const": 100 + n}}]} for n in range(60)]
    for schema in (
        {"type": "integer", "allOf": pairs},
        nested(60, lambda part: {"anyOf": [part, part]}),
        {"const": nested(60, lambda part: [part, part])},
        {"$ref": "other.json", "$defs": {"a": nested(60, lambda part: {"anyOf": [part, part]})}},
    ):
        with pytest.raises(LimitError, match="compile_work"):
            parser_of(schema).matches("1")


@pytest.mark.parametrize("keyword", ["allOf", "anyOf"])
def test_shared_references_are_not_expanded(keyword):
    assert_language(chain(60, lambda link: {keyword: [link, link]}), valid=[1], invalid=[""])


def test_shared_references_are_not_expanded_to_find_what_they_evaluate():
    schema = chain(60, lambda link: {"allOf": [link, {"allOf": [link]}]}) | {"unevaluatedProperties": False}
    schema["$defs"]["60"] = {"properties": {"a": {}}}
    assert_language(schema, valid=[{"a": 1}], invalid=[{"b": 1}])


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "array", "allOf": [{"contains": {"const": n}} for n in range(60)]},
        {"type": "object", "patternProperties": {f"x{n}y": {"minimum": n} for n in range(60)}},
        {"type": "string", "allOf": [{"anyOf": [{"pattern": f"a{n}y"}, {"pattern": f"b{n}y"}]} for n in range(60)]},
    ],
)
def test_dear_steps_are_timed(schema, monkeypatch):
    monkeypatch.setattr("structgen.limits.LIMITS.step_time", 0.05)
    with pytest.raises(LimitError, match=r"step_time|compile_work"):
        parser_of(schema).matches('{"a": 1}')


def test_endless_combinations_leave_the_masks_working_and_stop_the_report(monkeypatch):
    def step(n):
        return {"$ref": f"#/$defs/{n}"}

    steps = {str(n): {"properties": dict.fromkeys("ab", step(n + 1))} for n in range(1, 60)}
    steps |= {"0": {"properties": {"a": {"allOf": [step(0), step(1)]}, "b": step(0)}}, "60": {"type": "object"}}
    schema = JsonSchema(step(0) | {"$defs": steps})
    assert_language(schema, valid=[{"a": {"b": {"a": 1}}}])
    monkeypatch.setattr("structgen.limits.LIMITS.compile_work", 20_000)
    assert not schema.report.unknown
    with pytest.raises(LimitError, match="the report"):
        str(schema.report)


def required(*names):
    return {"required": list(names)}


@pytest.mark.parametrize(
    "part",
    [
        lambda n: {"anyOf": [required(f"a{n}"), required(f"b{n}")]},
        lambda n: {"oneOf": [required(f"a{n}"), required(f"b{n}")]},
        lambda n: {"if": required(f"b{n}"), "then": required(f"c{n}"), "else": required(f"a{n}")},
        lambda n: {"not": {"maxProperties": 99, "properties": {f"a{n}": False, f"b{n}": False}}},
    ],
)
@pytest.mark.parametrize("generation", [False, True])
def test_sixty_independent_choices_agree_with_jsonschema(part, generation):
    source = {"type": "object", "properties": {"x": {}}, "allOf": [part(n) for n in range(60)]}
    schema, is_valid = JsonSchema(source), judge(source)
    parser, valid = parser_of(schema, generation=generation, key_order="any"), {f"a{n}": 0 for n in range(60)}
    for value in valid, valid | {"b59": 0}, dict(list(valid.items())[:-1]), {}:
        assert parser.matches(json.dumps(value)) == validates(schema, value) == is_valid(value)
    assert any(entry.fate is Fate.CHECKED for entry in schema.report)


def test_a_key_that_only_a_checked_keyword_names_stays_forbidden():
    source = {"properties": {f"a{n}": {} for n in range(300)}, "additionalProperties": False}
    source["oneOf"] = [required(f"a{n}", f"a{n + 1}") for n in range(299)] + [{"properties": {"b": {}}}]
    assert_language(source, valid=[{"a1": 0}], invalid=[{"b": 0}])


def test_long_chains_of_needed_keys():
    needs = {"dependentRequired": {f"k{n}": [f"k{n + 1}"] for n in range(5000)}}
    assert_language(needs | {"properties": {"k5000": False}}, valid=[{}], invalid=[{"k0": 0}])
    assert next_characters(parser_of(needs | required("k0"), generation=True), "{") == {'"'}


def test_thousands_of_anchors_and_identifiers():
    names = [f"n{n}" for n in range(2000)]
    for keyword, start in ("$anchor", "#"), ("$id", ""):
        definitions = {name: {keyword: name, "type": "string"} for name in names}
        schema = {"properties": {name: {"$ref": start + name} for name in names}, "$defs": definitions}
        assert_language(schema, valid=[{"n1999": ""}], invalid=[{"n1999": 0}])


def test_a_deep_annotation_is_harmless():
    assert len(JsonSchema({"default": nested(20_000, in_object), "type": "null"}).report) == 2


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: {"type": nested(60, lambda part: [part, part])}, "must be one or several"),
        (lambda: {"enum": nested(50_000, in_object)}, "must be an array"),
        (lambda: {"maxLength": -(10**5000)}, "an integer of 16,610 bits"),
        (lambda: {"minimum": 10**5000}, "too large"),
        (lambda: {"multipleOf": 10**5000}, "too large"),
        (lambda: {"const": [10**5000]}, "too large"),
        (lambda: {"type": "integer", "minimum": 10**400}, "infinity"),
        (lambda: {"$ref": "#/allOf/" + "9" * 5000, "allOf": []}, "cannot resolve"),
    ],
)
def test_a_value_too_large_to_print_is_still_named(make, cause):
    with pytest.raises(GrammarError, match=cause):
        JsonSchema(make())


def test_many_dear_properties_are_timed_together(monkeypatch):
    monkeypatch.setattr("structgen.limits.LIMITS.step_time", 0.2)
    dear = {"type": "object", "allOf": [{"oneOf": [required(f"a{n}"), required(f"b{n}")]} for n in range(8)]}
    properties = {f"k{n}": {"$ref": "#/$defs/dear", "minProperties": n} for n in range(1000)}
    with pytest.raises(LimitError, match="step_time"):
        parser_of({"properties": properties, "$defs": {"dear": dear}}).matches("{}")


@pytest.mark.parametrize(("work", "fate"), [(1_000_000, Fate.MASKED), (10_000, Fate.CHECKED)])
def test_a_condition_for_each_value_of_a_tag(work, fate, monkeypatch):
    monkeypatch.setattr("structgen.limits.LIMITS.compile_work", work)
    conditions = [{"if": {"properties": {"tag": {"const": f"t{n}"}}}, "then": required(f"k{n}")} for n in range(50)]
    schema = JsonSchema({"properties": {"tag": {"type": "string"}}, "allOf": conditions} | required("tag"))
    assert_language(schema, valid=[{"tag": "t49", "k49": 0}], invalid=[{"tag": "t49", "k48": 0}])
    assert [entry.fate for entry in schema.report if entry.keyword == "then"][-1] is fate
