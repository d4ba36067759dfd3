import random
from types import SimpleNamespace

import numpy as np
import pytest

from structgen import Grammar, GrammarError
from structgen.automata import ANY_CHAR, repeat
from structgen.errors import LimitError
from structgen.ir.elements import ElementType, GrammarElement
from tests.export.random_grammars import TEXTS, as_rule, language, random_grammar
from tests.export.test_gbnf import lexemes

END, ALT, RULE_REF, CHAR, CHAR_NOT, CHAR_RNG_UPPER, CHAR_ALT, CHAR_ANY, TOKEN, TOKEN_NOT, TOKEN_RNG_UPPER, TOKEN_ALT = (
    range(12)
)
A, B, Z = map(ord, "abz")


def test_the_types_have_the_numbers_of_llama_cpp():
    assert [kind.name for kind in ElementType if kind in (END, CHAR_RNG_UPPER, CHAR_ANY, TOKEN_ALT)] == [
        "END",
        "CHAR_RNG_UPPER",
        "CHAR_ANY",
        "TOKEN_ALT",
    ]


def test_all_twelve_types_go_in_and_come_out():
    characters = [(CHAR, A), (CHAR_RNG_UPPER, A + 5), (CHAR_ALT, Z), (CHAR_NOT, B), (CHAR_ANY, 0)]
    tokens = [(TOKEN, 1), (TOKEN_RNG_UPPER, 3), (TOKEN_ALT, 7), (TOKEN_NOT, 9)]
    rules = [[(RULE_REF, 1), (RULE_REF, 1), (END, 0)], [*characters, (ALT, 0), *tokens, (END, 0)]]
    grammar = Grammar.from_rules(rules, 0)
    assert grammar.to_rules() == (rules, 0)
    assert grammar.to_gbnf() == "root ::= rule-1 rule-1\nrule-1 ::= [a-fz] [^b] . | <[1-3,7]> !<[9]>\n"


def test_elements_may_be_objects_pairs_or_array_rows():
    pairs = [(CHAR, A), (END, 0)]
    objects = [SimpleNamespace(type=kind, value=value) for kind, value in pairs]
    for rule in pairs, objects, np.array(pairs, np.uint32), [GrammarElement(CHAR, A), GrammarElement(END)]:
        assert Grammar.from_rules([[(END, 0)], rule], 1).matches("a")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ([(CHAR, A)], "rule 1, element 1: END is missing"),
        ([], "rule 1, element 0: END is missing"),
        ([(END, 0), (CHAR, A), (END, 0)], "rule 1, element 1: CHAR stands after the rule's END"),
        ([(RULE_REF, 2), (END, 0)], "rule 1, element 0: RULE_REF names rule 2, but the rules are numbered 0 to 1"),
        ([(CHAR_RNG_UPPER, Z), (END, 0)], "rule 1, element 0: CHAR_RNG_UPPER ends a range with no start"),
        ([(CHAR, A), (CHAR_RNG_UPPER, B), (CHAR_RNG_UPPER, Z), (END, 0)], "element 2: CHAR_RNG_UPPER ends a range"),
        ([(CHAR, A), (TOKEN_RNG_UPPER, Z), (END, 0)], "element 1: TOKEN_RNG_UPPER ends a range with no start"),
        ([(TOKEN, 1), (CHAR_ALT, A), (END, 0)], "element 1: CHAR_ALT adds to no class"),
        ([(CHAR, Z), (CHAR_RNG_UPPER, A), (END, 0)], "element 1: the range from 122 to 97 runs backward"),
        ([(CHAR, 0x110000), (END, 0)], "element 0: 0x110000 is not a Unicode code point"),
        ([(RULE_REF, -1), (END, 0)], "element 0: the value -1"),
        ([(12, 0), (END, 0)], r"element 0: \(12, 0\) is not an element"),
        ([(CHAR, "a"), (END, 0)], "element 0: .* is not an element"),
        ([None], "element 0: None is not an element"),
        (GrammarElement(END), "rule 1 must be a list"),
        ([(CHAR, A), (RULE_REF, 1), (END, 0)], "rule 'rule-1' can never finish"),
    ],
)
def test_an_error_names_the_rule_and_the_element(rule, message):
    with pytest.raises(GrammarError, match=message):
        Grammar.from_rules([[(RULE_REF, 1), (END, 0)], rule], 0)


@pytest.mark.parametrize("start", [1, -1, "root"])
def test_the_start_must_be_a_rule(start):
    with pytest.raises(GrammarError, match="the start rule is"):
        Grammar.from_rules([[(END, 0)]], start)


def test_size_is_refused_by_its_limit(monkeypatch):
    monkeypatch.setattr("structgen.limits.LIMITS.compile_work", 2000)
    with pytest.raises(LimitError, match="compile_work"):
        Grammar.from_rules([[(CHAR, A)] * 1000 + [(END, 0)]], 0)


def test_copies_of_a_rule_become_one_repeat():
    (term,) = lexemes(Grammar.from_rules([[(RULE_REF, 1)] * 500 + [(END, 0)], [(CHAR_ANY, 0), (END, 0)]], 0))
    assert term is repeat(ANY_CHAR, 500, 500)


@pytest.mark.parametrize("seed", range(3))
def test_random_grammars_survive_the_round_trip(seed):
    chance = random.Random(seed)
    for index in range(40):
        rules = random_grammar(chance, with_guards=index % 3 == 0)
        if expected := language(rules):
            grammar = Grammar.from_rules(*Grammar(as_rule(rules)).to_rules())
            assert {text for text in TEXTS if grammar.matches(text)} == expected, rules


@pytest.mark.parametrize("count", ["*", "{0,1500}"])
def test_a_loop_of_characters_becomes_a_lexeme(count):
    rules, start = Grammar.from_gbnf(rf'root ::= "\"" ([^"\\] | "\\" ["\\n]){count} "\""').to_rules()
    (string,) = lexemes(Grammar.from_rules(rules, start))
    assert string.matches('"' + "\\n" * 1500 + '"')
    assert string.matches('"' + "a" * 1501 + '"') == (count == "*")
