from pathlib import Path

from structgen.frontends.json_schema import Fate, JsonSchema
from structgen.frontends.json_schema.formats import FORMATS
from structgen.frontends.json_schema.report import support_table


def fates(schema):
    return {f"{entry.pointer}/{entry.keyword}": entry.fate for entry in JsonSchema(schema).report}


def test_each_keyword_has_its_fate():
    schema = {
        "title": "Example",
        "properties": {
            "tags": {"items": {"type": "string"}, "uniqueItems": True},
            "rows": {"uniqueItems": True},
            "rule": {"$ref": "#/$defs/rule"},
            "size": {"multipleOf": 65537, "then": False},
        },
        "$defs": {"rule": {"format": "regex"}, "unused": {"type": "null"}},
    }
    assert fates(schema) == {
        "/title": Fate.ANNOTATION,
        "/properties": Fate.MASKED,
        "/$defs": Fate.ANNOTATION,
        "/properties/tags/items": Fate.MASKED,
        "/properties/tags/uniqueItems": Fate.MASKED,
        "/properties/tags/items/type": Fate.MASKED,
        "/properties/rows/uniqueItems": Fate.CHECKED,
        "/properties/rule/$ref": Fate.MASKED,
        "/properties/size/multipleOf": Fate.CHECKED,
        "/properties/size/then": Fate.ANNOTATION,
        "/$defs/rule/format": Fate.CHECKED,
    }


def test_typos_get_a_suggestion():
    report = JsonSchema({"maxlength": 3, "format": "datetime", "x-order": 1}).report
    assert [entry.note for entry in report.unknown] == [
        "did you mean 'maxLength'?",
        "the format 'datetime' is not asserted; did you mean 'date-time'?",
        "",
    ]
    assert str(report).startswith("/maxlength  unknown")


def test_keywords_that_the_draft_ignores_are_listed():
    schema = {"$schema": "http://json-schema.org/draft-04/schema#", "const": 1, "items": {"$ref": "#", "minItems": 1}}
    notes = {entry.keyword: entry.note for entry in JsonSchema(schema).report}
    assert notes["const"] == "not a keyword of draft 4"
    assert notes["minItems"] == "hidden by $ref in draft 4"


def test_the_manual_has_the_current_tables():
    manual = (Path(__file__).parents[2] / "docs/json-schema.md").read_text()
    assert support_table() in manual
    assert all(f"`{name}`" in manual for name in FORMATS)
