import enum
from collections import OrderedDict

import pytest

from structgen.errors import GrammarError, LimitError
from structgen.frontends.json_schema import JsonSchema
from tests.json_schema.judges import assert_language


def saved(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return folder / name


def test_yaml_means_what_the_same_json_would(tmp_path):
    text = """\ufeffproperties:\r
  on: &country {enum: [SE, NO, 12:30, 2024-01-02, 007, null, true]}\r
  200: {maximum: 1e3, minimum: -1.5}\r
  other: {<<: *country, type: string}\r
"""
    country = {"enum": ["SE", "NO", "12:30", "2024-01-02", "007", None, True]}
    assert JsonSchema(saved(tmp_path, "s.YML", text)).source["properties"] == {
        "on": country,
        "200": {"maximum": 1000, "minimum": -1.5},
        "other": country | {"type": "string"},
    }


@pytest.mark.parametrize(("name", "text"), [("s.json", '{"minimum": 1, "minimum": 2}'), ("s.yaml", "not: 1\nnot: 2")])
def test_a_repeated_keyword_is_not_dropped(tmp_path, name, text):
    with pytest.raises(GrammarError, match="twice"):
        JsonSchema(saved(tmp_path, name, text))


def test_a_repeat_that_loses_nothing_is_taken():
    assert JsonSchema('{"title": "a", "type": "null", "title": "b", "type": "null"}').source["type"] == "null"


def test_yaml_is_held_to_the_limits(tmp_path, monkeypatch):
    with pytest.raises(LimitError, match="nesting"):
        JsonSchema(saved(tmp_path, "s.yaml", "- " * 5000))
    monkeypatch.setattr("structgen.limits.LIMITS.source_size", 5)
    with pytest.raises(LimitError, match="source_size"):
        JsonSchema(saved(tmp_path, "s.yaml", "type: string"))


def test_subclasses_of_dict_and_str_are_read():
    word = enum.StrEnum("Word", {"A": "a", "DATE": "date", "TOP": "#", "OBJECT": "object"})
    inner = {"enum": [word.A, {word.A: 1}], "pattern": word.A}
    properties = OrderedDict({word.A: inner, "b": {"$ref": word.TOP}, "c": {"format": word.DATE}})
    schema = OrderedDict(type=word.OBJECT, properties=properties, required=[word.A], dependencies={word.A: [word.A]})
    assert_language(schema, valid=[{"a": "a", "b": {"a": {"a": 1}}}], invalid=[{}, {"a": "a", "c": ""}])
