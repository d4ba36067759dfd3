import gc
import json
import weakref

import numpy as np
import pytest

from structgen import ir
from structgen.automata import ANY_CHAR, ANY_TEXT, CharSet, chars, complement, concat, repeat, text
from structgen.engine import Matcher, TokenTable, fill_bitmasks
from structgen.errors import GrammarError, LimitError, TokenError, UsageError
from structgen.limits import LIMITS
from tests.conftest import TINY_PIECES
from tests.engine.support import allowed_by, grammar_of, json_object, json_string


@pytest.fixture
def start(tiny_vocabulary):
    def start(root, written=""):
        matcher = Matcher(grammar_of(root), tiny_vocabulary)
        for token in tiny_vocabulary.spell(written.encode()):
            matcher.accept_token(token)
        return matcher

    return start


@pytest.fixture
def pieces(tiny_vocabulary):
    return lambda tokens: [tiny_vocabulary.pieces[token].decode() for token in tokens]


def test_logits_bitmask_and_list_agree(start, tiny_vocabulary):
    matcher = start(json_string(), '"')
    original = np.arange(len(tiny_vocabulary) + 45, dtype=np.float32)
    logits = original.copy()
    matcher.sample_grammar(logits)
    allowed = sorted(allowed_by(matcher, tiny_vocabulary))
    assert logits[allowed].tolist() == allowed == matcher.allowed_tokens().tolist()
    assert np.isneginf(np.delete(logits, allowed)).all()


def test_control_tokens_are_never_text_and_ends_wait(start, tiny_vocabulary):
    matcher = start(ir.lexeme(repeat(chars(~CharSet()), 1)))
    assert not allowed_by(matcher, tiny_vocabulary) & tiny_vocabulary.control_tokens
    matcher.accept_token(0xC3)
    assert not matcher.is_complete
    matcher.accept_token(0xA9)
    assert allowed_by(matcher, tiny_vocabulary) & tiny_vocabulary.control_tokens == tiny_vocabulary.end_tokens
    matcher.accept_token(min(tiny_vocabulary.end_tokens))
    assert allowed_by(matcher, tiny_vocabulary) == tiny_vocabulary.end_tokens


@pytest.mark.parametrize("token", [ord("x"), -1, 10**6, 10**30])
def test_a_bad_token_changes_nothing(start, token):
    matcher = start(ir.literal("ab"), "a")
    with pytest.raises(TokenError):
        matcher.accept_token(token)
    matcher.accept_token(np.int32(ord("b")))
    assert matcher.is_finished
    assert matcher.tokens == [ord("a"), ord("b")]


@pytest.mark.parametrize(
    "array",
    [np.zeros(2, np.int32), np.zeros(999), np.zeros(999, ">i4"), np.zeros(999, np.int32)[::2], [0] * 999, b"0" * 4000],
    ids=["short", "float64", "big-endian", "strided", "list", "read-only"],
)
def test_a_wrong_array_is_refused(start, array):
    for method in start(ir.literal("a")).fill_bitmask, start(ir.literal("a")).sample_grammar:
        with pytest.raises(UsageError, match="must be"):
            method(array)


def test_a_lexeme_with_no_moves_left_is_finished(start):
    assert start(ir.lexeme(complement(repeat(ANY_CHAR, 2))), "a").is_finished


def test_copies_and_rollbacks_are_independent(start):
    matcher = start(ir.literal("xyz"), "x")
    twin = matcher.copy()
    twin.accept_token(ord("y"))
    matcher.rollback(1)
    assert (matcher.completion(), twin.completion()) == ([*b"xyz"], [*b"z"])
    with pytest.raises(UsageError):
        twin.rollback(3)


def test_a_batch_is_filled_row_by_row(start, tiny_vocabulary):
    bitmask = np.zeros((2, tiny_vocabulary.bitmask_words), np.int32)
    fill_bitmasks([None, start(ir.literal("!"))], bitmask)
    assert (bitmask[0] == -1).all()
    assert bitmask[1].tolist() == [0, 1 << (ord("!") - 32)] + [0] * (tiny_vocabulary.bitmask_words - 2)


def test_forced_tokens_leave_an_end_that_a_longer_token_could_take(start, pieces):
    root = json_object([("name", json_string(), True)])
    assert pieces(start(root).forced_tokens()) == ['{"', "name", '":"']
    root = ir.sequence(ir.literal("name"), json_string())
    assert pieces(start(root).forced_tokens()) == ["name"]


def test_completion_is_shortest_and_lowers_little(start, pieces):
    def chain(length):
        return ir.Lazy("chain", lambda: ir.choice(ir.sequence(ir.literal("x"), chain(length + 1)), ir.literal("y" * 9)))

    def never_needed():
        raise AssertionError

    matcher = start(json_object([("a", ir.Lazy("a", never_needed)), ("b", chain(0), True)]))
    assert "".join(pieces(matcher.completion())) == '{"b":yyyyyyyyy}'
    assert matcher.remaining_length() == 15


def test_completion_finds_a_way_round_checks_and_guards(start, pieces):
    letters = CharSet([(97, 122)])
    word = ir.sequence(ir.lexeme(repeat(chars(letters), 1)), ir.not_before(letters), ir.lexeme(repeat(text(" "))))
    assert "".join(pieces(start(ir.repeated(word, 3)).completion())) == "a a a"
    filled = "".join(pieces(start(json_object([], ir.literal("1"), low=40)).completion()))
    assert len(json.loads(filled)) == 40


