import random

import pytest

from structgen import Grammar, GrammarError
from structgen.engine import Matcher, TokenTable
from structgen.errors import LimitError
from structgen.frontends.context_free import leads_to
from structgen.ir import Lexeme
from structgen.ir.graphs import bottom_up
from tests.export.random_grammars import TEXTS, as_gbnf, language, random_grammar

# From public bug reports against llama.cpp and XGrammar; the texts are model-labelled.
FIELD_CASES = {
    "star of a nullable rule": (
        'root ::= "<" (pad | ";")* ">"\npad ::= "_"*\n',
        ["<>", "<__;_>", "<;;>"],
        ["<", "<a>", "<_>_"],
    ),
    "empty alternatives": (
        'root ::= sign "n" ("" | "!" | "?")*\nsign ::= | "+" | "-"\n',
        ["n", "+n", "-n!?!"],
        ["", "+-n", "!n", "n."],
    ),
    "rules over several lines": (
        'root ::=\n  "go " dir |\n  "stop"\ndir ::= (\n    "up"\n  | "down" # inside a group\n)\n',
        ["go up", "go down", "stop"],
        ["go ", "go stop", "go\nup", "up"],
    ),
    "punctuation in classes": (
        r'root ::= [a\-c]+ [\[\]] [x-] [^\-"\\]',
        ["a-c[xq", "-]-é"],
        ["b[xq", "a[yq", "a[x-", 'a[x"', "a[x\\"],
    ),
    "counted repeats": (
        'root ::= "ab"{2} [0-9]{1,3} ("-" [x-z]){0,2} "."{2,}\n',
        ["abab1..", "abab123-x-z..."],
        ["abb1..", "abab..", "abab1234..", "abab1-x-y-z..", "abab1."],
    ),
    "a count above 2000": (
        'root ::= "[" [ab]{2,2100} "]"\n',
        ["[ab]", f"[{'a' * 2100}]"],
        ["[a]", "[]", "[abc]", f"[{'a' * 2101}]"],
    ),
}
STOCK_SYNTAX = {
    "escapes": (r'root ::= "\x41\u00e9\U0001F315\t\r\n\\\"\[\]\-"', ['Aé🌕\t\r\n\\"[]-'], ["A"]),
    "any character": ("root ::= . .", ["a\n", "é🌕"], ["a", "abc"]),
    "the last definition wins": ('root ::= "a"\nroot ::= "b"', ["b"], ["a"]),
    "stacked repeats": ('root ::= "a"{2}+? "b"', ["b", "aaaab"], ["ab", "aaab"]),
    "spaced counts": ('root ::= "a" { 1 , 2 } ("b" {\n 2 # two\n})', ["abb", "aabb"], ["aaabb", "ab"]),
    "a backward range is empty": ("root ::= [+-*/]", ["/"], ["+", "*", "-"]),
    "an empty class is no text": ('root ::= "a" [] "b"', ["ab"], ["a b"]),
    "comment marks in text": ('root ::= "#" [#] # real\n', ["##"], ["#"]),
    "names of digits and hyphens": ('root ::= 1-a\n1-a ::= "x"', ["x"], [""]),
    "a line break in a literal": ('root ::= "a\nb"', ["a\nb"], ["ab"]),
    "classes above ASCII": ("root ::= [ぁ-ゟ]+ [^é]", ["かな!"], ["かなé", "ab"]),
    "old line ends": ('root ::= a # one\ra ::= "x"\r\n', ["x"], [""]),
    "256 groups deep": ("root ::= " + '("a" ' * 256 + ")?" * 256, ["", "a" * 256], ["a" * 257]),
}
FURTHER_SYNTAX = {
    "left recursion": ('root ::= root "+" n | n\nn ::= [0-9] | "(" root ")"', ["1+(2+3)+4"], ["1+", "+1"]),
    "underscores": ('root ::= my_rule\nmy_rule ::= "x"', ["x"], ["y"]),
    "a leading bar": ('root ::= "a"\n  | "b"\n\n  # more\n  | "c" d\nd ::= "d"', ["a", "b", "cd"], ["c", ""]),
    "a body that runs on": ('root ::= "a"\n  "b"\nother ::= "c"', ["ab"], ["a", "abc"]),
    "a trailing bar": ('root ::= x "b"\nx ::= "a" |\ny ::= "c"', ["ab", "b"], ["cb"]),
    "no minimum": ('root ::= "a"{,2}', ["", "aa"], ["aaa"]),
    "a large minimum": ('root ::= "ab"{2500}', ["ab" * 2500], ["ab" * 2499, "ab" * 2501]),
    "single quotes": (r"""root ::= '"' 'it\'s'""", ["\"it's"], ["it's"]),
    "escaped punctuation": (r'root ::= "\/\." [\^\(]', ["/.^", "/.("], ["/x^"]),
    "class escapes": (r"root ::= [\d.]+ [\s] [\W]", ["1.5 !"], ["1.5 a", "d !"]),
    "other spellings of an emoji": (r'root ::= "\uD83C\uDF15\u{1F315}"', ["🌕🌕"], ["🌕"]),
    "semicolons": ('root ::= a "b";\na ::= "a";', ["ab"], ["a"]),
    "a byte-order mark": ('\ufeffroot ::= "a"\r\n', ["a"], ["\ufeffa"]),
    "an alternative that never ends": ('root ::= "a" | "b" loop\nloop ::= "c" loop', ["a"], ["b", "bc"]),
}
CASES = FIELD_CASES | STOCK_SYNTAX | FURTHER_SYNTAX


