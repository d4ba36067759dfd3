import re
import subprocess
import sys

import pytest
from pydantic import BaseModel

from structgen import Grammar, GrammarError, StructgenError, UsageError
from structgen.grammar import TextMismatchError

DIGITS = Grammar.from_regex("[0-9]+")
POINT = {"type": "object", "properties": {"x": {"type": "integer"}}, "required": ["x"]}


class Point(BaseModel):
    x: int


def test_each_kind_of_output_has_its_value():
    assert Grammar.of(re.compile("a+", re.IGNORECASE)).parse("aA") == "aA"
    assert Grammar.of(POINT).parse('{"x": 1}') == {"x": 1}
    assert Grammar.of(Point).parse('{"x": 1}') == Point(x=1)
    assert Grammar.of(Point).for_generation().parse('{"x": 1}') == Point(x=1)
    assert Grammar.of(DIGITS) is DIGITS is DIGITS.for_generation()
    assert (Grammar.of(POINT).schema, DIGITS.schema) == (POINT, None)
    assert list(Grammar.of(POINT).report) != list(DIGITS.report) == []


def test_an_invalid_text_has_no_value():
    with pytest.raises(TextMismatchError, match="column 2"):
        DIGITS.parse("1x")
    with pytest.raises(StructgenError):
        Grammar.of(POINT).parse("{}")


@pytest.mark.parametrize(
    ("pattern", "written", "unwritten"),
    [(r"\d[\d.]\w", "12é", "1٣é"), (r"(?!\d).\d", "a1", "٣1"), (r"\d|٣", "٣", "٤"), (r"(?=\d)[٣]", "٣", "3")],
)
def test_a_model_writes_ascii_digits(pattern, written, unwritten):
    grammar = Grammar.from_regex(pattern).for_generation()
    assert (grammar.matches(written), grammar.matches(unwritten)) == (True, False)
    assert Grammar.from_regex(r"\d").matches("٣")


def test_generation_keeps_the_options_given():
    loose = '{ "y": 0,  "x": 1}'
    assert Grammar.from_json_schema(POINT).matches(loose)
    assert not Grammar.from_json_schema(POINT).for_generation().matches(loose)
    assert Grammar.from_json_schema(POINT, whitespace="compact").for_generation().matches('{"x":1}')


@pytest.mark.parametrize(
    ("grammar", "accepted", "rejected"),
    [
        ("(" + DIGITS + ")" | Grammar.literal("a.b"), ["(12)", "a.b"], ["()", "axb"]),
        ("none" | DIGITS, ["none", "1"], [""]),
        (DIGITS.repeat(2, 3, separator=", "), ["1, 2", "1, 2, 3"], ["1", "1, 2, ", "1, 2, 3, 4"]),
        (DIGITS.repeat(separator=","), ["", "1", "1,2"], [","]),
        (Grammar.literal("a").repeat(0, 0, separator=","), [""], ["a"]),
        (Grammar.literal("ab").optional() + "c", ["c", "abc"], ["ababc"]),
        (Grammar.until("</t>") + DIGITS, ["a </ b</t>1"], ["a</t></t>1", "a1"]),
        (Grammar.span_of("red fox"), ["d f", "red fox"], ["", "fox red"]),
    ],
)
def test_composition(grammar, accepted, rejected):
    assert [text for text in accepted + rejected if grammar.matches(text)] == accepted


@pytest.mark.parametrize(
    "build",
    [
        lambda point: "at " + point,
        lambda point: Grammar.from_lark('start: "at " point', rules={"point": point}),
        lambda point: Grammar.from_lark('start: "at" POINT\nPOINT: "?"\n%ignore " "', rules={"POINT": point}),
        lambda point: Grammar.from_gbnf('root ::= "at " point', rules={"point": point}),
    ],
)
def test_a_schema_inside_another_grammar(build):
    grammar = build(Grammar.from_json_schema(POINT))
    assert grammar.matches('at { "x":1 }')
    assert not any(map(grammar.matches, ['at {"x": "1"}', "at ?"]))
    assert not grammar.for_generation().matches('at { "x":1 }')
    assert grammar.for_generation().matches('at {"x": 1}') or grammar.for_generation().matches('at {"x":1}')


def test_a_supplied_rule_cannot_hide_inside_a_terminal():
    with pytest.raises(GrammarError, match="uses a supplied rule"):
        Grammar.from_lark('start: A\nA: "a" B', rules={"B": DIGITS})


def test_mismatch_says_where_and_what_could_come():
    grammar = Grammar.from_regex("ab\n[0-9]+;?")
    assert grammar.mismatch("ab\n12") is None
    found = grammar.mismatch("ab\n12x")
    assert (found.offset, found.line, found.column, found.may_end) == (5, 2, 3, True)
    assert str(found) == "line 2, column 3: expected '0' to '9', ';' or the end of the text, found 'x'\n  12x\n    ^"
    assert "expected 'b', found the end of the text" in str(grammar.mismatch("a"))


def test_bad_arguments():
    with pytest.raises(GrammarError, match="unsatisfiable"):
        Grammar.from_regex("a(?=b)c")
    with pytest.raises(GrammarError, match="must be text"):
        Grammar.from_regex(re.compile(b"a"))
    with pytest.raises(UsageError, match="from 3 to 2"):
        DIGITS.repeat(3, 2)
    with pytest.raises(UsageError, match=r"Grammar\.of"):
        Grammar.sequence("a", int)


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.lark", 'start: "7"'), ("a.GBNF", 'root ::= "7"'), ("a.regex", "[7]"), ("a.json", '{"const": 7}')],
)
def test_files_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(f"\ufeff{content}\r\n".encode())
    assert Grammar.from_file(tmp_path / name).matches("7")
    with pytest.raises(StructgenError, match="missing"):
        Grammar.from_file(tmp_path / f"missing-{name}")


@pytest.mark.parametrize(("content", "cause"), [(" \n", "no regex"), ("[ab]+ \n", "ends with a space")])
def test_an_ambiguous_regex_file_is_refused(tmp_path, content, cause):
    (tmp_path / "a.regex").write_text(content)
    with pytest.raises(GrammarError, match=cause):
        Grammar.from_file(tmp_path / "a.regex")


def test_heavy_libraries_load_only_when_needed():
    code = "import sys, structgen; structgen.Grammar.from_json_schema({'pattern': r'\\w'}); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"lark", "pydantic", "jsonschema", "llama_cpp", "regex"}.isdisjoint(modules)


def test_a_grammar_built_in_a_loop_can_be_narrowed():
    grammar = Grammar.from_regex(r"\d")
    for _ in range(5000):
        grammar += "a"
    assert grammar.matches("٣" + "a" * 5000)
    assert not grammar.for_generation().matches("٣" + "a" * 5000)
    assert grammar.for_generation().matches("3" + "a" * 5000)
