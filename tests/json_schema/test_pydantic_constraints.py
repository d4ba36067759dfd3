import itertools
import json
import random
import re
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import reduce
from typing import Annotated, Literal

import pydantic
import pytest
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from structgen import Grammar, GrammarError, LimitError, ValidationError
from tests.json_schema.judges import random_text

INDIA = timezone(timedelta(hours=5, minutes=30))
SHIFTS = [timedelta(microseconds=1), timedelta(seconds=0.25), timedelta(hours=3), timedelta(days=2), timedelta(400)]


def pydantic_takes(adapter, text):
    try:
        adapter.validate_json(text)
    except pydantic.ValidationError:
        return False
    return True


@pytest.mark.parametrize("comparison", ["ge", "gt", "le", "lt"])
@pytest.mark.parametrize(
    "bound",
    [
        date(2020, 1, 10),
        time(9, 0),
        time(9, 30, 59, 250_000, UTC),
        datetime(2020, 1, 1),
        datetime(2029, 12, 31, 23, 59, 59, 990_000),
        datetime(2020, 3, 1, tzinfo=UTC),
        datetime(2020, 3, 1, 2, 0, tzinfo=INDIA),
    ],
    ids=str,
)
def test_bounds_on_dates_and_times_are_masked(bound, comparison):
    annotation = Annotated[type(bound), Field(**{comparison: bound})]
    grammar, adapter = Grammar.from_type(annotation), pydantic.TypeAdapter(annotation)
    day = date(2020, 1, 10)
    centre = datetime.combine(day, bound) if type(bound) is time else datetime.fromisoformat(bound.isoformat())
    for shift, sign, zone in itertools.product(SHIFTS, [-1, 0, 1], [None, UTC, centre.tzinfo]):
        moment = centre + sign * shift
        for value in moment.replace(tzinfo=zone), moment.astimezone(zone or INDIA) if moment.tzinfo else moment:
            is_foreign = centre.tzinfo and value.tzinfo not in (None, UTC, centre.tzinfo)
            if is_foreign and (type(bound) is time or abs(sign * shift) < timedelta(days=2)):
                continue  # left to Pydantic
            part = {date: value.date(), time: value.timetz(), datetime: value}[type(bound)]
            text = adapter.dump_json(part).decode()
            assert grammar.matches(text) == pydantic_takes(adapter, text), text


def test_a_narrow_range_of_datetimes_is_generated():
    annotation = Annotated[datetime, Field(gt=datetime(2024, 2, 28, 23, 59), lt=datetime(2024, 2, 29, 0, 1))]
    parser, chance = Grammar.from_type(annotation).for_generation().parser, random.Random(0)
    assert all(pydantic_takes(pydantic.TypeAdapter(annotation), random_text(parser, chance, 40)) for _ in range(30))


def test_a_bound_at_the_end_of_the_calendar():
    assert Grammar.from_type(Annotated[datetime, Field(ge=datetime.min.replace(tzinfo=UTC))]).matches(
        '"0001-01-01T00:00:00Z"'
    )
    with pytest.raises(GrammarError, match="unsatisfiable"):
        Grammar.from_type(Annotated[date, Field(gt=date.max)])


BACKTRACKS = "^((a+)+b|a+c)$"


class Compiled(BaseModel):
    default: str = Field(pattern=re.compile(BACKTRACKS))


class Configured(BaseModel):
    model_config = ConfigDict(regex_engine="python-re")
    default: str = Field(pattern=BACKTRACKS)


class Plain(BaseModel):
    default: str = Field(pattern=BACKTRACKS)


@pytest.mark.parametrize("model", [Compiled, Configured, Plain])
def test_a_pattern_never_backtracks(model):
    grammar = Grammar.from_type(dict[str, model | None])
    found = grammar.parse(json.dumps({"k": {"default": "a" * 99 + "c"}}))["k"]
    assert isinstance(found, model) and found.default == "a" * 99 + "c"
    with pytest.raises(ValidationError, match="/k/default: String should match pattern"):
        grammar.parse(json.dumps({"k": {"default": "a" * 99}}))


def test_a_pattern_is_tried_before_the_case_changes():
    grammar = Grammar.from_type(Annotated[str, StringConstraints(pattern=re.compile("^[A-Z]+$"), to_lower=True)])
    assert grammar.parse('"AB"') == "ab"


def test_a_pattern_that_pydantic_refuses_is_a_grammar_error():
    with pytest.raises(GrammarError, match="look-around"):
        Grammar.from_type(Annotated[str, Field(pattern="(?=a)")])


def nested(depth, wrap):
    return reduce(lambda inner, _: wrap(inner), range(depth), int)


def test_large_types_work():
    assert Grammar.from_type(nested(60, lambda inner: list[inner])).parse("[" * 60 + "]" * 60)
    assert Grammar.from_type(Literal[tuple(map(str, range(20_000)))]).parse('"19999"') == "19999"
    assert Grammar.from_type(Annotated[Decimal, Field(max_digits=10**6, decimal_places=1000)]).matches('"1.5"')


@pytest.mark.parametrize(
    ("depth", "wrap", "limit"),
    [
        (5000, lambda inner: list[inner], "nesting"),
        (190, lambda inner: list[inner], "nesting"),
        (60, lambda inner: tuple[inner, inner], "compile_work"),
    ],
)
def test_an_endless_type_names_the_limit(depth, wrap, limit):
    with pytest.raises(LimitError, match=limit):
        Grammar.from_type(nested(depth, wrap))
