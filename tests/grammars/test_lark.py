import random
import re

import lark
import pytest
from lark.indenter import PythonIndenter

from structgen import Grammar, GrammarError, LimitError, TextMismatchError
from tests.grammars.walks import walks

STATEMENTS = """
start: statement+
statement: "if" NAME statement ["else" statement] | NAME "=" sum ";"
?sum: sum "+" sum | NAME | NUMBER
%import common (CNAME, NUMBER, WS, CPP_COMMENT)
NAME: CNAME
%ignore WS
%ignore CPP_COMMENT
"""


@pytest.mark.parametrize(
    ("source", "accepted", "rejected"),
    [
        ("start: ESCAPED_STRING\n%import common.ESCAPED_STRING", [r'"a\"b"', r'"\\"'], ['"a"b"', r'"\"']),
        ("start: C_COMMENT\n%import common.C_COMMENT", ["/* * / */"], ["/* */ */"]),
        ("start: /a|ab/", ["a"], ["ab"]),
        ('start: A\nA: "a" | "ab"', ["a", "ab"], ["b"]),
        ('start: "select"i "x"', ["SeLeCtx"], ["selectX"]),
        ('start: "a" "b"\n%ignore /#[^\\n]*/\n%ignore "\\n"', ["a#c\nb#d"], ["a#b", "a#cb"]),
        ('start: "a" /\\n/ "b"\n%ignore /[ \\n]+/', ["a\n b"], ["a \nb"]),
        ('start: /\\bif\\b/ /\\w+/\n%ignore " "', ["if x"], ["ifx"]),
        ('start: /f(?= *\\()/ ("(" | "[")\n%ignore " "', ["f(", "f" + " " * 20 + "("], ["f["]),
        ('start: ("x" | /\\n/ | /^#/m)+', ["#x\n#"], ["x#"]),
        ('start: x\nx: "a"\n%extend x: "b"\ny: "c"\n%override y: "d"\n%extend start: y', ["a", "b", "d"], ["c"]),
        ('start: twice{pair, "a"}\ntwice{f, x}: f{x} f{x}\npair{x}: x x', ["aaaa"], ["aa"]),
        ('start: "a"~13..77', ["a" * count for count in range(13, 78)], ["a" * 12, "a" * 78]),
        ('start: "a" | "b" loop\nloop: "c" loop\nunused: GHOST\n%declare GHOST', ["a"], ["bc"]),
        ('start: A\nA.2: "a"', ["a"], [""]),
        ('\ufeffstart: "a"\r\n     | "b"  // note\r\n', ["b"], ["\r"]),
    ],
)
def test_meaning(source, accepted, rejected):
    grammar = Grammar.from_lark(source)
    judge = lark.Lark(source.removeprefix("\ufeff"), lexer="dynamic_complete")
    for text in [*accepted, *walks(grammar, 5, longest=12)]:
        assert grammar.matches(text)
        judge.parse(text)
    for text in rejected:
        assert not grammar.matches(text)
        with pytest.raises(lark.UnexpectedInput):
            judge.parse(text)


def test_an_alternative_that_a_look_ahead_rules_out_is_not_offered():
    assert Grammar.from_lark('start: /a(?!b)/ "b" | "c"').mismatch("a").offset == 0


def test_many_look_aheads_inside_a_loop():
    words = "|".join(f"{letter}{letter}xyz:" for letter in "abcdefghijklmnop")
    source = f'start: (WORD | ":" | " ")+\nWORD: /(?:(?!{words})[a-z])+/'
    grammar = Grammar.from_lark(source)
    assert grammar.matches("aaxyz bb xyz: c")
    assert not grammar.matches("aaxyz:")


def test_a_look_ahead_is_carried_only_into_what_follows_it():
    blocks = [f"--END_OF_THE_BLOCK_NUMBER_{index}--" for index in range(8)]
    source = "start: (line" + "".join(f' | "<" /.+?(?=\\n{end})/s NL "{end}"' for end in blocks) + ")+\n"
    words = "|".join(f"{letter}{letter}xyz:" for letter in "abcdefgh")
    grammar = Grammar.from_lark(source + f"line: WORD+ NL\nNL: /\\n/\nWORD: /(?:(?!{words})[^\\n<:])+/")
    assert grammar.matches(f"one\n<a: b\n{blocks[3]}two\n")
    assert not grammar.matches(f"<a:\n{blocks[3]}:\n{blocks[3]}")


