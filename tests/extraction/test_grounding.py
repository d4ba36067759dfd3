import random

import pytest

from structgen.tasks.extraction.grounding import Source, is_edge
from structgen.tasks.extraction.phrases import phrases_of


def found(text, value):
    return [text[start:end] for start, end in Source(text).occurrences(value)]


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("Anna, Annabel and Anna", "Anna", ["Anna", "Anna"]),
        ("to NEW\n  york", "New York", ["NEW\n  york"]),
        ("a (b) c", "(b)", ["(b)"]),
        ("東京へ行く", "東京", ["東京"]),
        ("cafe\u0301", "cafe", []),
        ("5kg, not 15kg", 5, ["5"]),
        ("1,234.50 or 1.234,50 or 1 234,5", 1234.5, ["1,234.50", "1.234,50", "1 234,5"]),
        ("Rs 1,25,000, $125k or 0.125 million", 125000, ["1,25,000", "125", "0.125"]),
        ("85% or 85", 0.85, ["85"]),
        ("$3,035.99", "3035.99", ["3,035.99"]),
        ("4 Mar. 2026, March 4th, 2026, 4 May 2026", "2026-03-04", ["4 Mar. 2026", "March 4th, 2026"]),
        ("3/4/26, 03.04.2026, 4 de marzo de 2026", "2026-03-04T09:00:00Z", ["3/4/26", "4 de marzo de 2026"]),
        ("2026年3月4日", "2026-03-04", ["2026年3月4"]),
        ("2:30 pm, 2:30 am, 14:30", "14:30:00Z", ["2:30 pm", "14:30"]),
        ("call (555) 201-7788", "5552017788", ["555) 201-7788"]),
        ("3.50", 350, []),
        ("3.50", 3, []),
        ("true", True, []),
        ("a b", " ", []),
    ],
)
def test_occurrences(text, value, expected):
    assert found(text, value) == expected


def test_phrases_are_exactly_the_trimmed_spans_between_edges():
    chance = random.Random(1)
    for _ in range(60):
        text = "".join(chance.choices('ab1 ,"日\n', k=chance.randrange(9)))
        spans = [(start, end) for start in range(len(text)) for end in range(start + 1, len(text) + 1)]
        expected = {
            text[a:b] for a, b in spans if is_edge(text, a) and is_edge(text, b) and text[a:b] == text[a:b].strip()
        }
        phrases = phrases_of(text)
        assert {text[a:b] for a, b in spans if phrases.matches(text[a:b])} == expected
        assert not phrases.matches("") and not phrases.matches("z")


def test_a_datetime_stands_in_a_text_only_if_its_time_is_one_of_the_texts():
    source = Source("on 3 May 2027 at 2:30 pm")
    assert source.occurrences("2027-05-03T14:30:00") and not source.occurrences("2027-05-03T16:30:00")
    assert Source("on 3 May 2027").occurrences("2027-05-03T00:00:00")