@pytest.mark.parametrize("name", CASES)
def test_the_language_here_and_after_export(name, stock):
    source, accepted, rejected = CASES[name]
    texts, verdicts = accepted + rejected, [True] * len(accepted) + [False] * len(rejected)
    grammar = Grammar.from_gbnf(source)
    assert [grammar.matches(text) for text in texts] == verdicts
    assert stock.accepts(grammar.to_gbnf(), *texts) == verdicts
    if name in STOCK_SYNTAX:
        assert stock.accepts(source, *texts) == verdicts


@pytest.mark.parametrize("seed", range(4))
def test_random_grammars_match_their_brute_force_language(seed):
    chance = random.Random(seed)
    for _ in range(40):
        rules = random_grammar(chance)
        expected = language(rules)
        if expected:
            grammar = Grammar.from_gbnf(as_gbnf(rules))
            assert {text for text in TEXTS if grammar.matches(text)} == expected, as_gbnf(rules)


@pytest.mark.parametrize(
    ("source", "place", "cause"),
    [
        ('root ::= "a\n', "line 1, column 10", 'no closing "'),
        ('root ::= "a"\nx ::= [a-', "line 2, column 7", "no closing ]"),
        ('root ::= ("a"\nx ::= "b"', "line 1, column 10", "never closed"),
        ('root ::= "a")', "line 1, column 13", "closes no group"),
        ("root ::= * a", "line 1, column 10", "nothing before it"),
        ('root ::= "a"{3,2}', "line 1, column 13", "at least 3 and at most 2"),
        ('root ::= "a"{1 2}', "line 1, column 13", "a count is written"),
        ('root ::= "a"{,}', "line 1, column 13", "a count is written"),
        (r'root ::= "\q"', "line 1, column 11", r"unknown escape \q"),
        (r'root ::= "\d"', "line 1, column 11", r"write it as [\d]"),
        (r'root ::= "\u12"', "line 1, column 11", "4 hexadecimal digits"),
        (r'root ::= "\uD800"', "line 1, column 11", "not a Unicode character"),
        ("root ::= <a\ud800>", "line 1, column 12", "not a Unicode character"),
        ("root ::= [^]*", "line 1, column 10", "write . for any character"),
        ('root = "a"', "line 1, column 5", "expected ::="),
        ('root ::= x\nx = "a"', "line 2, column 3", "name ::= body"),
        ('"a"', "line 1, column 1", "expected a rule"),
        ("root ::= a, b", "line 1, column 11", "unexpected ','"),
        ("root ::= <[9-2]>", "line 1, column 10", "runs backward"),
        ("root ::= <a\0>", "line 1, column 10", "a token is written"),
        ("root ::= <[x]>", "line 1, column 10", "token ids are written"),
        ("root ::= <[4294967296]>", "line 1, column 10", "too large"),
        ('root ::= !"a"', "line 1, column 10", "a token is written"),
        ('root ::= "a" nmber\nnumber ::= "1"', "line 1, column 14", "'nmber' is not defined; did you mean 'number'?"),
        ('root ::= "a" list\nlist ::= "b" list', "line 2, column 1", "rule 'list' can never finish"),
        ('root ::= a\na ::= "x" b\nb ::= a | b', "line 2, column 1", "rules 'a', 'b' can never finish"),
    ],
)
def test_an_error_gives_the_place_and_the_cause(source, place, cause):
    with pytest.raises(GrammarError) as raised:
        Grammar.from_gbnf(source)
    first_line, *_, caret = str(raised.value).splitlines()
    assert first_line.startswith(place + ":")
    assert cause in first_line
    assert caret.strip() == "^"


