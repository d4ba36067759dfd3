from decimal import Decimal

import pytest
from pydantic import BaseModel, Field, NaiveDatetime

from structgen.errors import LimitError
from structgen.grammar import Grammar
from structgen.limits import LIMITS
from structgen.tasks.generation.key_guesses import KeyGuesses
from structgen.tasks.generation.schema_prompt import describe_schema


class Part(BaseModel):
    part_name: str = Field(description="The name of the part.")
    grams: float | None = Field(None, description="Not the weight of the box")
    parts: list["Part"] = []


class Order(BaseModel):
    first: Part


def test_the_outline_keeps_descriptions_that_say_something_and_names_shared_types():
    assert describe_schema(Order.model_json_schema()) == (
        "{first: Part}\nPart = {part_name, grams?: number|null (Not the weight of the box), parts?: [Part]}"
    )


@pytest.mark.parametrize(
    ("schema", "outline"),
    [
        (True, "any"),
        ({"enum": ["é", 1, None]}, '"é"|1|null'),
        ({"type": "integer", "minimum": 0, "exclusiveMinimum": True}, "integer (>= 0)"),
        ({"type": "string", "format": "date", "description": "日付"}, '"YYYY-MM-DD" (日付)'),
        ({"prefixItems": [{"type": "boolean"}], "items": False, "type": "array"}, "[boolean]"),
        ({"properties": {"a b": {"$ref": "#"}, "c": False}}, '{"a b"?: the same as the whole}'),
        ({"type": "object", "additionalProperties": {"type": "null"}}, "{[key]: null}"),
        ({"allOf": [{"$ref": "#/$defs/a~1b"}], "$defs": {"a/b": {"const": 1}}}, "1"),
    ],
    ids=str,
)
def test_outlines(schema, outline):
    assert describe_schema(schema) == outline


def test_the_outline_of_a_python_type_leaves_out_what_only_serves_the_masks():
    class Sale(BaseModel):
        total: Decimal = Field(max_digits=8, gt=0)
        tax: Decimal | None = Field(None, description="As a percentage")
        at: NaiveDatetime

    assert describe_schema(Grammar.from_type(Sale).schema) == (
        '{total: number (> 0.0), tax?: number|null (As a percentage), at: "YYYY-MM-DDTHH:MM:SS"}'
    )


def test_the_next_key_is_guessed_first():
    guesses = KeyGuesses({"properties": {"a": {"properties": {"inner": {}}}, "bee": {}, "bat": {}}})
    assert list(guesses(b'{"a":{"inner":1},"')) == [b'bee":', b'bat":', b'a":', b'inner":']
    assert list(guesses(b'{"ba')) == [b't":']
    assert next(guesses(b'{"bat')) == b'":"'


def test_an_outline_that_doubles_at_every_level_is_refused(monkeypatch):
    monkeypatch.setattr(LIMITS, "compile_work", 10_000)
    schema = {"type": "string"}
    for _ in range(60):
        schema = {"properties": {"a": schema, "b": schema}}
    with pytest.raises(LimitError, match="show_schema"):
        describe_schema(schema)
