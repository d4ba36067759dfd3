"""Exported rules, judged by stock llama.cpp."""

import random
import re
from itertools import product

import lark
import pytest

from structgen import Grammar, GrammarError
from structgen.automata import ANY_CHAR, CharSet, chars, complement, intersection, repeat
from structgen.emit import to_gbnf, to_rules
from structgen.errors import LimitError
from structgen.frontends.regex import python_pattern
from structgen.ir import Lazy, Tokens, checked, choice, lexeme, literal, sequence
from tests.export.random_grammars import ALPHABET, as_rule, language, random_grammar
from tests.export.stock import THINK, THOUGHT, byte_tokens


def all_texts(alphabet, longest):
    return ["".join(letters) for size in range(longest + 1) for letters in product(alphabet, repeat=size)]


@pytest.mark.parametrize("with_guards", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_random_grammars_keep_their_language(seed, with_guards, stock):
    chance = random.Random(seed)
    for _ in range(60):
        rules = random_grammar(chance, with_guards)
        if expected := language(rules):
            gbnf = to_gbnf(as_rule(rules))
            longest = 4 if len(gbnf) < 500 else 2  # llama.cpp takes exponential time on the very ambiguous ones
            assert stock.language(gbnf, ALPHABET, longest) == {text for text in expected if len(text) <= longest}, rules


@pytest.mark.parametrize(
    "pattern",
    [r"(?=.*a)(?!.*bb)[abc]*", r"(a|ab)*c?", r"(?!abc)\w{2,4}", r"(a*)*b|(c?){3}", r".*(?<!ab)c", r"(?=.{2,5}$)a*b+c*"],
)
def test_regexes_agree_with_re(pattern, stock):
    expected = {text for text in all_texts("abc", 6) if re.fullmatch(pattern, text)}
    assert stock.language(Grammar.from_regex(pattern).to_gbnf(), "abc", 6) == expected


@pytest.mark.parametrize("pattern", ["a+", "a(bc)*b", "a*b*", "(a|bc)+", "a?b{2,}c", "(ab|c)*a*"])
@pytest.mark.parametrize(("low", "high"), [(0, 4), (3, 5), (4, None), (4, 4)])
def test_a_pattern_with_a_length(pattern, low, high, stock):
    term = intersection(python_pattern(pattern), repeat(ANY_CHAR, low, high))
    expected = {text for text in all_texts("abc", 6) if re.fullmatch(pattern, text) and low <= len(text) <= (high or 6)}
    assert stock.language(to_gbnf(lexeme(term)), "abc", 6) == expected


def test_complements_spans_and_markers(stock):
    texts = all_texts("abc", 5)
    for grammar, belongs in [
        (Grammar(lexeme(complement(python_pattern("a+b")))), lambda text: not re.fullmatch("a+b", text)),
        (Grammar.span_of("abcabbca"), lambda text: text and text in "abcabbca"),
        (Grammar.until("aba"), lambda text: text.endswith("aba") and text.index("aba") == len(text) - 3),
    ]:
        assert stock.language(grammar.to_gbnf(), "abc", 5) == set(filter(belongs, texts))


def test_left_recursion_becomes_a_loop_and_names_stay():
    grammar = Grammar.from_gbnf(
        'root ::= root "+" the_term | root "-" the_term | the_term\n'
        'the_term ::= number | "(" root ")"\nnumber ::= [0-9]+'
    )
    assert grammar.to_gbnf() == (
        'root ::= the-term ([+-] the-term)*\nthe-term ::= number | "(" root ")"\nnumber ::= [0-9]+\n'
    )


def test_lark_grammars_keep_their_language(stock):
    source = 'start: start "+" atom | atom\n?atom: NAME | "if" NAME | "(" start ")"\nNAME: /[a-i]+/\n%ignore " "'
    for given in source, lark.Lark(source, parser="lalr"):
        grammar = Grammar.from_lark(given)
        expected = set(filter(grammar.matches, all_texts("if+() ", 4)))
        assert stock.language(grammar.to_gbnf(), "if+() ", 4) == expected


@pytest.mark.parametrize(("low", "high"), [(0, 2000), (0, 2001), (150, 2300), (2001, 2001), (2050, None), (7, 4321)])
def test_large_counts_stay_exact(low, high, stock):
    gbnf = Grammar.from_gbnf(f'root ::= ("a" | "bc"){{{low},{high or ""}}} "."').to_gbnf()
    counts = [
        max(low - 1, 0),
        low,
        low + 1,
        99,
        100,
        101,
        2000,
        2100,
        (high or 5000) - 1,
        high or 5000,
        (high or 0) + 1,
    ]
    assert stock.accepts(gbnf, *["a" * count + "." for count in counts]) == [
        low <= count <= (high or count) for count in counts
    ]
    assert len(gbnf) < 400


def test_huge_and_nested_counts_load(stock):
    gbnf = Grammar.from_gbnf('root ::= ("x" [0-9]{0,1999} [a-c]{1,1000000000}){0,1000}').to_gbnf()
    assert stock.accepts(gbnf, "x12abxc", "x12") == [True, False]
    assert len(gbnf) < 1000


def test_a_chain_deeper_than_llama_cpp_follows(stock):
    source = "root ::= r0\n" + "".join(f'r{i} ::= "-"? r{i + 1} "."? | "{i}"\n' for i in range(3)).replace("r3", "s0")
    source += "".join(f's{i} ::= s{i + 1} | "<{i}>" root\n' for i in range(700)) + 's700 ::= "end"'
    gbnf = Grammar.from_gbnf(source).to_gbnf()
    assert stock.accepts(gbnf, "--end.", "<699><5>1", "<700>1") == [True, True, False]


def test_levels_of_precedence_do_not_multiply_stacks(stock):
    source = "root ::= e0\n" + "".join(f'e{i} ::= e{i + 1} "<{i}>" e{i} | e{i + 1}\n' for i in range(40))
    gbnf = Grammar.from_gbnf(source + 'e40 ::= "x" | "(" e0 ")"').to_gbnf()
    assert stock.accepts(gbnf, "x<3>((x<39>x))", "x<40>x") == [True, False]


def test_many_words_become_a_trie(stock):
    words = [f"w{index * 7919}" for index in range(3000)]
    gbnf = Grammar.choice(*words).to_gbnf()
    assert stock.accepts(gbnf, words[0], words[1234], words[-1], "w1", "w") == [True, True, True, False, False]


def test_every_character_is_written_so_that_it_reads_back(stock):
    awkward = '\x01\t\n\r "#-[\\]^\x7f\x85\xa0é\u2028\ufeff🌕\U0010ffff'
    for character in awkward:
        others = awkward.replace(character, "")
        for members in CharSet.of(others), ~CharSet.of(character), CharSet.of(others[:3] + others[-1]):
            gbnf = to_gbnf(sequence(literal(awkward), lexeme(chars(members))))
            expected = [ord(last) in members for last in awkward]
            assert stock.accepts(gbnf, *[awkward + last for last in awkward]) == expected
            assert [Grammar.from_gbnf(gbnf).matches(awkward + last) for last in awkward] == expected


def test_tokens(stock):
    gbnf = Grammar.from_gbnf('root ::= <think> !</think>* </think> "a"').to_gbnf()
    a = byte_tokens("a")
    assert stock.accepts(gbnf, [THINK, *a, *a, THOUGHT, *a], [THINK, *a], "<think></think>a") == [True, False, False]


def test_token_sets_that_start_alike(stock):
    gbnf = Grammar.from_gbnf('root ::= <[3,200]> "a" | <[3,201]> "b" | <[3-4]> "c" | <[3]> "d"').to_gbnf()
    texts = [[THINK, *byte_tokens("b")], [THOUGHT, *byte_tokens("c")], [THOUGHT, *byte_tokens("a")]]
    assert stock.accepts(gbnf, *texts) == [True, True, False]


def test_tokens_named_by_text_may_need_their_ids():
    with pytest.raises(GrammarError, match="pass token_id"):
        to_rules(Tokens(pieces=["<think>"]))
    with pytest.raises(GrammarError, match="pass token_id"):
        to_gbnf(Tokens(pieces=["[TOOL_CALLS]"]))
    assert to_gbnf(Tokens(pieces=["[TOOL_CALLS]"]), token_id={"[TOOL_CALLS]": 9}.get) == "root ::= <[9]>\n"
    with pytest.raises(GrammarError, match="token_id gave None for '<think>'"):
        to_gbnf(Tokens(pieces=["<think>"]), token_id={}.get)


def test_a_check_is_refused_unless_approximate(stock):
    even = Lazy("even", lambda: checked(lexeme(python_pattern("[0-9]+")), lambda digits: int(digits) % 2 == 0))
    with pytest.raises(GrammarError, match=r"'even'.*approximate=True"):
        to_gbnf(even)
    gbnf = to_gbnf(even, approximate=True)
    assert gbnf.startswith("# even: not enforced")
    assert stock.accepts(gbnf, "12", "13", "x") == [True, True, False]


def test_endless_and_explosive_sources_hit_a_limit(monkeypatch):
    monkeypatch.setattr("structgen.limits.LIMITS.compile_work", 20_000)

    def counting(number):
        return Lazy("count", lambda: choice(literal("."), sequence(literal(str(number)), counting(number + 1))))

    with pytest.raises(LimitError, match="compile_work"):
        to_gbnf(counting(0))
    with pytest.raises(LimitError, match="compile_work"):
        to_gbnf(lexeme(complement(python_pattern("[ab]*a[ab]{40}"))))
    with pytest.raises(LimitError, match="compile_work"):
        to_gbnf(lexeme(complement(python_pattern(r"\w*a\w{40}"))))
    for source in f'root ::= "{"abc" * 1000}"{{2000}}', "root ::= " + " ".join(f'"{i}"{{0,2000}}' for i in range(20)):
        with pytest.raises(LimitError, match=r"counted repeats.*compile_work"):
            Grammar.from_gbnf(source).to_rules()


def test_gbnf_keeps_its_rules():
    source = 'root ::= move (" " move)*\nmove ::= piece? square\npiece ::= [BKNQR]\nsquare ::= [a-h] [1-8]\n'
    assert Grammar.from_gbnf(source).to_gbnf() == source
