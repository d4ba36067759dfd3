"""Random grammars as nested tuples, with their short texts worked out by brute force."""

from itertools import product

from structgen.automata import CharSet, chars
from structgen.ir import Rule, choice, lexeme, literal, not_before, repeated, sequence

ALPHABET = "abc"
LONGEST = 5
TEXTS = ["".join(letters) for size in range(LONGEST + 1) for letters in product(ALPHABET, repeat=size)]
COUNTS = [(0, None), (1, None), (0, 1), (0, 2), (2, 2), (1, 3), (2, None)]


def random_grammar(chance, with_guards=False):
    names = ["root", "x", "y", "z"][: chance.randint(1, 4)]
    leaves = ["text", "text", "class", "rule", "rule"] + ["guard"] * 2 * with_guards

    def expression(depth):
        kind = chance.choice(leaves + ["sequence", "sequence", "choice", "repeat"] * depth)
        if kind == "text":
            return kind, "".join(chance.choices(ALPHABET, k=chance.choice([0, 1, 1, 1, 2])))
        if kind in ("class", "guard"):
            return kind, "".join(chance.sample(ALPHABET, chance.randint(1, 2)))
        if kind == "rule":
            return kind, chance.choice(names)
        if kind == "repeat":
            return kind, expression(depth - 1), *chance.choice(COUNTS)
        return kind, *[expression(depth - 1) for _ in range(chance.randint(2, 3))]

    return {
        name: ("choice", *[expression(chance.randint(0, 2)) for _ in range(chance.randint(1, 3))]) for name in names
    }


def as_gbnf(grammar):
    def written(expression):
        kind, first, *rest = expression
        if kind == "repeat":
            return f"({written(first)}){{{rest[0]},{rest[1] or ''}}}"
        if kind in ("sequence", "choice"):
            return "(" + (" " if kind == "sequence" else " | ").join(map(written, [first, *rest])) + ")"
        return {"text": f'"{first}"', "class": f"[{first}]", "rule": first}[kind]

    return "".join(f"{name} ::= {written(body)}\n" for name, body in grammar.items())


def as_rule(grammar):
    rules = {name: Rule(name) for name in grammar}

    def node(expression):
        kind, first, *rest = expression
        if kind == "repeat":
            return repeated(node(first), *rest)
        if kind in ("sequence", "choice"):
            return (sequence if kind == "sequence" else choice)(*map(node, [first, *rest]))
        if kind in ("class", "guard"):
            return lexeme(chars(CharSet.of(first))) if kind == "class" else not_before(CharSet.of(first))
        return literal(first) if kind == "text" else rules[first]

    for name, body in grammar.items():
        rules[name].body = node(body)
    return rules["root"]


def language(grammar):
    """The texts up to LONGEST. Each is derived together with the characters that may not follow it."""
    known = {name: set() for name in grammar}
    nothing_yet = {("", frozenset())}

    def joined(firsts, seconds):
        by_size = [[pair for pair in seconds if len(pair[0]) <= size] for size in range(LONGEST + 1)]
        return {
            (first + second, later if second else barred | later)
            for first, barred in firsts
            for second, later in by_size[LONGEST - len(first)]
            if second[:1] not in barred
        }

    def texts(expression):
        kind, first, *rest = expression
        if kind == "choice":
            return set().union(*map(texts, [first, *rest]))
        if kind == "sequence":
            return joined(texts(first), texts((kind, *rest))) if rest else texts(first)
        if kind == "repeat":
            body, rounds, found = texts(first), nothing_yet, set()
            for count in range((rest[1] or rest[0] + LONGEST) + 1):
                found |= rounds if count >= rest[0] else set()
                rounds = joined(rounds, body)
            return found
        if kind == "guard":
            return {("", frozenset(first))}
        return (
            known[first] if kind == "rule" else {(text, frozenset()) for text in ([first] if kind == "text" else first)}
        )

    while (grown := {name: texts(body) for name, body in grammar.items()}) != known:
        known = grown
    return {text for text, _ in known["root"]}
