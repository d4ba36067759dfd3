import json

import pytest
import referencing
import referencing.jsonschema

from structgen.errors import GrammarError
from structgen.frontends.json_schema import JsonSchema
from tests.json_schema.judges import assert_language, parser_of

DRAFT_4 = "http://json-schema.org/draft-04/schema#"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
DRAFT_2019 = "https://json-schema.org/draft/2019-09/schema"
SMALL = {"type": "integer", "maximum": 5}


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#/$defs/a~1b%25/1", "$defs": {"a/b%": [{}, SMALL]}},
        {"$ref": "#small", "$defs": {"a": SMALL | {"$anchor": "small"}}},
        {"$schema": DRAFT_7, "allOf": [{"$ref": "#small"}], "definitions": {"a": SMALL | {"$id": "#small"}}},
        {"$schema": DRAFT_4, "allOf": [{"$ref": "#small"}], "definitions": {"a": SMALL | {"id": "#small"}}},
        {"$id": "https://example.com/a/root", "$ref": "b", "$defs": {"b": SMALL | {"$id": "/a/b"}}},
        {"$id": "urn:example:root", "$ref": "urn:example:root#/$defs/b", "$defs": {"b": SMALL}},
        {"allOf": [{"$id": "inner", "$ref": "#/$defs/b", "$defs": {"b": SMALL}}], "$defs": {"b": True}},
        {"$schema": DRAFT_4, "allOf": [{"id": "label", "allOf": [{"$ref": "#/b"}]}], "b": SMALL},
    ],
)
def test_references_within_a_schema(schema):
    assert_language(schema, valid=[5], invalid=[6])


def test_a_reference_hides_its_neighbours_up_to_draft_7():
    schema = {"$ref": "#/definitions/a", "minimum": 3, "definitions": {"a": SMALL}}
    assert_language(schema, invalid=[1])
    assert_language(schema | {"$schema": DRAFT_7}, valid=[1])
    assert_language(JsonSchema(schema, draft="6"), valid=[1])


@pytest.mark.parametrize(
    ("draft", "anchor", "reference"),
    [
        ({}, {"$dynamicAnchor": "node"}, {"$dynamicRef": "#node"}),
        ({"$schema": DRAFT_2019}, {"$recursiveAnchor": True}, {"$recursiveRef": "#"}),
    ],
)
def test_a_dynamic_reference_takes_the_outermost_anchor(draft, anchor, reference):
    tree = {"$id": "tree", "properties": {"child": reference}, **anchor}
    strict = {"$id": "strict", "$ref": "tree", "unevaluatedProperties": False, **anchor}
    schema = {
        "properties": {"loose": {"$ref": "tree"}, "strict": {"$ref": "strict"}},
        "$defs": {"a": tree, "b": strict},
    }
    odd = {"child": {"typo": 1}}
    assert_language(schema | draft, valid=[{"loose": odd}, {"strict": {"child": {}}}], invalid=[{"strict": odd}])


def test_a_registry_is_a_mapping_or_the_librarys_own():
    uri = "https://example.com/small"
    own = referencing.Registry().with_resource(uri, referencing.jsonschema.DRAFT202012.create_resource(SMALL))
    for registry in {uri: SMALL}, own:
        assert_language(JsonSchema({"$ref": uri}, registry=registry), valid=[5], invalid=[6])


def test_metaschemas_are_known():
    assert_language({"$ref": DRAFT_7}, valid=[{"items": [{"minLength": 1}]}], invalid=[{"items": [{"minLength": -1}]}])


@pytest.mark.parametrize("root_id", [{}, {"$id": "https://example.com/schemas/root.json"}])
def test_files_beside_the_schema(tmp_path, root_id):
    (tmp_path / "parts").mkdir()
    (tmp_path / "root.json").write_text("\ufeff" + json.dumps({"$ref": "parts/list.json", **root_id}))
    (tmp_path / "parts/list.json").write_text(json.dumps({"items": {"$ref": "../my%20types.yaml#/small"}}))
    (tmp_path / "my types.yaml").write_text("small:\r\n  maximum: 5\r\n")
    assert_language(JsonSchema(tmp_path / "root.json"), valid=[[5]], invalid=[[6]])


def test_no_file_is_read_without_a_base_or_outside_it(tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    (tmp_path / "secret.json").write_text("{}")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(GrammarError, match="never fetched"):
        JsonSchema({"$ref": "secret.json"})
    for reference in "../secret.json", "%2e%2e/secret.json", (tmp_path / "secret.json").as_uri():
        with pytest.raises(GrammarError, match="cannot resolve"):
            JsonSchema({"$ref": reference}, base=tmp_path / "inner")


def test_an_unknown_uri_is_refused():
    with pytest.raises(GrammarError, match=r"#/items/\$ref: .*never fetched"):
        JsonSchema({"items": {"$ref": "urn:example:elsewhere"}})


def test_a_fault_in_another_document_names_it():
    with pytest.raises(GrammarError, match=r"#/minimum: .*urn:example:other"):
        JsonSchema({"$ref": "urn:example:other"}, registry={"urn:example:other": {"minimum": "1"}})


def test_one_subschema_can_be_lowered_alone():
    parser = parser_of({"properties": {"5%": {"$ref": "#/$defs/a"}}, "$defs": {"a": SMALL}}, pointer="/properties/5%")
    assert parser.matches("5") and not parser.matches("6")
