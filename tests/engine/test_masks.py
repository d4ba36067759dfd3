"""Masks against the reference that tries every token."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from structgen import automata as regular
from structgen import ir
from structgen.automata import CharSet
from structgen.engine import Matcher
from structgen.limits import LIMITS
from tests.engine.support import (
    allowed_by,
    every_word,
    grammar_of,
    json_string,
    mirrored,
    random_json,
    random_lexeme,
    random_rules,
    walk,
)


@pytest.mark.parametrize("make", [random_lexeme, random_rules, random_json])
@pytest.mark.parametrize("seed", range(4))
def test_masks_equal_the_reference(make, seed, tiny_vocabulary):
    chance = random.Random(seed)
    for _ in range(10):
        walk(make(chance), tiny_vocabulary, chance)


def test_eviction_and_threads_change_no_mask(tiny_vocabulary, monkeypatch):
    monkeypatch.setattr(LIMITS, "cache_memory", 300_000)
    chance = random.Random(0)
    with ThreadPoolExecutor(4) as pool:
        for _ in range(6):
            root = ir.sequence(random_json(chance), random_rules(chance))
            grammar = grammar_of(root)
            walks = [pool.submit(walk, root, tiny_vocabulary, random.Random(seed), 8, grammar) for seed in range(4)]
            for finished in walks:
                finished.result()


@pytest.mark.parametrize("ending", [ir.SKIP, ir.not_before(CharSet.of("a"))], ids=["plain", "guarded"])
def test_a_costly_rule_is_taken_whole_only_where_that_changes_no_mask(ending):
    vocabulary, rule = every_word(), ir.Rule("rule")
    rule.body = ir.choice(
        *[ir.sequence(x, rule, x) for x in map(ir.literal, "abc")], ir.sequence(ir.literal("é"), ending)
    )
    matcher = Matcher(grammar_of(ir.sequence(mirrored(ir.literal("c")), rule, ir.literal("ab"))), vocabulary)
    for piece in ["c", "ab", "c", "é", "cb", "a"]:
        assert allowed_by(matcher, vocabulary) == {token for token in range(len(vocabulary)) if matcher.allows(token)}
        matcher.accept_token(vocabulary.pieces.index(piece.encode()))


def test_a_short_horizon_inside_an_intersection_changes_no_mask(tiny_vocabulary):
    label = regular.concat(regular.repeat(regular.ANY_CHAR, 1, 63), regular.text("1"))
    names = regular.intersection(regular.repeat(label, 1, 127), regular.complement(regular.until("ab")))
    walk(json_string(names), tiny_vocabulary, random.Random(0), 5)
