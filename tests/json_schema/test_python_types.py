import enum
import json
import random
import re
import subprocess
import sys
import typing
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from ipaddress import IPv4Address
from typing import Annotated, Generic, Literal, NamedTuple, NotRequired, TypeVar
from uuid import UUID

import pydantic
import pytest
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from structgen.errors import GrammarError
from structgen.frontends.json_schema import JsonSchema, ValidationError
from structgen.frontends.python_types import TypeSchema, Verbatim, schema_for
from tests.json_schema.judges import parser_of, random_text

T = TypeVar("T")


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 20


class Cat(BaseModel):
    lives: int = Field(ge=1, le=9)
    kind: Literal["cat"] = "cat"


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"


Pet = Annotated[Cat | Dog, Field(discriminator="kind")]


class Tree(BaseModel):
    label: str = Field(alias="Label", min_length=1, max_length=3)
    children: list["Tree"] = []


class Box(BaseModel, Generic[T]):
    item: T


@dataclass(frozen=True)
class Switch:
    on: bool
    colour: Colour


class Movie(TypedDict):
    title: str
    year: NotRequired[int]


class Shelf(typing.TypedDict):
    """Pydantic itself refuses this class before Python 3.12."""

    name: str
    parts: NotRequired[list["Shelf"]]


class Point(NamedTuple):
    x: int
    y: float


CASES = [
    (int, -7, '"7"'),
    (list[str], ["a"], "[1]"),
    (Literal["a", 2, None], 2, '"b"'),
    (Colour, Colour.RED, '"RED"'),
    (Pet, Cat(lives=9), '{"lives": 9}'),
    (Tree, Tree(Label="a", children=[Tree(Label="b")]), '{"label": "a"}'),
    (Box[Level], Box[Level](item=Level.HIGH), '{"item": 2}'),
    (Movie, {"title": "Up"}, '{"year": 2009}'),
    (list[Shelf], [{"name": "a", "parts": [{"name": "b"}]}], '[{"name": "a", "parts": [{}]}]'),
    (Point, Point(1, 2.5), "[1]"),
    (tuple[int, str], (1, "a"), '[1, "a", 2]'),
    (set[int], {1, 2}, "[1, 1]"),
    (set[Switch], {Switch(True, Colour.RED)}, '[{"on": true, "colour": "red"}, {"colour": "red", "on": true}]'),
    (frozenset[tuple[bool, bool]], frozenset({(True, False)}), "[[true, true], [true, true]]"),
    (dict[int, bool], {-3: True}, '{"x": true}'),
    (dict[Annotated[int, Field(ge=1, le=12)], int], {12: 0}, '{"13": 0}'),
    (dict[Level, int], {Level.HIGH: 1}, '{"2": 1}'),
    (dict[Colour, int], {Colour.RED: 1}, '{"green": 1}'),
    (dict[bool, int], {True: 1}, '{"maybe": 1}'),
    (dict[date, float], {date(2024, 2, 29): 0.5}, '{"2023-02-29": 1}'),
    (dict[Annotated[str, Field(pattern="^x")], int], {"xy": 1}, '{"y": 1}'),
    (Annotated[float, Field(gt=0, lt=1)], 1e-07, "1.0"),
    (Annotated[str, Field(pattern=re.compile("^ab$", re.IGNORECASE))], "aB", '"ac"'),
    (datetime, datetime(2024, 1, 2, 3, 4), '"2024-01-02T25:00:00"'),
    (pydantic.AwareDatetime, datetime(2024, 1, 2, tzinfo=UTC), '"2024-01-02T03:04:00"'),
    (pydantic.NaiveDatetime, datetime(2024, 1, 2), '"2024-01-02T03:04:00Z"'),
    (time, time(12, 30), '"12:60:00"'),
    (timedelta, timedelta(days=-1, seconds=1.5), '"P"'),
    (Annotated[date, Field(gt=date(2019, 12, 31), le=date(2024, 6, 15))], date(2024, 6, 15), '"2024-06-16"'),
    (Decimal, Decimal("19.99"), '"a lot"'),
    (Annotated[Decimal, Field(max_digits=5, decimal_places=2, ge=0)], Decimal("999.99"), "0.001"),
    (Annotated[Decimal, Field(max_digits=3)], Decimal("-1.25"), "12.25"),
    (UUID, UUID(int=5), '"5"'),
    (pydantic.UUID4, UUID(int=5, version=4), json.dumps(str(UUID(int=5)))),
    (IPv4Address, IPv4Address("192.0.2.1"), '"192.0.2.256"'),
    (pydantic.HttpUrl, pydantic.HttpUrl("https://example.com:8080/a?b#c"), '"mailto:a@example.com"'),
    (pydantic.AnyUrl, pydantic.AnyUrl("mailto:a@example.com"), '"http:"'),
]


@pytest.mark.parametrize(("annotation", "value", "invalid"), CASES, ids=[case[2] for case in CASES])
def test_a_type_matches_what_pydantic_takes(annotation, value, invalid):
    schema = TypeSchema(annotation)
    parser = parser_of(schema)
    written = schema.adapter.dump_json(value, by_alias=True).decode()
    assert parser.matches(written)
    assert schema.parse(written) == value
    assert not parser.matches(invalid)
    with pytest.raises(ValidationError):
        schema.parse(invalid)
    chance, generated = random.Random(0), parser_of(schema, generation=True)
    for _ in range(12):
        schema.parse(random_text(generated, chance, 120))


def test_a_bounded_decimal_cannot_escape_as_a_string():
    parser = parser_of(TypeSchema(Annotated[Decimal, Field(le=10)]))
    assert parser.matches("9.5")
    assert not parser.matches('"11"')


def test_the_tag_of_a_union_is_generated_first():
    parser = parser_of(TypeSchema(Pet), generation=True)
    assert parser.matches('{"kind": "cat", "lives": 3}')
    assert not parser.matches('{"lives": 3, "kind": "cat"}')


def test_problems_have_json_paths_without_union_labels():
    class Home(BaseModel):
        pets: list[Pet] = Field(alias="Pets")

    with pytest.raises(ValidationError) as caught:
        TypeSchema(Home).parse('{"Pets": [{"kind": "cat", "lives": 10}, {"kind": "cat"}]}')
    assert [problem.path for problem in caught.value.problems] == [("Pets", 0, "lives"), ("Pets", 1, "lives")]
    assert isinstance(caught.value.__cause__, pydantic.ValidationError)


def test_verbatim_is_a_string_with_a_keyword():
    assert TypeSchema(list[Verbatim]).source["items"] == {"type": "string", "x-verbatim": True}


def test_a_type_without_a_json_form_is_refused():
    with pytest.raises(GrammarError, match="no JSON form"):
        TypeSchema(typing.Callable[[], int])


def test_schema_for_keeps_one_schema_for_each_type():
    assert schema_for(list[int]) is schema_for(list[int])
    assert schema_for(Literal[1]).source != schema_for(Literal[True]).source
    assert type(schema_for({"type": "string"})) is JsonSchema


def test_a_plain_schema_loads_no_heavy_library():
    code = (
        "import sys; from structgen.frontends.python_types import schema_for;"
        "s = schema_for({'$ref': '#/$defs/a', '$defs': {'a': {'type': 'integer'}}}); s.lower().body; s.parse('1');"
        "print(*{'pydantic', 'jsonschema', 'referencing', 'yaml'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
