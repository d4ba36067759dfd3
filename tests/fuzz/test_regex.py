"""Random and mutated patterns in both dialects, judged by `re`. Only a `GrammarError` may come out."""

import re
import warnings

from structgen.errors import GrammarError, LimitError
from structgen.frontends.regex import python_pattern, python_pattern_to_write, schema_pattern
from tests.grammars.random_patterns import random_pattern

EVERYDAY = [
    r"^[\w.+-]+@[a-z\d-]+(?:\.[a-z]{2,6})+$",
    r"(?P<year>\d{4})-(0[1-9]|1[0-2])(?:T\d\d:\d\d)?",
    r'"(?:[^"\\]|\\.)*?"(?!")',
    r"(?ix) \b (?: yes | no ) \b  # an answer",
    r"(?=.*[A-Z])(?!.*\s).{3,8}",
    r"(?s)/\*.*?\*/|(?m:^#.*$)",
    r"(?<![\d.])[+-]?\d++(?>\.\d+|)",
    r"[\x41-\u00e9\101\t\]-]\N{BULLET}\0\U0001F600{1,2}",
    r"(?a:\w\W)(?-i:k)(?#note)[^\S\n]{,3}",
]
PIECES = [
    *"abkK\u017f\u212aßé٣😀\ud800()[]{}|*+?.^$\\-,:=!<>#&~012789 \n\r\0",
    *("(?", "(?:", "(?=", "(?!", "(?<=", "(?<!", "(?>", "(?#", "(?P<n>", "(?<n>", "[^", "[]", "[^]", "{2}", "{0}"),
    *("(?i)", "(?x)", "(?a)", "(?u)", "(?s)", "(?m)", "(?i:", "(?a:", "(?u:", "(?-i:", "(?x:", "{1,3}", "{2,}", "{,}"),
    *(f"\\{escape}" for escape in [*"bBAZzdDsSwWxuUNpPck01", "p{L}", "x{41}", "u{41}", "cJ", "400", "uD83D", "uDE00"]),
]
LETTERS = "abkK019 \n_-.é٣\u017f"
NOT_IN_RE = re.compile(r"\\uD83D\\uDE00")  # here one character, there two that no text holds
NOT_IN_ECMA = re.compile(r"\[\^?\]")


def pattern_from(chance):
    kind = chance.randrange(4)
    if kind == 0:
        return "".join(chance.choices(PIECES, k=chance.randint(1, 9)))
    pattern = chance.choice(EVERYDAY) if kind == 1 else random_pattern(chance, chance.randint(2, 5), atomic=True)
    for _ in range(chance.randrange(4)):
        start, source = chance.randint(0, len(pattern)), chance.randint(0, len(pattern))
        inserted = chance.choice(["", chance.choice(PIECES), pattern[source : source + chance.randint(1, 6)]])
        pattern = pattern[:start] + inserted + pattern[start + chance.choice([0, 0, 1, 2]) :]
    return pattern


def compiled(pattern):
    try:
        with warnings.catch_warnings(action="ignore"):
            return None if NOT_IN_RE.search(pattern) else re.compile(pattern)
    except (re.error, OverflowError, ValueError):
        return None


def texts_near(chance, term, pattern):
    """Walks through the term, the same with one slip, and noise. They are short, since `re` backtracks."""
    letters = LETTERS + pattern.replace("\ud800", "")
    for _ in range(6):
        state, text = term, ""
        while len(text) < 10 and (moves := state.moves()) and not (state.nullable and chance.random() < 0.3):
            low, high, state = chance.choice(moves)
            text += chr(chance.choice([low, high]))
        yield text
        cut = chance.randint(0, len(text))
        yield text[:cut] + chance.choice(["", chance.choice(letters)]) + text[cut + chance.randrange(2) :]
        yield "".join(chance.choices(letters, k=chance.randrange(4)))


def check_python_pattern(chance):
    pattern = pattern_from(chance)
    judge = compiled(pattern)
    try:
        term, written = python_pattern(pattern), python_pattern_to_write(pattern)
        verdicts = {text: term.matches(text) for text in texts_near(chance, term, pattern)}
        shortest = None if written.is_empty() else written.shortest()
    except GrammarError as error:
        assert judge is None or isinstance(error, LimitError) or "unsupported" in str(error), ascii(pattern)
        return
    if judge is not None:
        assert verdicts == {text: bool(judge.fullmatch(text)) for text in verdicts}, ascii(pattern)
        assert shortest is None or judge.fullmatch(shortest), ascii(pattern)


def check_schema_pattern(chance):
    source = pattern_from(chance)
    judge = None if NOT_IN_ECMA.search(source) else compiled(source)
    try:
        pattern = schema_pattern(source)
        for text in texts_near(chance, pattern.matching, source):
            verdicts = {pattern.search(text)}
            if judge:  # re's own search skips ahead by the outer flags, and so misses (?a:\W) on other scripts' digits
                verdicts.add(any(judge.match(text, start) for start in range(len(text) + 1)))
            assert not (pattern.matching.matches(text) and False in verdicts), ascii((source, text))
            assert not (pattern.failing.matches(text) and True in verdicts), ascii((source, text))
    except GrammarError as error:
        assert judge is None or isinstance(error, LimitError) or "unsupported" in str(error), ascii(source)


def test_python_patterns(fuzz):
    fuzz(check_python_pattern, 400)


def test_schema_patterns(fuzz):
    fuzz(check_schema_pattern, 100)
