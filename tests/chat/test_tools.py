import datetime
from functools import partial
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from structgen import GrammarError, Tool, UsageError
from structgen.chat.tools import as_tools


async def book(
    city: str, day: "datetime.date", /, nights: Annotated[int, Field(ge=1)] = 1, *, _kind: Literal["a"] = "a"
):
    """Book a room.

    Args:
        city: Where to stay.
    """


class Search(BaseModel):
    """Search the shop."""

    words: list[str] = Field(description="What to look for.")

    def __call__(self):
        return self.words


def test_a_function_is_described_by_its_signature_and_docstring():
    spec = Tool.of(book).signature.spec["function"]
    assert (spec["name"], spec["description"], spec["parameters"]["required"]) == (
        "book",
        "Book a room.",
        ["city", "day"],
    )
    assert spec["parameters"]["properties"] == {
        "city": {"type": "string", "description": "Where to stay."},
        "day": {"type": "string", "format": "date"},
        "nights": {"type": "integer", "minimum": 1, "default": 1},
        "_kind": {"type": "string", "const": "a", "default": "a"},
    }


def test_a_function_gets_the_types_that_it_declares():
    bound = Tool.of(book).bind('{"city": "Oslo", "day": "2030-01-02"}')
    assert (bound.args, bound.keywords) == (("Oslo", datetime.date(2030, 1, 2)), {"nights": 1, "_kind": "a"})


def test_a_model_is_a_tool_and_runs_if_it_is_callable():
    tool = Tool.of(Search, name="shop.search")
    assert (tool.name, tool.signature.description) == ("shop.search", "Search the shop.")
    assert tool.bind('{"words": ["tea"]}')() == ["tea"]


def test_a_tool_can_be_renamed_again():
    tool = Tool.of(Tool.of(Search), name="find")
    assert (tool.name, tool.signature.description) == ("find", "Search the shop.")
    assert tool.bind('{"words": ["tea"]}')() == ["tea"]


def test_what_a_partial_or_a_method_fixes_is_hidden_from_the_model():
    class Account:
        def pay(self, amount: int, user: str, count: int = Field(1, gt=0)):
            return self, amount, user, count

    first, second = Account(), Account()
    tool = Tool.of(partial(first.pay, user="ann"))
    assert list(tool.signature.parameters["properties"]) == ["amount", "count"]
    assert tool.bind('{"amount": 3}')() == (first, 3, "ann", 1)
    assert Tool.of(partial(second.pay, user="bob")).bind('{"amount": 3}')() == (second, 3, "bob", 1)


def test_the_same_tool_is_read_once():
    spec = {"type": "function", "function": {"name": "f", "parameters": {"properties": {"a": {}}}}}
    assert Tool.of(spec).signature is Tool.of(dict(spec["function"])).signature
    assert Tool.of(book).signature is Tool.of(book).signature


def unusable(connection: memoryview):
    pass


@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        ([book, book], "2 tools have the name book"),
        (book, "must be a list"),
        ([3], "a function, a Pydantic model or a dict"),
        ([{"type": "web_search"}], "a tool is like"),
        ([{"name": "a b"}], "letters, digits"),
        ([lambda: 1], "<lambda>"),
        ([{"name": "f", "parameters": {"type": "string"}}], "Schema of an object"),
        ([{"name": "f", "input_schema": {}}], 'under "parameters"'),
        ([unusable], "cannot make a tool of unusable"),
    ],
)
def test_a_bad_tool_is_named(tools, cause):
    with pytest.raises(UsageError, match=cause):
        as_tools(tools)


def test_a_bad_schema_names_its_tool_and_keyword():
    with pytest.raises(GrammarError, match="of the tool f") as caught:
        as_tools([{"name": "f", "parameters": {"properties": {"a": {"pattern": "("}}}}])
    assert caught.value.pointer == "/properties/a/pattern"
