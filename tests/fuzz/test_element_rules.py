"""Any list of elements is refused with a GrammarError, or is a grammar that survives export."""

from structgen import ElementType, Grammar, GrammarError
from tests.fuzz.round_trip import assert_round_trip  # noqa: F401

CODES = [0, 10, *map(ord, 'aaabbc"-]^\\é'), 0x7F, 0x80, 0xD7FF, 0xD800, 0xDFFF, 0xFFFF, 0x10FFFF]
TOKENS = [3, 4, 102, 103, 260]
JUNK = [None, "a", b"ab", (), 1.5, (3,), (3, 97, 0), (3.0, 97), (3, 97.0), ([], 0), {3: 97, 0: 0}, [[(0, 0)]], True]
EXTREMES = [-1, 0, 1, 5, 12, 0x110000, 2**32 - 1, 2**32, 2**70]


def random_set(chance, family, values):
    elements = []
    for kind in [chance.choice([family, family, f"{family}_NOT"]), *[f"{family}_ALT"] * chance.choice([0, 0, 1, 3])]:
        low, high = sorted(chance.choices(values, k=2))
        elements.append((ElementType[kind], low))
        if chance.random() < 0.3:
            elements.append((ElementType[f"{family}_RNG_UPPER"], high))
    return elements


def random_rule(chance, count):
    elements = []
    for _ in range(chance.randint(0, 9)):
        kind = chance.choices(["CHAR", "TOKEN", "RULE_REF", "ALT", "CHAR_ANY"], [10, 1, 10, 8, 1])[0]
        if kind in ("CHAR", "TOKEN"):
            elements += random_set(chance, kind, CODES if kind == "CHAR" else TOKENS)
        else:
            elements.append((ElementType[kind], chance.randrange(count) if kind == "RULE_REF" else 0))
    return [*elements, (ElementType.END, 0)]


def damage(items, chance):
    element = chance.choice([*range(12), *EXTREMES]), chance.choice(CODES + EXTREMES)
    start = chance.randint(0, len(items))
    items[start : start + chance.randint(0, 1)] = chance.choice([[], [element], [element], [chance.choice(JUNK)]])


def test_random_and_damaged_rules(fuzz, assert_round_trip):  # noqa: F811
    def check(chance):
        count = chance.choice([1, 2, 3, 5, 8])
        rules = [random_rule(chance, count) for _ in range(count)]
        for items in chance.choices([rules, *rules, *rules], k=chance.choice([0, 0, 1, 2])):
            damage(items, chance)
        start = chance.randrange(count) if chance.random() < 0.95 else chance.choice(JUNK + EXTREMES)
        try:
            grammar = Grammar.from_rules(rules, start)
        except GrammarError:
            return
        assert_round_trip(grammar, chance)

    fuzz(check, 400, hunt_step_time=0.05)
