"""Masks against the reference that tries every token."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from structgen import automata as regular
from structgen import ir
from structgen.engine import Matcher, Parser
from structgen.limits import LIMITS
from tests.engine.support import (
    allowed_by,
    allowed_by_trying,
    grammar_of,
    json_object,
    json_string,
    random_rules,
    random_term,
)


def walk(root, vocabulary, chance, steps=8, grammar=None):
    """Check the mask, the forced tokens and the completion after each of some random tokens."""
    matcher, reference, written = Matcher(grammar or grammar_of(root), vocabulary), Parser(root), b""
    for _ in range(steps):
        allowed = allowed_by(matcher, vocabulary)
        assert allowed == allowed_by_trying(reference, vocabulary, written), written
        assert allowed == {token for token in range(len(vocabulary)) if matcher.allows(token)}
        assert matcher.is_complete == bool(allowed & vocabulary.end_tokens)
        assert matcher.is_finished == (allowed == vocabulary.end_tokens)
        rest = b"".join(vocabulary.pieces[token] for token in matcher.completion())
        assert reference.matches((written + rest).decode())
        assert rest.startswith(b"".join(vocabulary.pieces[token] for token in matcher.forced_tokens()))
        options = sorted(allowed - vocabulary.end_tokens)
        if not options:
            return
        # Left to chance, a walk would take one odd byte after another.
        weights = [
            20 if len(piece) > 1 or piece in b'ab1",:' else 1 for piece in map(vocabulary.pieces.__getitem__, options)
        ]
        token = chance.choices(options, weights)[0]
        matcher.accept_token(token)
        written += vocabulary.pieces[token]


def random_json(chance, depth=2):
    kind = chance.choice(["one", "string", "pattern"] + ["object", "object", "set", "checked"] * bool(depth))
    if kind == "one":
        return ir.lexeme(regular.repeat(regular.text("1"), 1))
    if kind in ("string", "pattern"):
        return json_string(
            regular.union(random_term(chance)[0], regular.text("a")) if kind == "pattern" else regular.ANY_TEXT
        )
    if kind == "checked":
        return ir.checked(json_string(), lambda matched: len(json.loads(matched)) % 2 == 1)
    if kind == "set":
        return ir.sequence(ir.literal('["'), distinct_strings(regular.quoted(regular.ANY_TEXT)))
    names = chance.sample(["a", "b", "ab", "aa", "abc", "aab", "", "é"], chance.randint(0, 6))
    members = [(name, random_json(chance, depth - 1), chance.random() < 0.4) for name in names]
    return json_object(members, chance.choice([None, random_json(chance, 0)]))


def distinct_strings(item):
    def rest(following):
        return ir.choice(ir.literal("]"), ir.sequence(ir.literal(',"'), ir.Lazy("rest", following)))

    def then(matched):
        return rest(lambda: distinct_strings(regular.without(item, matched)))

    bind = ir.Bind(ir.lexeme(item), then, rest(lambda: bind), may_reject=False)
    return bind


def random_lexeme(chance):
    return ir.lexeme(regular.union(random_term(chance, 4)[0], regular.text("c")))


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
