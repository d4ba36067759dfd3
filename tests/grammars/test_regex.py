import random
import re

import pytest

from structgen.errors import GrammarError, LimitError
from structgen.frontends.regex import is_valid_pattern, python_pattern, schema_pattern
from tests.grammars.random_patterns import random_pattern, texts

TEXTS = texts(4)


@pytest.mark.parametrize("seed", range(4))
def test_random_patterns_agree_with_re(seed):
    chance = random.Random(seed)
    for _ in range(100):
        pattern = random_pattern(chance, 4, atomic=True)
        try:
            term = python_pattern(pattern)
        except GrammarError as error:
            assert "atomic group that repeats something that can be empty" in str(error)
            continue
        judge = re.compile(pattern)
        assert [text for text in TEXTS if term.matches(text) != bool(judge.fullmatch(text))] == [], pattern


@pytest.mark.parametrize("seed", range(3))
def test_random_schema_patterns_bracket_re(seed):
    chance = random.Random(seed)
    for _ in range(40):
        source = random_pattern(chance, 3)
        pattern, judge = schema_pattern(source), re.compile(source)
        for text in texts(3, "ab \né"):
            matching, failing = pattern.matching.matches(text), pattern.failing.matches(text)
            verdicts = {bool(judge.search(text)), pattern.search(text)}
            assert not (matching and False in verdicts), (source, text)
            assert not (failing and True in verdicts), (source, text)
            if text and set(text) <= set("ab "):
                assert matching != failing, (source, text)


@pytest.mark.parametrize(
    "pattern",
    [r"\w", r"\W", r"\d", r"[^\s\d]", r"(?a)\w", r"(?a)\s", "(?i)[k-s]", "(?i)[^ß-þ]", "(?ai)k", "(?i)\u03c3", "."],
)
def test_classes_agree_with_re_on_unicode(pattern):
    term, judge = python_pattern(pattern), re.compile(pattern)
    sample = [*range(0x500), *range(0x2000, 0x2130), *range(0x10000, 0x110000, 997)]
    assert [code for code in sample if term.matches(chr(code)) != bool(judge.fullmatch(chr(code)))] == []


@pytest.mark.parametrize(
    ("pattern", "accepted", "rejected"),
    [
        (r"\p{Lu}\P{L}\p{Script=Greek}", "É1λ", "é1λ"),
        (r"\x41\u00e9\U0001F600\N{BULLET}\101\0[\b]", "Aé😀•A\0\b", "A"),
        ("(?x) a b + # comment\n [ ]\\ c", "abb  c", "abab  c"),
        ("ab(?#note)+", "abb", "abab"),
        ("[]a][^]a]", "]b", "]]"),
        ("a{,2}{b}c{", "aa{b}c{", "aaa{b}c{"),
        ("(?P<unit>k)(?<other>b)", "kb", "k"),
        (r"\d++1|x", "x", "11"),
        (r"(?=.*\d)(?!.*\s).{3,}", "ab1", "a 1"),
        ("(?:(?!end).)*end", "enend", "endend"),
        ("[ab]*a[ab]{40}", "a" + "b" * 40, "b" * 41),
        (r"\b[ab]*a[ab]{40}\b", "a" + "b" * 40, "b" * 41),
        (re.compile("a.", re.IGNORECASE | re.DOTALL), "A\n", "B\n"),
    ],
)
def test_python_syntax(pattern, accepted, rejected):
    assert python_pattern(pattern).matches(accepted)
    assert not python_pattern(pattern).matches(rejected)


@pytest.mark.parametrize(
    ("pattern", "accepted", "rejected"),
    [
        (r"^[\w-.]+$", "a-b.c", "a b"),
        (r"^\_\-\e\@$", "_-e@", "_"),
        ("^{[a-z]}$", "{a}", "a"),
        (r"^(?P<x>a)(?<y>b)\Z", "ab", "abZ"),
        ("^(?i)yes$", "YES", "no"),
        ("^a[^]$", "a\n", "a"),
        ("^[^][]$", "a", "["),
        (r"^\cJ\u{1F600}\uD83D\uDE00$", "\n😀😀", "\n"),
        ("^a|b$", "ax", "xa"),
        (r"^\p{L}+$", "größe", "1"),
    ],
)
def test_spellings_that_schemas_use(pattern, accepted, rejected):
    assert schema_pattern(pattern).matching.matches(accepted)
    assert schema_pattern(pattern).failing.matches(rejected)


@pytest.mark.parametrize(
    ("source", "text", "ecma"),
    [
        (r"^\d$", "٣", False),
        (r"^\W$", "é", True),
        (r"^\s$", "\ufeff", True),
        ("^a$", "a\n", False),
        ("^.$", "\r", False),
        (r"a\b", "aé", True),
        (r"^(?!\d)", "٣", True),
        (r"^\w++é", "aé", True),
        (r"^(?>\d*)٣", "1٣", True),
    ],
)
def test_a_text_that_the_dialects_dispute_is_never_generated(source, text, ecma):
    pattern = schema_pattern(source)
    assert pattern.search(text) == ecma != bool(re.search(source, text))
    assert not pattern.matching.matches(text)
    assert not pattern.failing.matches(text)


def test_search_does_not_backtrack():
    assert not schema_pattern("^(a+)+$").search("a" * 5000 + "b")


@pytest.mark.parametrize(
    ("pattern", "column", "cause"),
    [
        ("a(b", 2, "never closed"),
        ("a)", 2, "closes no group"),
        ("ab[c", 3, "never closed"),
        ("a**", 3, "nothing here to repeat"),
        ("x[az-a]", 4, "bad character range z-a"),
        (r"a\q", 2, "bad escape"),
        ("a\\", 2, "ends in a backslash"),
        ("a{3,2}", 2, "lower count"),
        (r"(a)\1", 4, "back-references"),
        ("(?P<a>x)(?P=a)", 9, "back-references"),
        (r"\p{Nonesuch}", 1, "unknown Unicode property"),
        ("a\\N{\ud800}", 2, "unknown character name"),
        ("a(?i)b", 2, "flags belong at the start"),
        ("(?&a)", 1, "kind of group"),
    ],
)
def test_errors_point_at_the_cause(pattern, column, cause):
    with pytest.raises(GrammarError, match=f"line 1, column {column}: .*{re.escape(cause)}") as raised:
        python_pattern(pattern)
    assert str(raised.value).endswith(f"{pattern[-1]}\n  {' ' * (column - 1)}^")


@pytest.mark.parametrize(("opener", "closer"), [("(", ")"), ("(?=a", ")"), (r"(\ba|b", ")*"), ("(?>a|bc", ")")])
def test_deep_nesting_is_refused(opener, closer):
    with pytest.raises(LimitError, match="nesting"):
        python_pattern(opener * 50_000 + closer * 50_000)


@pytest.mark.parametrize(
    "pattern",
    [r"((\ba{0,1000}){1000}){1000}", "(?i)" + "a" * 1_000_000, r"[\w+]" * 10_000],
    ids=["counts", "length", "classes"],
)
def test_too_much_work_is_refused(pattern):
    with pytest.raises(LimitError, match="compile_work"):
        python_pattern(pattern)


def test_valid_patterns_compile_in_both_dialects():
    assert all(map(is_valid_pattern, [r"(a)\1", "[(?P]", r"\(?P", "(?<=a)b"]))
    assert not any(map(is_valid_pattern, ["(", "(?P<a>b)", "(?i)a", "a{99999999999999}"]))
