import json
import random
from decimal import Decimal

import pytest

from structgen.errors import GrammarError
from structgen.frontends.json_schema import JsonSchema
from tests.json_schema.judges import assert_language, judge, next_characters, parser_of, random_text, validates

DRAFT_4 = "http://json-schema.org/draft-04/schema#"


def random_number(chance):
    digits = chance.choice([1, 1, 2, 3, 6])
    number = Decimal(chance.randint(-(10**digits), 10**digits)).scaleb(chance.choice([0, 0, 0, -1, -2, -3, -8, 2]))
    return int(number) if number % 1 == 0 else float(number)


def random_numeric_schema(chance):
    low, high = sorted([random_number(chance), random_number(chance)])
    schema = {"type": chance.choice(["integer", "number", "number"])}
    schema[chance.choice(["minimum", "exclusiveMinimum", "title"])] = low
    schema[chance.choice(["maximum", "exclusiveMaximum", "default"])] = high
    steps = [1, 3, 7, 20, 1000, 0.01, 0.25, 0.3, 2.5, 0.005]
    if chance.random() < 0.4:
        schema["multipleOf"] = chance.choice(steps)
    if chance.random() < 0.2:
        schema["not"] = chance.choice([{"multipleOf": chance.choice(steps)}, {"enum": [0, low, random_number(chance)]}])
    return schema, [low, high]


@pytest.mark.parametrize("first_seed", range(0, 200, 50))
def test_random_ranges_agree_with_jsonschema(first_seed):
    for seed in range(first_seed, first_seed + 50):
        chance = random.Random(seed)
        source, bounds = random_numeric_schema(chance)
        is_valid = judge(source)
        near = [Decimal(str(bound)) + Decimal(shift) for bound in bounds for shift in (0, 1, -1, "0.01", "-0.001")]
        texts = [f"{number:f}" for number in near + [Decimal(str(random_number(chance))) for _ in range(20)]]
        try:
            parser = parser_of(source)
        except GrammarError:
            assert not any(is_valid(json.loads(text)) for text in texts), source
            continue
        for text in texts:
            assert parser.matches(text) == is_valid(json.loads(text)), (source, text)
        for drawn_from in [parser, parser_of(source, generation=True)] * 4:
            text = random_text(drawn_from, chance)
            assert is_valid(json.loads(text)), (source, text)


def test_one_point_zero_is_an_integer_from_draft_6_on():
    assert_language({"type": "integer"}, valid=[1, 1.0, -0.0, 10**40], invalid=[1.5, True, "1"])
    assert_language({"$schema": DRAFT_4, "type": "integer"}, valid=[1], invalid=[1.0])


def test_draft_4_marks_exclusive_bounds_with_booleans():
    schema = {"$schema": DRAFT_4, "minimum": 1, "exclusiveMinimum": True, "maximum": 3, "exclusiveMaximum": False}
    assert_language(schema, valid=[1.001, 3], invalid=[1, 3.001])


def test_prices_are_multiples_in_decimals():
    assert_language({"multipleOf": 0.01}, valid=[19.99, 0.07, 123456789012345.67, -4], invalid=[19.999, 0.001])


def test_exponents_obey_the_bounds():
    schema = {"type": "number", "exclusiveMinimum": 0, "maximum": 2.5e20}
    assert_language(schema, valid=[5e-324, 1.5e-7, 2.5e20, 1e16], invalid=[0.0, -1e-7, 2.6e20, 1e21])


@pytest.mark.parametrize(
    ("schema", "text"),
    [
        ({"type": "number"}, "1e309"),
        ({"type": "number"}, "-1.8e308"),
        ({"type": "number"}, "9" * 309 + ".0"),
        ({"type": "integer"}, "9" * 309 + ".0"),
        ({"exclusiveMinimum": 0}, "1e-400"),
        ({"exclusiveMaximum": 1}, "0." + "9" * 20),
        ({"not": {"type": "integer"}}, "1." + "0" * 20 + "1"),
        ({"not": {"const": 0.5}}, "0.5" + "0" * 20 + "1"),
        ({"type": "integer", "maximum": 2**63 - 1}, f"{2**63 - 1}.0"),
        ({"maximum": 1e23}, "1" + "0" * 23),
        ({"multipleOf": 3}, "30000000000000003.0"),
    ],
)
def test_a_text_that_rounds_to_an_invalid_number_is_masked(schema, text):
    assert not validates(JsonSchema(schema), json.loads(text))
    assert not parser_of(schema).matches(text)


@pytest.mark.parametrize("kind", ["integer", "number"])
def test_bounds_past_the_floats_precision_are_exact(kind):
    assert_language({"type": kind, "maximum": 2**63 - 1}, valid=[2**63 - 1], invalid=[2**63])


def test_a_step_with_many_digits_is_listed_or_checked():
    assert_language({"multipleOf": 1048576}, valid=[0, 3145728], invalid=[1048577])
    parser = parser_of({"type": "integer", "multipleOf": 1048576, "minimum": 1, "maximum": 4e6})
    assert next_characters(parser, "") == set("123")


def test_many_forbidden_steps_do_not_multiply_states():
    schema = {"type": "integer", "not": {"anyOf": [{"multipleOf": prime} for prime in (97, 101, 103, 107)]}}
    assert_language(schema, valid=[1, 100], invalid=[97, 202, 103, 107])


def test_generated_digits_end():
    assert next_characters(parser_of({"type": "integer"}, generation=True), "1" * 19) == set()
    assert next_characters(parser_of({"type": "number"}, generation=True), "0." + "1" * 17) == set()
    assert parser_of({"type": "number"}, generation=True).matches("6.022e23")


def test_generated_digits_go_on_if_the_schema_needs_them():
    assert parser_of({"type": "integer", "minimum": 10**30}, generation=True).matches(str(2 * 10**30))
    assert parser_of({"exclusiveMinimum": 0, "maximum": 1e-30}, generation=True).matches("1e-31")


def test_a_generated_number_never_starts_on_the_promise_of_an_exponent():
    assert next_characters(parser_of({"type": "number", "minimum": 0, "maximum": 1}, generation=True), "") == set("01")