def test_the_start_rule_is_chosen_by_name():
    assert Grammar.from_gbnf('a ::= "x" b\nb ::= "y"', start="b").matches("y")
    with pytest.raises(GrammarError, match="no rule 'root'"):
        Grammar.from_gbnf('a ::= "x"')


def test_depth_is_refused_by_its_limit():
    with pytest.raises(LimitError, match="nesting"):
        Grammar.from_gbnf("root ::= " + "(" * 50_000 + '"a"' + ")" * 50_000)


def test_size_is_refused_by_its_limit(monkeypatch):
    monkeypatch.setattr("structgen.limits.LIMITS.compile_work", 1000)
    with pytest.raises(LimitError, match="compile_work"):
        Grammar.from_gbnf("root ::= " + '"a" [b] ' * 1000)


def test_a_long_chain_of_rules_needs_no_recursion():
    source = "root ::= r0\n" + "".join(f'r{index} ::= "a" r{index + 1} | "b"\n' for index in range(3000)) + "r3000 ::="
    grammar = Grammar.from_gbnf(source)
    assert grammar.matches("a" * 3000)
    assert not grammar.matches("a" * 3001)


def test_a_rule_may_come_from_outside():
    point = Grammar.from_json_schema({"type": "array", "items": {"type": "integer"}, "maxItems": 2})
    grammar = Grammar.from_gbnf('root ::= "at " point ("; " point)*', rules={"point": point})
    assert grammar.matches("at [1, 2]; []")
    assert not grammar.matches("at [1, 2, 3]")
    with pytest.raises(GrammarError, match="passed in as well"):
        Grammar.from_gbnf('root ::= point\npoint ::= "x"', rules={"point": point})


def test_token_elements():
    vocabulary = TokenTable([b"a", b"b", b"ab", b"<think>", b"</think>", b"<end>"], [5], control_tokens=[3, 4])
    matcher = Matcher(Grammar.from_gbnf("root ::= <think> !</think>* </think> <[0,2-2]> !<[0-1]>"), vocabulary)
    for token, allowed in (3, [3]), (1, [0, 1, 2, 4]), (4, [0, 1, 2, 4]), (0, [0, 2]), (2, [2]), (5, [5]):
        assert list(matcher.allowed_tokens()) == allowed
        matcher.accept_token(token)


def lexemes(grammar):
    return [node.term for node in bottom_up([grammar.root], leads_to) if isinstance(node, Lexeme)]


@pytest.mark.parametrize(
    "string",
    [
        r'string ::= "\"" ([^"\\] | "\\" ["\\n])* "\""',
        'string ::= "\\"" rest\nrest ::= "\\"" | char rest\nchar ::= [^"\\\\] | "\\\\" ["\\\\n]',
        'string ::= start "\\""\nstart ::= "\\"" | start [^"\\\\] | start "\\\\" ["\\\\n]',
        'string ::= "\\"" in\nin ::= "\\"" | [^"\\\\] in | "\\\\" escaped\nescaped ::= ["\\\\n] in',
    ],
)
def test_a_string_is_one_lexeme_that_all_its_uses_share(string):
    grammar = Grammar.from_gbnf('root ::= string "=" string | "[" root "]"\n' + string)
    whole = [term for term in lexemes(grammar) if term.matches(r'"some \" text"')]
    assert len(whole) == 1
    assert len(lexemes(grammar)) <= 4
