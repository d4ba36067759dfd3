import ipaddress
import json
import random
import uuid
from datetime import date, datetime

import pytest

from structgen.automata import span_of
from structgen.errors import GrammarError
from structgen.frontends.json_schema import JsonSchema
from structgen.frontends.json_schema.formats import FORMATS
from tests.json_schema.judges import assert_language, next_characters, parser_of, random_text

EXAMPLES = {
    "date": (["2024-02-29", "0001-01-01"], ["1900-02-29", "0000-01-01", "2024-4-01"]),
    "time": (["08:30:00.25+01:00", "23:59:60Z"], ["08:30:00", "24:00:00Z", "22:59:60Z"]),
    "date-time": (["2024-05-06t07:08:09z"], ["2024-05-06T07:08:09", "2024-05-06 07:08:09Z"]),
    "iso-time": (["08:30:00", "08:30:00Z"], ["8:30:00"]),
    "iso-date-time": (["2024-05-06T07:08:09", "2024-05-06T07:08:09-03:00"], ["2024-05-06"]),
    "date-time-local": (["2024-05-06T07:08:09"], ["2024-05-06T07:08:09Z"]),
    "duration": (["P1Y2M3DT4H5M6S", "PT36H", "P2W"], ["P", "PT", "P1H", "P1W2D", "P1DT", "PT1.5S"]),
    "iso-duration": (["-PT1.5S"], ["PT1.5M"]),
    "email": (["a.b+c@example.com", '"a b"@[192.0.2.1]'], ["a..b@example.com", "a@", "a@-x.com", "a"]),
    "hostname": (["a-1.example.com", "a" * 63], ["-a.com", "a_b", "a" * 64, ".".join(["a" * 63] * 4), ""]),
    "ipv4": (["192.0.2.255"], ["192.0.2.256", "192.0.02.1", "1.2.3"]),
    "ipv6": (["::", "2001:db8::1", "::ffff:192.0.2.1", "1:2:3:4:5:6:7::"], ["1::2::3", "1:2:3:4:5:6:7", "::g"]),
    "ipvanyaddress": (["::1", "192.0.2.1"], ["example.com"]),
    "uuid": (["0F8FAD5B-d9cb-469f-a165-70867728950e"], ["0f8fad5bd9cb469fa16570867728950e"]),
    "uuid4": (["0f8fad5b-d9cb-469f-a165-70867728950e"], ["0f8fad5b-d9cb-169f-a165-70867728950e"]),
    "uri": (["https://u@[::1]:80/a%20b?q#f", "urn:a:b", "mailto:a@example.com"], ["/a", "a b:c", "http://é", "a:%z"]),
    "uri-reference": (["", "../a?b", "//example.com", "#f"], ["a b", "\\a", "1:2"]),
    "iri": (["http://例え.example/ü"], ["ü"]),
    "iri-reference": (["ü/ö"], ["ü ö"]),
    "host-url": (["https://example.com:65535/a"], ["https://example.com:65536", "http://1.2.3.400", "mailto:a"]),
    "uri-template": (["/users/{id}{?a,b*}", "{x:3}"], ["{", "{a b}", "{x:0}"]),
    "json-pointer": (["", "/a~0b/~1/"], ["a", "/~2", "/~"]),
    "relative-json-pointer": (["0#", "2/a"], ["/a", "01"]),
    "regex": (["^a+(b|c)$"], ["(", "a**", "[z-a]"]),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_formats(name):
    assert_language({"format": name}, *EXAMPLES[name])


def test_every_format_has_examples():
    assert {name for name in FORMATS if not name.startswith("uuid")} <= set(EXAMPLES)


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("date", date.fromisoformat),
        ("date-time", datetime.fromisoformat),
        ("ipv4", ipaddress.IPv4Address),
        ("ipv6", ipaddress.IPv6Address),
        ("uuid", uuid.UUID),
    ],
)
def test_the_standard_library_reads_generated_formats(name, read):
    parser, chance = parser_of({"type": "string", "format": name}, generation=True), random.Random(0)
    assert len({read(json.loads(random_text(parser, chance, 50))) for _ in range(60)}) > 20


def test_length_pattern_and_format_hold_together():
    schema = {"format": "email", "pattern": r"\.org$", "maxLength": 9}
    assert_language(schema, valid=["a@bcd.org"], invalid=["a@bcde.org", "a@bcd.com", "abcd.org"])


def test_length_counts_code_points_however_they_are_spelt():
    parser = parser_of({"type": "string", "minLength": 1, "maxLength": 1})
    assert parser.matches('"😀"') and parser.matches(r'"\ud83d\ude00"')
    assert not parser.matches(r'"\ud83d"')


def test_unicode_properties_are_validated_too():
    assert_language({"pattern": r"^\p{Lu}\p{Ll}+$"}, valid=["Ærø"], invalid=["ærø"])


@pytest.mark.parametrize("schema", [{"pattern": r"^\w$"}, {"not": {"pattern": r"^\w$"}}, {"not": {"pattern": r"^\W$"}}])
def test_a_string_that_regex_dialects_disagree_on_is_never_generated(schema):
    assert not parser_of(schema).matches('"é"')
    assert not parser_of({"enum": ["é", "a", "-"], **schema}).matches('"é"')


def test_generation_writes_only_the_escapes_that_it_needs():
    parser = parser_of({"type": "string"}, generation=True)
    assert parser.matches(json.dumps('é"\n\x01', ensure_ascii=False))
    assert not parser.matches(r'"\u00e9"')


def test_a_plain_enum_value_is_forced():
    assert next_characters(parser_of({"enum": ["red", "rose"]}), '"re') == {"d"}


VERBATIM = {
    "properties": {
        "name": {"type": "string", "x-verbatim": True},
        "zip": {"type": "string", "pattern": "^[0-9]{5}$", "x-verbatim": True},
        "note": {"type": "string"},
        "mood": {"enum": ["glad"]},
    },
    "type": "object",
}


def test_marked_strings_are_spans_of_each_new_text():
    schema = JsonSchema(VERBATIM)
    for source, other in ('Ann "A" Lee', "Bob"), ("Bob", 'Ann "A" Lee'):
        parser = parser_of(schema, generation=True, span=span_of(source))
        assert parser.matches(json.dumps({"name": source[1:], "note": other}))
        assert not parser.matches(json.dumps({"name": other}))
    assert parser_of(schema, generation=True).matches('{"name": "anyone"}')


def test_verbatim_covers_every_free_string():
    parser = parser_of(VERBATIM, generation=True, span=span_of("Ann"), verbatim=True)
    assert parser.matches('{"note": "Ann", "mood": "glad"}')
    assert not parser.matches('{"note": "Bob"}')


def test_a_property_that_no_span_fits_is_not_offered():
    assert next_characters(parser_of(VERBATIM, generation=True, span=span_of("Ann")), '{"') == set("nm")
    with pytest.raises(GrammarError, match="/properties/zip: unsatisfiable by spans"):
        parser_of(VERBATIM | {"required": ["zip"]}, span=span_of("Ann"))
