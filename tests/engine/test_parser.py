import itertools
import json
import random

import pytest

from structgen import ir
from structgen.automata import CharSet, chars, repeat, text
from structgen.engine import Parser
from structgen.errors import LimitError
from tests.engine.support import LETTERS, derives, json_object, random_rules

ONE = ir.literal("1")


@pytest.mark.parametrize("seed", range(10))
def test_any_context_free_grammar_is_parsed_right(seed):
    chance = random.Random(seed)
    for _ in range(12):
        start = random_rules(chance)
        parser = Parser(start)
        for _ in range(25):
            sample = "".join(chance.choices(LETTERS, k=chance.randint(0, 5)))
            assert parser.matches(sample) == derives(start, sample)


def test_ambiguous_and_deep_texts_stay_tractable():
    expression = ir.Rule("expression")
    operations = [ir.sequence(expression, ir.literal(sign), expression) for sign in "+*"]
    expression.body = ir.choice(*operations, ir.sequence(ir.literal("("), expression, ir.literal(")")), ONE)
    parser = Parser(expression)
    assert parser.matches("1+1*" * 5000 + "1")
    assert parser.matches("(" * 50_000 + "1" + ")" * 50_000)
    palindrome = ir.Rule("palindrome")
    palindrome.body = ir.choice(ir.sequence(ONE, palindrome, ONE), ir.sequence(palindrome, palindrome), ir.SKIP)
    assert [Parser(palindrome).matches("1" * size) for size in (60, 61)] == [True, False]


@pytest.mark.parametrize("order", ["any", "declared", "required"])
@pytest.mark.parametrize(("low", "high"), [(0, None), (3, None), (0, 3), (4, 4)])
@pytest.mark.parametrize("has_extras", [False, True])
def test_members_keep_every_rule_and_have_no_dead_ends(order, low, high, has_extras):
    members = [("a", ONE, True), ("b", ONE, False, [3]), ("c", ONE, True), ("d", ONE, False)]
    parser = Parser(json_object(members, ONE if has_extras else None, low=low, high=high, order=order))

    def is_valid(keys):
        ranked = [min(key, "x") for key in keys if order == "declared" or (order == "required" and key in "ac")]
        return (
            len(set(keys)) == len(keys)
            and {"a", "c"} <= set(keys) <= set("abcdxy" if has_extras else "abcd")
            and ("b" not in keys or "d" in keys)
            and low <= len(keys) <= (high or 9)
            and ranked == sorted(ranked)
        )

    starts = {
        keys[:cut]
        for n in range(7)
        for keys in itertools.permutations("abcdxy", n)
        if is_valid(keys)
        for cut in range(7)
    }
    for keys in [keys for size in range(1, 5) for keys in itertools.product("abcdxy", repeat=size)]:
        spelled = "{" + ",".join(f'"{key}":1' for key in keys)
        assert parser.matches(spelled + "}") == is_valid(keys)
        assert (parser.mismatch(spelled).offset == len(spelled)) == (keys in starts)


def test_an_extra_key_cannot_repeat_through_an_escape():
    parser = Parser(json_object([("a", ONE)], ir.literal("2")))
    assert parser.matches('{"x":2,"a":1,"\\u0079":2}')
    assert not parser.matches('{"x":2,"\\u0078":2}')
    assert not parser.matches('{"\\u0061":2}')


def test_nested_checks_see_their_own_text():
    digits = ir.checked(ir.lexeme(repeat(chars(CharSet([(48, 57)])), 1)), lambda number: int(number) % 2 == 0)
    pair = ir.sequence(ir.literal("["), digits, ir.literal(","), digits, ir.literal("]"))
    parser = Parser(ir.sequence(ir.literal("x"), ir.checked(pair, lambda both: sum(json.loads(both)) == 20)))
    assert [parser.matches(t) for t in ("x[12,8]", "x[11,9]", "x[12,10]")] == [True, False, False]


def test_a_guard_looks_at_the_next_character():
    letters = CharSet([(97, 122)])
    word = ir.Rule("word", ir.sequence(ir.lexeme(repeat(chars(letters), 1)), ir.not_before(letters)))
    parser = Parser(ir.sequence(word, ir.lexeme(repeat(text(" "))), word))
    assert [parser.matches(t) for t in ("ab cd", "abcd", "ab ")] == [True, False, False]


def test_a_mismatch_says_where_and_what():
    parser = Parser(ir.sequence(ONE, ir.choice(ir.literal("ab"), ir.literal("c"), ir.SKIP)))
    assert parser.mismatch("1x") == (1, CharSet.of("ac"), True)
    assert parser.mismatch("1a") == (2, CharSet.of("b"), False)
    assert parser.mismatch("1c") is None


def test_an_endless_chain_of_rules_names_its_limit():
    rule = ONE
    for _ in range(50_000):
        rule = ir.Rule("link", ir.sequence(rule, ONE))
    with pytest.raises(LimitError, match="nesting"):
        Parser(rule).matches("1")
