"""What the model meant by a forbidden token decides among the allowed ones."""

import numpy as np
import pytest

from structgen.engine import Matcher, TokenTable
from structgen.grammar import Grammar
from structgen.runtime.folding import fold_forbidden

PIECES = [
    *(bytes([byte]) for byte in range(128)),
    b" true",
    b"true",
    b"false",
    b' "',
    b'"}',
    b'",\n',
    b" kg",
    b"},",
    b" [",
    b"[]",
    b'["',
    b" \xf1",
    b"<end>",
]
VOCABULARY = TokenTable(PIECES, end_tokens=[len(PIECES) - 1])
NUMBER, TEXT, TEXTS = {"type": "integer"}, {"type": "string"}, {"type": "array", "items": {"type": "string"}}


def record(first, required=()):
    schema = {"type": "object", "properties": {"a": first, "b": NUMBER}, "required": ["a", *required]}
    return Grammar.from_json_schema(schema, generation=True, whitespace="compact")


def folded(grammar, written, wishes):
    """The probabilities of the allowed pieces, if the model gives next to nothing to all but these."""
    matcher, raw = Matcher(grammar, VOCABULARY), np.full(len(PIECES), -30, np.float32)
    for token in written:
        matcher.accept_token(token)
    raw[[PIECES.index(piece) for piece in wishes]] = list(wishes.values())
    matcher.sample_grammar(logits := raw.copy())
    allowed = np.isfinite(logits)
    fold_forbidden(logits, raw, matcher, VOCABULARY, list(written))
    assert (np.isfinite(logits) == allowed).all() and matcher.tokens == list(written)
    return dict(zip(PIECES, np.exp(logits - np.logaddexp.reduce(logits)), strict=True))


@pytest.mark.parametrize(
    ("grammar", "written", "wish", "tempting", "meant"),
    [
        (record({"type": "boolean"}), b'{"a":', b" true", b"false", b"true"),
        (record({}), b'{"a":', b' "', b"[", b'"'),
        (record(NUMBER), b'{"a":4', b"\n", b"0", b"}"),
        (record(NUMBER), b'{"a":4', b"\n", b",", b"}"),
        (record(NUMBER, ["b"]), b'{"a":4', b"}", b"0", b","),
        (record(NUMBER), b'{"a":4,"b":5', b",", b"0", b"}"),
        (record(NUMBER, ["b"]), b'{"a":4', b" kg", b"0", b","),
        (record(TEXT, ["b"]), b'{"a":"x', b'"}', b"y", b'"'),
        (record(TEXT), b'{"a":"x', b'",\n', b"y", b'"'),
        (Grammar.from_regex(r"\d+"), b"4", b"\n", b"0", b"<end>"),
    ],
)
def test_the_wish_goes_to_its_allowed_spelling(grammar, written, wish, tempting, meant):
    odds = folded(grammar, written, {wish: 10, tempting: 5})
    assert sum(share for piece, share in odds.items() if piece.startswith(meant)) > 0.99


def test_a_line_break_after_a_bracket_does_not_empty_the_list():
    assert folded(record(TEXTS), b'{"a":[', {b"\n": 10, b"]": 5, b'"': 3})[b'"'] > 0.99


def test_the_shares_add_up():
    odds = folded(record({}), b'{"a":', {b" true": 1, b"true": 1, b" ": 1, b"7": 1, b"[": 1})
    assert [odds[b"true"], odds[b"7"], odds[b"["]] == pytest.approx([0.4, 0.4, 0.2], abs=1e-4)


@pytest.mark.parametrize(
    ("grammar", "written", "wish"),
    [
        (record(TEXT), b'{"a":"x', b"\n"),
        (record(TEXT | {"minLength": 9}), b'{"a":"x', b"\n"),
        (record(TEXT | {"pattern": "^[a-z,}]+$"}), b'{"a":"x', b"\n"),
        (Grammar.from_regex("[a-z]+"), b"x", b" \xf1"),
        (Grammar.from_regex("[a-z ]+"), b"x", b"\n"),
    ],
)
def test_nothing_moves_inside_text(grammar, written, wish):
    assert folded(grammar, written, {wish: 10, b"y": 5})[b"y"] > 0.99


@pytest.mark.parametrize("wish", [b"-", b","])
def test_a_mark_between_digits_does_not_end_the_text(wish):
    assert folded(Grammar.from_regex(r"\d+"), b"555", {wish: 10, b"1": 5})[b"1"] > 0.99


def test_the_loop_folds_unless_switched_off(rig, tiny_vocabulary):
    row = np.zeros(len(tiny_vocabulary), np.float32)
    row[[ord("\n"), ord("0")]] = 20, 10
    number = Grammar.from_regex("40{0,5}")
    folding, plain = (rig(lambda tokens: row.copy()).run(grammar=number, fold_forbidden=on) for on in (True, False))
    assert (folding.text, plain.text) == ("4", "400000")


def test_a_wish_for_one_more_key_does_not_end_the_list():
    lines = record({"type": "array", "items": {"type": "object", "properties": {"n": NUMBER}, "required": ["n"]}})
    assert folded(lines, b'{"a":[{"n":4', {b",": 10, b"},": 5, b"}": 0, b"0": 6})[b"},"] > 0.95


def test_a_spaced_bracket_opens_a_list_in_the_models_own_spelling():
    assert folded(record(TEXTS), b'{"a":', {b" [": 10, b"[]": 5, b'["': 4, b"[": -1})[b'["'] > 0.95
