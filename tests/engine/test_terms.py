import itertools
import json
import random

import pytest

from structgen import automata as regular
from structgen.automata import ANY_CHAR, ANY_TEXT, NOTHING, CharSet, chars, concat, quoted, repeat, text
from structgen.errors import LimitError
from structgen.limits import LIMITS
from tests.engine.support import LETTERS, random_term

TEXTS = ["".join(letters) for size in range(5) for letters in itertools.product(LETTERS, repeat=size)]


@pytest.mark.parametrize("seed", range(10))
def test_terms_mean_what_their_definitions_say(seed):
    chance = random.Random(seed)
    for _ in range(25):
        term, contains = random_term(chance)
        members = [text for text in TEXTS if contains(text)]
        assert [text for text in TEXTS if term.matches(text)] == members
        if not term.is_empty():
            shortest = term.shortest()
            assert term.matches(shortest)
            assert term.least == len(shortest) <= min(map(len, members), default=len(shortest))
            assert all(not target.is_empty() for _, _, target in term.moves())


def test_character_sets():
    assert CharSet([(0xD7FF, 0xD800), (0xD900, 0xD901), (0xDFFF, 1 << 32)]).ranges == (
        (0xD7FF,) * 2,
        (0xE000, 0x10FFFF),
    )
    letters, vowels = CharSet([(97, 122)]), CharSet.of("aeiou")
    assert [code for code in range(128) if code in letters - vowels] == [*map(ord, "bcdfghjklmnpqrstvwxyz")]
    assert letters & vowels == vowels
    assert letters | vowels == letters
    assert ~~vowels == vowels
    assert 0xD800 not in ~vowels


@pytest.mark.parametrize("seed", range(4))
def test_quoted_agrees_with_the_json_module(seed):
    chance = random.Random(seed)
    parts = [
        "a",
        "é",
        "🌕",
        '"',
        "\n",
        "\\n",
        "\\/",
        "\\\\",
        "\\q",
        "\\u0061",
        "\\u00E9",
        "\\ud83c",
        "\\udf15",
        "\\u001f",
    ]
    for _ in range(20):
        inner, contains = random_term(chance, 2)
        excluded = chance.choice([[], ["a"], ["", "aé", "🌕"]])
        options = {"excluded": regular.union(*map(text, excluded))}
        free, strict = quoted(inner, **options), quoted(inner, **options, all_escapes=False)
        for _ in range(150):
            spelling = "".join(chance.choices(parts, k=chance.randint(0, 3))) + '"'
            try:
                value = json.loads('"' + spelling)
                value.encode()
            except ValueError:
                value = None
            is_member = value is not None and contains(value) and value not in excluded
            assert free.matches(spelling) == is_member
            assert strict.matches(spelling) == (is_member and json.dumps(value, ensure_ascii=False)[1:] == spelling)


def test_without_removes_every_spelling():
    rest = regular.without(quoted(ANY_TEXT), '\\u0061"')
    assert [rest.matches(spelling) for spelling in ('a"', '\\u0061"', 'aa"')] == [False, False, True]


def test_span_is_every_substring():
    source = "abcabéab"
    assert [text for text in TEXTS if regular.span_of(source).matches(text)] == [t for t in TEXTS if t and t in source]
    assert regular.span_of("") is NOTHING


def test_any_of_many_texts():
    words = random.Random(0).sample(TEXTS, 100)
    assert {text for text in TEXTS if regular.any_of([*words, "\ud800", *words]).matches(text)} == set(words)


def test_until_stops_at_the_first_marker():
    term = regular.until("aab")
    assert [text for text in TEXTS if term.matches(text)] == [t for t in TEXTS if 0 <= t.find("aab") == len(t) - 3]


def test_a_machine_loses_its_dead_states():
    class EvenThenTrap:
        def accepts(self, state):
            return state == 0

        def moves(self, state):
            return [(97, 97, 1 - state), (98, 98, 2)] if state < 2 else [(97, 98, 2)]

    term = regular.machine(EvenThenTrap(), 0)
    assert [move[:2] for move in term.moves()] == [(97, 97)]
    assert term.matches("aaaa")


def test_large_terms_work():
    either = chars(CharSet.of("ab"))
    assert concat(repeat(either), text("a"), repeat(either, 40, 40)).matches("ba" + "ab" * 20)
    assert text("xy" * 50_000).matches("xy" * 50_000)
    assert regular.intersection(repeat(either, 1), repeat(ANY_CHAR, 500, 10**6)).shortest() == "a" * 500


def test_a_search_survives_eviction(monkeypatch):
    monkeypatch.setattr(LIMITS, "cache_memory", 0)
    assert regular.intersection(repeat(text("ab")), repeat(ANY_CHAR, 600)).shortest() == "ab" * 300


def test_runaway_terms_name_their_limit():
    with pytest.raises(LimitError, match="states"):
        regular.intersection(repeat(text("ab")), repeat(ANY_CHAR, 10**7 + 1, 10**7 + 1))
    term = text("a")
    with pytest.raises(LimitError, match="nesting"):
        for _ in range(50_000):
            term = repeat(concat(term, ANY_CHAR), 1, 2)


def test_without_takes_out_thousands_of_strings_and_no_others():
    chance = random.Random(0)
    words = ["".join(chance.choices("abé", k=chance.randint(0, 9))) for _ in range(6000)]
    left, gone = regular.quoted(regular.ANY_TEXT), set()
    for word in words:
        assert left.matches(word + '"') == (word not in gone)
        left = regular.without(left, word + '"')
        gone.add(word)
