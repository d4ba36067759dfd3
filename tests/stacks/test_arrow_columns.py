import json
from typing import Literal

import pyarrow
import pytest
from pydantic import BaseModel

from structgen import LimitError
from structgen.integrations.arrow_columns import column_for


class Part(BaseModel):
    weight: float
    parts: list["Part"]


class Order(BaseModel):
    count: int | None
    state: Literal["open", "paid"]
    rush: bool = False
    part: Part | None
    code: int | str
    notes: dict[str, str]


def stored(schema, value):
    column = column_for(schema)
    return pyarrow.array([column.cell(value), None], column.type)[0].as_py()


def test_each_field_has_its_type_and_the_rest_is_json_text():
    inner = {"weight": 1, "parts": []}
    order = {"count": 2.0, "state": "paid", "part": {"weight": 2, "parts": [inner]}, "code": "7", "notes": {"é": "b"}}
    assert repr(stored(Order.model_json_schema(), order)) == repr(
        {
            "count": 2,
            "state": "paid",
            "rush": None,
            "part": {"weight": 2.0, "parts": [json.dumps(inner)]},
            "code": '"7"',
            "notes": '{"é": "b"}',
        }
    )


@pytest.mark.parametrize(
    "more",
    [{"required": ["b"]}, {"additionalProperties": {}}, {"allOf": [{"properties": {"b": {}}}]}, {"minProperties": 2}],
)
def test_no_key_is_lost_where_an_object_may_have_others(more):
    schema = {"type": "object", "properties": {"a": {"type": "integer"}}} | more
    assert json.loads(stored(schema, {"a": 1, "b": 2})) == {"a": 1, "b": 2}


def test_a_schema_with_too_many_columns_is_refused(monkeypatch):
    monkeypatch.setattr("structgen.LIMITS.compile_work", 1000)
    levels = {
        f"d{n}": {"type": "object", "properties": {key: {"$ref": f"#/$defs/d{n + 1}"} for key in "abcdefghij"}}
        for n in range(8)
    }
    with pytest.raises(LimitError):
        column_for({"$defs": levels, "$ref": "#/$defs/d0"})
