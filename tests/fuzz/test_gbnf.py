"""Any text is refused with a GrammarError, or is a grammar that survives export."""

from structgen import Grammar, GrammarError
from tests.export.random_grammars import as_gbnf, random_grammar
from tests.export.test_gbnf import CASES
from tests.fuzz.round_trip import assert_round_trip  # noqa: F401

SOURCES = [source for source, _, _ in CASES.values() if len(source) < 200]
ATOMS = [
    *['"a"', '"ab"', '""', "'b'", '"é🌕"', r'"\x00\n"', r'"\uD83C\uDF15"', r'"\u{10FFFF}"', ".", "root", "x", "y"],
    *["[a-c]", "[^a]", "[]", "[z-a]", r"[\d\W]", r"[^\x00-\U0010FFFF]", r"[\uD800-\uDFFF]", r"[a-\UFFFFFFFF]", "[^é]"],
    *["<think>", "!</think>", "<[3]>", "<[3-4,102]>", "!<[102]>", "<[4294967295]>"],
]
COUNTS = [
    "*",
    "+",
    "?",
    "{0}",
    "{2}",
    "{,3}",
    "{2,}",
    "{0,2000}",
    "{1,2001}",
    "{2001}",
    "{0,4294967296}",
    "{3,10000000}",
]
SCRAPS = [*ATOMS, *COUNTS, *"\"'[]()\\{}<>!|,-^#;9 \n\r\0\ud800\ufeff\u2028٣", "::=", "\nx ::= ", "\\u", "9" * 25]


def random_body(chance, depth):
    def item():
        atom = f"({random_body(chance, depth - 1)})" if depth and chance.random() < 0.3 else chance.choice(ATOMS)
        return atom + "".join(chance.choices(COUNTS, k=chance.choice([0, 0, 0, 0, 1, 1, 2])))

    return " | ".join(" ".join(item() for _ in range(chance.randint(0, 3))) for _ in range(chance.randint(1, 3)))


def random_source(chance):
    kind = chance.randrange(3)
    if kind == 0:
        source = chance.choice(SOURCES)
    elif kind == 1:
        source = as_gbnf(random_grammar(chance))
    else:
        source = "".join(f"{name} ::= {random_body(chance, chance.randint(0, 2))}\n" for name in ["root", "x", "y"])
    for _ in range(chance.choice([0, 1, 1, 2, 5])):
        start = chance.randint(0, len(source))
        scrap = chance.choice(["", chance.choice(SCRAPS), source[chance.randint(0, len(source)) :][:12]])
        source = source[:start] + scrap + source[start + chance.choice([0, 0, 1, 4]) :]
    return source


def test_random_and_damaged_sources(fuzz, assert_round_trip):  # noqa: F811
    def check(chance):
        try:
            grammar = Grammar.from_gbnf(random_source(chance))
        except GrammarError:
            return
        assert_round_trip(grammar, chance)

    fuzz(check, 250, hunt_step_time=0.05)