def test_completion_leaves_a_finished_open_object_alone(start, pieces):
    open_object = json_object([(name, ir.literal("1")) for name in "abcdefgh"], ir.literal("1"))
    assert "".join(
        pieces(start(ir.sequence(open_object, ir.literal("x" * 900), ir.literal("y"))).completion())
    ).startswith("{}x")


def test_completion_inside_one_of_very_many_required_keys(start, pieces):
    root = json_object([(f"key{number}", ir.literal("1"), True) for number in range(2000)])
    assert len(json.loads('{"key' + "".join(pieces(start(root, '{"key').completion())))) == 2000


def test_completion_gives_up_on_a_check_that_nothing_passes(start):
    with pytest.raises(LimitError, match="states"):
        start(ir.checked(json_string(), lambda _: False)).completion()


def test_a_dropped_grammar_is_freed(start):
    class Marker(ir.Tokens):
        pass

    marker = Marker()
    watched = weakref.ref(marker)
    start(ir.sequence(ir.repeated(ir.literal("a")), ir.literal("b"), marker), "aa")
    del marker
    for _ in range(10_000):
        start(ir.repeated(ir.literal("1"), 0, 500), "1" * 500)
        gc.collect(0)
        if watched() is None:
            break
    assert watched() is None


def test_token_elements_match_whole_tokens(start, pieces, tiny_vocabulary):
    marker = ir.Tokens(pieces=["<start>"])
    matcher = start(ir.sequence(marker, ir.repeated(ir.Tokens(pieces=["ab"], negated=True)), ir.Tokens(pieces=["ab"])))
    assert pieces(allowed_by(matcher, tiny_vocabulary)) == pieces(matcher.forced_tokens()) == ["<start>"]
    assert pieces(matcher.completion()) == ["<start>", "ab"]
    for token in [*matcher.forced_tokens(), *b"ab\xc3"]:
        matcher.accept_token(token)
    assert not matcher.allows(ord("a"))
    for token in matcher.completion():
        matcher.accept_token(token)
    assert matcher.is_finished
    with pytest.raises(GrammarError, match="not a single token"):
        start(ir.sequence(ir.Tokens(pieces=["xyz"]), ir.lexeme(ANY_TEXT))).allowed_tokens()


def test_the_mask_of_a_checked_value_has_no_token_that_a_guard_strands(start, tiny_vocabulary):
    stranded = ir.sequence(
        ir.choice(ir.literal("b"), ir.literal("cc")), ir.not_before(CharSet.of("a")), ir.literal("a")
    )
    matcher = start(ir.checked(ir.sequence(ir.lexeme(repeat(text("x"), 1, 2)), stranded), bool), "x")
    assert allowed_by(matcher, tiny_vocabulary) == set(filter(matcher.allows, range(len(tiny_vocabulary))))


def test_tokens_that_never_end_between_characters_end_at_the_time_limit(monkeypatch):
    monkeypatch.setattr(LIMITS, "step_time", 0.01)
    matcher = Matcher(grammar_of(ir.lexeme(ANY_TEXT)), TokenTable([b"\xc3", b"\xa9\xc3", b"<end>"], [2], []))
    matcher.accept_token(0)
    with pytest.raises(LimitError, match="step_time"):
        matcher.completion()


def test_counts_inside_counts_end_at_the_time_limit(start, monkeypatch):
    monkeypatch.setattr(LIMITS, "step_time", 0.01)
    term = ANY_CHAR
    for _ in range(5):
        term = repeat(term, 1, 99)
    with pytest.raises(LimitError, match="step_time"):
        start(ir.lexeme(term), "a" * 10_000)
    with pytest.raises(LimitError, match="step_time"):
        grammar_of(ir.lexeme(term)).parser.matches("a" * 10_000)


def test_a_term_that_doubles_at_each_level_is_clamped_once(start):
    term = repeat(text("a"), 1, 1000)
    for _ in range(40):
        term = concat(term, text(","), term)
    assert ord("a") in start(ir.lexeme(term)).allowed_tokens()


def test_completion_picks_a_few_of_very_many_optional_keys(start, pieces):
    root = json_object([(f"key{number}", ir.literal("1")) for number in range(3000)], low=2)
    assert json.loads("".join(pieces(start(root).completion()))) == {"key0": 1, "key1": 1}


def test_a_token_element_is_not_forced_where_it_cannot_stand(start):
    assert start(ir.Tokens([(0xA9, 0xA9)])).forced_tokens() == []
    with pytest.raises(GrammarError, match="no token"):
        start(ir.Tokens([(0, len(TINY_PIECES) - 1)], negated=True)).completion()


def test_a_token_element_that_closes_a_checked_value_must_pass_the_check(start):
    assert not len(start(ir.checked(ir.Tokens([(97, 98)]), lambda _: False)).allowed_tokens())


def test_a_text_too_long_to_count_names_its_limit(start):
    node = ir.literal("a")
    for _ in range(60):
        node = ir.repeated(ir.sequence(ir.literal("["), node), 10**9)
    with pytest.raises(LimitError, match="source_size"):
        start(node).completion()
