"""The compiled engine on random grammars, vocabularies and calls. Long runs want a STRUCTGEN_CHECK_BOUNDS build."""

import contextlib

import numpy as np
import pytest

from structgen import automata as regular
from structgen import ir
from structgen.engine import Matcher, TokenTable
from structgen.errors import DeadEndError, GrammarError, TokenError, UsageError
from structgen.limits import LIMITS
from tests.engine.support import (
    LETTERS,
    allowed_by,
    every_word,
    grammar_of,
    json_object,
    mirrored,
    random_json,
    random_lexeme,
    random_rules,
    walk,
)

FRAGMENTS = [
    *(text.encode() for text in [*LETTERS, *'1",:{}[]\\u0 \0', "日", "🌕"]),
    b"\xc3",
    b"\xa9",
    b"\xf0\x9f",
    b"\xff",
]


def random_vocabulary(chance):
    """It may be tiny, lack bytes, repeat a piece, or have very long ones."""
    pieces = [bytes([byte]) for byte in range(chance.choice([0, 128, 256]))]
    for _ in range(chance.choice([0, 3, 31, 100])):
        pieces.append(b"".join(chance.choices(FRAGMENTS, k=chance.choice([0, 1, 2, 2, 3, 5, 40]))))
    chance.shuffle(pieces)
    return TokenTable([*pieces, b"<end>", b"<start>"], [len(pieces)], [len(pieces) + 1])


def random_node(chance, size, depth=3):
    """Every kind of node in any place, with no care for dead ends."""

    def inner():
        return random_node(chance, size, depth - 1)

    leaves = [
        lambda: ir.literal("".join(chance.choices(LETTERS, k=chance.randint(0, 3)))),
        lambda: random_lexeme(chance),
        lambda: random_rules(chance),
        lambda: random_json(chance, 1),
        lambda: ir.not_before(regular.CharSet.of(chance.choice(["a", "ab", 'é"']))),
        lambda: ir.Tokens([(chance.randrange(size),) * 2], negated=chance.random() < 0.3),
        lambda: ir.lexeme(regular.span_of("".join(chance.choices(LETTERS + "🌕", k=9)))),
        lambda: ir.lexeme(regular.until(chance.choice(["ab", "é"]))),
        lambda: ir.lexeme(regular.any_of("".join(chance.choices(LETTERS, k=count % 6)) for count in range(70))),
    ]
    branches = [
        lambda: ir.sequence(inner(), inner()),
        lambda: ir.sequence(inner(), inner(), inner()),
        lambda: ir.choice(inner(), inner()),
        lambda: ir.repeated(inner(), *chance.choice([(0, None), (1, None), (2, 3), (0, 10**20)])),
        lambda: ir.Rule("rule", inner()),
        lambda: ir.checked(inner(), lambda matched: len(matched) % 3 != 1),
        lambda: json_object(
            [(name, inner(), chance.random() < 0.3, chance.sample([0, 1], chance.randint(0, 1))) for name in "ab"],
            chance.choice([None, inner()]),
            low=chance.randint(0, 2),
            high=chance.choice([None, 2, 3]),
            order=chance.choice(["any", "declared", "required"]),
        ),
    ]
    return chance.choice(leaves + branches * 2 * bool(depth))()


def random_array(chance, size):
    dtype = chance.choice([np.int32, np.uint32, np.float32, np.float64, np.int8, ">i4", object])
    array = np.zeros(chance.choice([(), 0, 1, size // 32, size - 1, size, size + 33, (1, size), (2, size)]), dtype)
    return chance.choice([array, array.T, array.ravel()[::-1], array.ravel()[1:], array.tobytes(), None])


def call_at_random(matcher, vocabulary, chance):
    size = len(vocabulary)
    for _ in range(8 if size < 1000 else 3):
        allowed = allowed_by(matcher, vocabulary)
        assert allowed == {token for token in range(size) if matcher.allows(token)}
        assert sorted(allowed) == matcher.allowed_tokens().tolist()
        for method in matcher.fill_bitmask, matcher.sample_grammar:
            with contextlib.suppress(UsageError):
                method(random_array(chance, size))
        with pytest.raises((TokenError, TypeError)):
            matcher.accept_token(chance.choice([-1, size, 2**31, 2**32, -(2**64), None, "1", 1.0]))
        with contextlib.suppress(DeadEndError, TokenError):
            twin, planned = matcher.copy(), matcher.completion()
            for token in planned:
                twin.accept_token(token)
            assert twin.is_complete
        with contextlib.suppress(TokenError):
            assert set(matcher.forced_tokens()[:1]) <= allowed
        if options := sorted(allowed - vocabulary.end_tokens):
            matcher.accept_token(chance.choice(options))
        if chance.random() < 0.2:
            matcher.rollback(chance.randint(0, len(matcher.tokens)))


def test_the_engine_agrees_with_itself_and_the_reference(fuzz, tiny_vocabulary, monkeypatch):
    monkeypatch.setattr(LIMITS, "states", 5000)

    def check(chance):
        monkeypatch.setattr(LIMITS, "cache_memory", chance.choice([3000, 64 << 20]))
        kind = chance.choices(["reference", "costly", "any"], [10, 1, 30])[0]
        with contextlib.suppress(GrammarError):
            if kind == "reference":
                walk(chance.choice([random_lexeme, random_rules, random_json])(chance), tiny_vocabulary, chance, 4)
                return
            vocabulary = every_word() if kind == "costly" else random_vocabulary(chance)
            root = random_node(chance, len(vocabulary), 1 if kind == "costly" else 3)
            root = ir.sequence(mirrored(root), root) if kind == "costly" else root
            call_at_random(Matcher(grammar_of(root), vocabulary), vocabulary, chance)

    fuzz(check, 60, hunt_step_time=0.2)
