"""Seeded random regexes over a tiny alphabet, so that short texts tell them apart."""

import itertools

ALPHABET = "ab \n"
ATOMS = ["a", "b", "ab", " ", r"\n", "[ab]", "[^a]", ".", r"\w", r"\W", r"\s", "(?i:A)", "(?s:.)"]
ASSERTIONS = ["^", "$", r"\b", r"\B", r"\A", r"\Z", "(?m:^)", "(?m:$)", "(?<=a)", "(?<!b)", "(?<![ab] )", r"(?<=\ba)"]
QUANTIFIERS = ["*", "+", "?", "{2}", "{1,2}", "{,2}", "{2,}"]


def texts(longest, alphabet=ALPHABET):
    return ["".join(chars) for size in range(longest + 1) for chars in itertools.product(alphabet, repeat=size)]


def random_pattern(chance, depth=3, *, assertions=True, atomic=False):
    def part():
        return random_pattern(chance, depth - 1, assertions=assertions, atomic=atomic)

    kinds = ["atom", "series", "series", "either", "repeat"] + ["assert", "look"] * assertions + ["atomic"] * atomic
    match chance.choice(kinds) if depth else "atom":
        case "atom":
            return chance.choice(ATOMS)
        case "series":
            return part() + part()
        case "either":
            return f"(?:{part()}|{part()})"
        case "repeat":
            return f"(?:{part()}){chance.choice(QUANTIFIERS)}{chance.choice(['', '', '?'])}"
        case "assert":
            return chance.choice(["{0}{1}", "{1}{0}"]).format(chance.choice(ASSERTIONS), part())
        case "look":
            return chance.choice(["(?{0}{1}){2}", "{2}(?{0}{1})"]).format(chance.choice("=!"), part(), part())
    return f"(?>{part()})"
