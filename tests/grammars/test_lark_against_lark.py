"""Seeded random grammars, judged by lark itself."""

import random

import lark
import pytest

from structgen import Grammar, GrammarError
from tests.grammars.random_patterns import random_pattern, texts
from tests.grammars.walks import walks

PLAIN = [
    '"a"',
    '"b"',
    '"ab"',
    '"A"i',
    '"#"',
    '" "',
    "/[ab]+/",
    "/a+/",
    r"/\n/",
    "/a|ab/",
    "/b.*?b/",
    "/a(#b)?/",
    "/ +a/",
]
LOOKING = [
    r"/a\b/",
    r"/\bb+/",
    "/[ab]+(?!#)/",
    "/a(?= *b)/",
    "/(?<!a)b/",
    "/^a/",
    "/b$/",
    "/(?<=a )b/",
    "/(?!ab)[ab]+/",
]
IGNORED = ["", '%ignore " "', r"%ignore /[ \n]+/", '%ignore " "\n' + r"%ignore /#[^\n]*/", "%ignore /#.*?#/"]
TEXTS = texts(4, "ab #\n")


def random_grammar(chance, pool):
    def item(depth):
        kind = chance.randrange(10 if depth else 7)
        if kind < 7:
            return chance.choice(["A", "B", "C", "A", "B", "x", "y"])
        return chance.choice(["({})?", "({})*", "({})+", "[{}]", "({})~2"]).format(body(depth - 1))

    def body(depth):
        options = [" ".join(item(depth) for _ in range(chance.randint(1, 3))) for _ in range(chance.randint(1, 2))]
        return " | ".join(dict.fromkeys(options))

    rules = [f"{name}: {body(1)}" for name in ("start", "x", "y")]
    priorities = chance.choices(["", "", "", ".2"], k=3)
    terminals = [f"{n}{p}: {t}" for n, p, t in zip("ABC", priorities, chance.sample(pool, 3), strict=True)]
    return "\n".join([*rules, *terminals, chance.choice(IGNORED)])


def parses(parser, text):
    try:
        parser.parse(text)
    except (lark.UnexpectedInput, lark.ParseError):
        return False
    except RuntimeError as error:  # lark found the text valid, but failed to build one tree
        assert "multiple start symbol items" in str(error)
    return True


def pairs(seed, count, pool, **options):
    """Random grammars that lark loads, each with its parser."""
    chance = random.Random(seed)
    while count:
        source = random_grammar(chance, pool)
        try:
            parser = lark.Lark(source, **options)
        except lark.GrammarError:
            continue
        count -= 1
        yield source, parser


def grammar_or_none(source):
    try:
        return Grammar.from_lark(source)
    except GrammarError as error:
        assert "never finish" in str(error)
        return None


def test_a_terminal_reads_the_match_that_re_prefers():
    chance = random.Random(0)
    for _ in range(60):
        source = f"start: /b{random_pattern(chance, 3, assertions=False)}/"
        grammar, parser = Grammar.from_lark(source), lark.Lark(source, lexer="dynamic_complete")
        for text in ("b" + rest for rest in texts(3)):
            assert grammar.matches(text) == parses(parser, text), (source, text)


@pytest.mark.parametrize("seed", range(3))
def test_text_has_the_language_of_dynamic_complete(seed):
    for source, parser in pairs(seed, 6, PLAIN, lexer="dynamic_complete"):
        grammar = grammar_or_none(source)
        for text in TEXTS:
            assert bool(grammar and grammar.matches(text)) == parses(parser, text), (source, text)


@pytest.mark.parametrize("seed", range(3))
def test_look_arounds_give_no_invalid_text_and_no_dead_end(seed):
    for source, parser in pairs(seed, 20, PLAIN + LOOKING * 2, lexer="dynamic_complete"):
        if grammar := grammar_or_none(source):
            for text in [*filter(grammar.matches, TEXTS), *walks(grammar, 5, longest=10)]:
                assert parses(parser, text), (source, text)


@pytest.mark.parametrize(
    ("algorithm", "lexer"), [("lalr", "contextual"), ("lalr", "basic"), ("earley", "basic"), ("earley", "dynamic")]
)
def test_every_text_of_a_parser_parses_with_it(algorithm, lexer):
    matched = valid = 0
    for source, parser in pairs(0, 25, PLAIN * 3 + LOOKING, parser=algorithm, lexer=lexer):
        grammar = grammar_or_none(parser)
        for text in [*filter(grammar.matches, TEXTS), *walks(grammar, 5, longest=10)] if grammar else []:
            assert parses(parser, text), (source, text)
        accepted = [text for text in TEXTS[:156] if parses(parser, text)]
        valid += len(accepted)
        matched += sum(map(grammar.matches, accepted)) if grammar else 0
    assert matched >= 0.9 * valid > 0