def test_a_rival_of_two_words_is_followed_through_any_number_of_spaces():
    source = 'start: (NAME | NOT_NULL ";")+\nNAME: /[a-z]+/\nNOT_NULL.1: /not +null/\n%ignore " "'
    grammar = Grammar.from_lark(lark.Lark(source, parser="lalr"))
    assert all(map(grammar.matches, ["not" + " " * 20 + "now", "not" + " " * 20 + "null;"]))
    assert not grammar.matches("not" + " " * 20 + "null")


def test_an_invalid_text_never_reaches_the_parser():
    grammar = Grammar.from_lark(lark.Lark("start: /(a+)+b/", parser="lalr"))
    with pytest.raises(TextMismatchError, match="column 101"):
        grammar.parse("a" * 100 + "c")


def test_a_parser_never_sees_words_glued_together():
    parser = lark.Lark(STATEMENTS, parser="lalr")
    grammar = Grammar.from_lark(parser)
    text = "if a if b c=1+d+2.5;else iffy = e; // done"
    assert grammar.matches(text)
    assert grammar.parse(text) == parser.parse(text)
    assert Grammar.from_lark(STATEMENTS).matches("ifab=1;else c=2;")
    assert not any(map(grammar.matches, ["ifab=1;else c=2;", "if=1;"]))
    for text in walks(grammar.for_generation(), 40, longest=60):
        parser.parse(text)


def test_a_conflict_is_settled_as_the_parser_settled_it():
    source = 'start: x "b"\nx: "a" "b"?'
    assert Grammar.from_lark(source).matches("ab")
    grammar = Grammar.from_lark(lark.Lark(source, parser="lalr"))
    assert (grammar.matches("ab"), grammar.matches("abb")) == (False, True)


@pytest.mark.parametrize(
    "source",
    [
        'start: "ab" B | B\nB: /a|ab/',
        'start: "b" | B "c"\nB: /b$/\n%ignore " "',
        'start: A "A"i\nA: /a\\b/\n%ignore " "',
        'start: "a" " "?\n%ignore /[ \\n]+/',
    ],
)
def test_strings_that_a_regex_also_matches(source):
    parser = lark.Lark(source, parser="lalr", lexer="basic")
    for text in walks(Grammar.from_lark(parser), 20, longest=6):
        parser.parse(text)


def test_a_parser_keeps_its_start_and_flags():
    parser = lark.Lark('one: "a"\ntwo: "b"', start=["one", "two"], parser="lalr", g_regex_flags=re.IGNORECASE)
    assert Grammar.of(parser).parse("A").data == "one"
    assert Grammar.from_lark(parser, "two").matches("B")


def test_a_parser_exports_with_its_meaning():
    exported = Grammar.from_gbnf(Grammar.from_lark(lark.Lark(STATEMENTS, parser="lalr")).to_gbnf())
    assert exported.matches("if a b=1;")
    assert not exported.matches("if ab=1;")


def test_ignored_text_is_bounded_while_generating():
    grammar = Grammar.from_lark(STATEMENTS, max_ignored=10)
    assert grammar.matches("a=1;" + " " * 500)
    assert grammar.for_generation().matches("a= // note\n 1;")
    assert not grammar.for_generation().matches("a=1;" + " " * 11)
    assert not grammar.for_generation().matches("a=1; // a long note")


def test_imports_read_only_the_named_folders(tmp_path, monkeypatch):
    (tmp_path / "words.lark").write_text('\ufeffYES: "yes"', encoding="utf-8")
    (tmp_path / "main.lark").write_text("start: YES\n%import .words.YES")
    assert Grammar.from_file(tmp_path / "main.lark").matches("yes")
    assert Grammar.from_lark("start: YES\n%import words.YES", import_paths=[tmp_path]).matches("yes")
    monkeypatch.chdir(tmp_path)
    for name in ("words", ".words"):
        with pytest.raises(GrammarError, match=r"line 2, .*cannot import words\.lark"):
            Grammar.from_lark(f"start: YES\n%import {name}.YES")


def test_faults_in_imported_files_name_them(tmp_path):
    (tmp_path / "broken.lark").write_text('\n\nA: ("a"')
    (tmp_path / "circle.lark").write_text("%import .circle.B\nA: B")
    with pytest.raises(GrammarError, match=r"line 3, .*broken\.lark"):
        Grammar.from_lark("start: A\n%import broken.A", import_paths=[tmp_path])
    with pytest.raises(LimitError, match="imports"):
        Grammar.from_lark("start: A\n%import circle.A", import_paths=[tmp_path])


@pytest.mark.parametrize(
    ("source", "line", "column", "cause"),
    [
        ('start: "a"\nb: ("c"', 2, 8, "unclosed parenthesis"),
        ('start: "a\n', 1, 8, "string is never closed"),
        ('start: "a" @', 1, 12, "unexpected character '@'"),
        ('start "a"', 1, 7, "missing colon"),
        ('// value\nstart: "value" value', 2, 16, "'value' used but not defined"),
        ("start: A\nA: B", 2, 4, "not defined: B"),
        ('start: "a"\nstart: "b"', 2, 1, "defined more than once"),
        ('start: x\nx: "a" x', 2, 1, "rule 'x' can never finish"),
        ("start: _INDENT\n%declare _INDENT", 1, 8, "post-lexer"),
        ("start: A\nA: /a*/", 2, 1, "can be empty"),
        ("start: /(a+)\\1/", 1, 8, "back-references"),
        ('start: A\nA: /(a/ | "b"', 2, 1, "A"),
        ('start: "a"~3..2', 1, 12, "bad range"),
    ],
)
def test_errors_give_a_place_and_a_cause(source, line, column, cause):
    with pytest.raises(GrammarError, match=rf"(?s)^line {line}, column {column}: .*{re.escape(cause)}") as raised:
        Grammar.from_lark(source)
    assert f"\n  {' ' * (column - 1)}^" in str(raised.value)


def test_other_refusals():
    with pytest.raises(GrammarError, match="no rule 'start'"):
        Grammar.from_lark('other: "a"')
    with pytest.raises(GrammarError, match="post-lexer"):
        Grammar.from_lark(lark.Lark('start: "a"', parser="lalr", postlex=PythonIndenter()))


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("start: " + " ".join(f'"k{index} "?' for index in range(200)), "k3 k150 "),
        ("start: " + '"a" ' * 3000, "a" * 3000),
        ("start: r0\n" + "".join(f'r{index}: "a" r{index + 1}\n' for index in range(1500)) + "r1500:", "a" * 1500),
        ("start: " + '("a" ' * 150 + ")?" * 150, "a" * 150),
        ('start: "a"~1000..1000000000', "a" * 1500),
        ("start: /[ab]*a[ab]{40}/", "a" * 45),
        ('%ignore " "\nstart: ' + " | ".join(f'"k{index}"' for index in range(2000)), " k1999 "),
    ],
    ids=["optionals", "long", "chain", "nested", "count", "states", "choices"],
)
def test_large_grammars_just_work(source, text):
    assert Grammar.from_lark(source).matches(text)


def test_rules_that_all_lead_to_each_other_stay_rules():
    ways = " | ".join(f"r{index} item" for index in range(16))
    rules = "".join(f'r{index}: "{index}" | {ways}\n' for index in range(16))
    grammar = Grammar.from_lark(f'start: r0\n{rules}item: "a" | "(" item ")"')
    assert grammar.matches("7a(a)a((a))aa")
    assert not grammar.matches("7a(aa)")


@pytest.mark.parametrize(
    "source",
    [
        "start: " + "(" * 3000 + '"a"' + ")" * 3000,
        "start: " + '"a" ' * 1_000_000,
        'start: t{"a"}\nt{x}: x | t{w{x}}\nw{x}: x x',
        "start: T0\n" + "".join(f"T{index}: T{index + 1} T{index + 1}\n" for index in range(60)) + 'T60: "a"',
    ],
    ids=["depth", "length", "templates", "terminals"],
)
def test_endless_expansion_is_refused(source):
    with pytest.raises(LimitError):
        Grammar.from_lark(source)


def test_noise_gives_a_grammar_or_a_grammar_error():
    chance = random.Random(0)
    pieces = [
        *'()[]{}|*+?~:,." /!_\n',
        "..",
        "->",
        "2",
        "a",
        "B",
        '"x"',
        "/y/",
        '"ab"',
        "start",
        "t{a}",
        "\nB:",
        "\na:",
    ]
    pieces += ["\n%ignore ", "\n%import ", "\n%declare ", "\n%extend ", "\n%override ", "\nt{x}:", "common.WS"]
    loaded = 0
    for _ in range(600):
        try:
            Grammar.from_lark("start: " + " ".join(chance.choices(pieces, k=chance.randint(1, 5))))
            loaded += 1
        except GrammarError:
            pass
    assert loaded > 10
