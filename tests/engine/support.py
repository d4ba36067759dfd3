"""Random grammars, and slow references that are plainly right."""

import codecs
import functools
import itertools
import json
import re
from types import SimpleNamespace

import numpy as np

from structgen import automata as regular
from structgen import ir
from structgen.engine import Matcher, Parser, TokenTable

LETTERS = "abcé"


def grammar_of(root):
    return SimpleNamespace(parser=Parser(root))


def allowed_by(matcher, vocabulary):
    row = np.full(vocabulary.bitmask_words, -1, np.int32)
    matcher.fill_bitmask(row)
    return set(np.flatnonzero(np.unpackbits(row.view(np.uint8), bitorder="little")).tolist())


def allowed_by_trying(parser, vocabulary, written):
    """Append every token to the bytes written, and read the whole text again. No trie, scan or cache is involved."""
    allowed = set()
    for token, piece in enumerate(vocabulary.pieces):
        is_end = token in vocabulary.end_tokens
        if not is_end and (not piece or token in vocabulary.control_tokens):
            continue
        data = written if is_end else written + piece
        try:
            text, used = codecs.utf_8_decode(data, "strict", is_end)
        except UnicodeDecodeError:
            continue
        mismatch = parser.mismatch(text)
        if is_end or (mismatch is None and used == len(data)):
            is_allowed = mismatch is None
        elif used == len(data):
            is_allowed = mismatch.offset == len(text) and bool(mismatch.expected)
        else:
            # No text holds a surrogate, so one shows what could stand in its place.
            mismatch = parser.mismatch(text + "\ud800")
            is_allowed = mismatch.offset == len(text) and bool(mismatch.expected & _starting_with(data[used:]))
        if is_allowed:
            allowed.add(token)
    return allowed


@functools.cache
def _starting_with(tail):
    def first_above(bound):
        low, high = 0, regular.MAX_CODE + 1
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if chr(middle).encode("utf-8", "surrogatepass") > bound else (middle + 1, high)
        return low

    return regular.CharSet([(first_above(tail), first_above(tail + b"\xff") - 1)])


def random_term(chance, depth=3):
    """A term, and a function that says whether a text is in it."""
    kind = chance.choice(["text", "set"] + ["concat", "union", "repeat", "repeat", "both", "not"] * bool(depth))
    if kind == "text":
        word = "".join(chance.choices(LETTERS, k=chance.randint(0, 3)))
        return regular.text(word), lambda text: text == word
    if kind == "set":
        pattern, ranges = chance.choice(
            [("[ab]", [(97, 98)]), ("[a-z]", [(97, 122)]), ("[^a]", [(0, 96), (98, 0x10FFFF)]), (".", [(0, 0x10FFFF)])]
        )
        return regular.chars(regular.CharSet(ranges)), lambda text: bool(re.fullmatch(pattern, text, re.DOTALL))
    (first, in_first), (second, in_second) = random_term(chance, depth - 1), random_term(chance, depth - 1)
    if kind == "concat":
        return regular.concat(first, second), lambda text: any(
            in_first(text[:cut]) and in_second(text[cut:]) for cut in range(len(text) + 1)
        )
    if kind == "union":
        return regular.union(first, second), lambda text: in_first(text) or in_second(text)
    if kind == "both":
        return regular.intersection(first, second), lambda text: in_first(text) and in_second(text)
    if kind == "not":
        return regular.complement(first), lambda text: not in_first(text)
    low, high = chance.choice([(0, None), (1, None), (0, 1), (2, 3), (0, 4), (3, 20), (12, 14)])

    @functools.cache
    def in_repeat(text, low=low, high=1000 if high is None else high):
        if not text:
            return low <= 0 or in_first("")
        cuts = range(1, len(text) + 1)
        return high > 0 and any(in_first(text[:cut]) and in_repeat(text[cut:], low - 1, high - 1) for cut in cuts)

    return regular.repeat(first, low, high), in_repeat


def random_rules(chance):
    """The start of a grammar with any recursion and ambiguity. Every rule can finish."""
    rules = [ir.Rule(f"r{index}") for index in range(chance.randint(1, 4))]

    def node(depth):
        kind = chance.choice(["rule", "rule", "literal", "term"] + ["sequence", "sequence", "choice", "repeat"] * depth)
        if kind == "rule":
            return chance.choice(rules)
        if kind == "literal":
            return ir.literal("".join(chance.choices(LETTERS, k=chance.randint(0, 2))))
        if kind == "term":
            return ir.lexeme(regular.union(random_term(chance, 2)[0], regular.text("c")))
        if kind == "repeat":
            return ir.repeated(node(depth - 1), *chance.choice([(0, None), (1, None), (0, 1), (2, 3)]))
        return getattr(ir, kind)(*[node(depth - 1) for _ in range(chance.randint(2, 3))])

    for rule in rules:
        rule.body = ir.choice(node(2), node(1), ir.literal(chance.choice(["", "a", "b", "é"])))
    return rules[0]


def derives(start, text):
    """Whether the rules match the text: the ends that each node reaches from each offset, grown to a fixed point."""
    known = {}

    def ends(node, at):
        if isinstance(node, ir.Rule):
            return known.setdefault((node, at), set())
        if isinstance(node, ir.Lexeme):
            return {end for end in range(at, len(text) + 1) if node.term.matches(text[at:end])}
        if isinstance(node, ir.Choice):
            return {end for option in node.options for end in ends(option, at)}
        if isinstance(node, ir.Sequence):
            return {end for middle in ends(node.head, at) for end in ends(node.tail, middle)}
        reached, found = {at}, set()
        for count in range(node.low + len(text) + 1 if node.high is None else node.high + 1):
            found |= reached if count >= node.low else set()
            reached = {end for middle in reached for end in ends(node.body, middle)}
        return found

    ends(start, 0)
    while True:
        before = {key: set(value) for key, value in known.items()}
        for rule, at in before:
            known[rule, at] = known[rule, at] | ends(rule.body, at)
        if known == before:
            return len(text) in known[start, 0]


def json_object(members, extra=None, **options):
    """Compact JSON members with these (name, value node, required); any other key takes `extra` as its value."""
    declared = [
        ir.Member(regular.text(name + '"'), ir.sequence(ir.literal(":"), value), *rest)
        for name, value, *rest in members
    ]
    others = regular.quoted(regular.ANY_TEXT, excluded=regular.union(*[regular.text(name) for name, *_ in members]))
    extras = [] if extra is None else [ir.Extra(others, ir.sequence(ir.literal(":"), extra))]
    body = ir.Members(declared, extras, ir.literal('"'), ir.literal(',"'), **options)
    return ir.sequence(ir.literal("{"), body, ir.literal("}"))


def json_string(inner=regular.ANY_TEXT):
    return ir.sequence(ir.literal('"'), ir.lexeme(regular.quoted(inner)))


def walk(root, vocabulary, chance, steps=8, grammar=None):
    """Check the mask, the forced tokens and the completion after each of some random tokens."""
    matcher, reference, written = Matcher(grammar or grammar_of(root), vocabulary), Parser(root), b""
    for _ in range(steps):
        allowed = allowed_by(matcher, vocabulary)
        assert allowed == allowed_by_trying(reference, vocabulary, written), written
        assert allowed == {token for token in range(len(vocabulary)) if matcher.allows(token)}
        assert matcher.is_complete == bool(allowed & vocabulary.end_tokens)
        assert matcher.is_finished == (allowed == vocabulary.end_tokens)
        rest = b"".join(vocabulary.pieces[token] for token in matcher.completion())
        assert reference.matches((written + rest).decode())
        assert rest.startswith(b"".join(vocabulary.pieces[token] for token in matcher.forced_tokens()))
        options = sorted(allowed - vocabulary.end_tokens)
        if not options:
            return
        # Left to chance, a walk would take one odd byte after another.
        weights = [
            20 if len(piece) > 1 or piece in b'ab1",:' else 1 for piece in map(vocabulary.pieces.__getitem__, options)
        ]
        token = chance.choices(options, weights)[0]
        matcher.accept_token(token)
        written += vocabulary.pieces[token]


def random_json(chance, depth=2):
    kind = chance.choice(["one", "string", "pattern"] + ["object", "object", "set", "checked"] * bool(depth))
    if kind == "one":
        return ir.lexeme(regular.repeat(regular.text("1"), 1))
    if kind in ("string", "pattern"):
        return json_string(
            regular.union(random_term(chance)[0], regular.text("a")) if kind == "pattern" else regular.ANY_TEXT
        )
    if kind == "checked":
        return ir.checked(json_string(), lambda matched: len(json.loads(matched)) % 2 == 1)
    if kind == "set":
        return ir.sequence(ir.literal('["'), distinct_strings(regular.quoted(regular.ANY_TEXT)))
    names = chance.sample(["a", "b", "ab", "aa", "abc", "aab", "", "é"], chance.randint(0, 6))
    members = [(name, random_json(chance, depth - 1), chance.random() < 0.4) for name in names]
    return json_object(members, chance.choice([None, random_json(chance, 0)]))


def distinct_strings(item):
    def rest(following):
        return ir.choice(ir.literal("]"), ir.sequence(ir.literal(',"'), ir.Lazy("rest", following)))

    def then(matched):
        return rest(lambda: distinct_strings(regular.without(item, matched)))

    bind = ir.Bind(ir.lexeme(item), then, rest(lambda: bind), may_reject=False)
    return bind


def random_lexeme(chance):
    return ir.lexeme(regular.union(random_term(chance, 4)[0], regular.text("c")))


@functools.cache
def every_word():
    """A vocabulary with enough prefixes to make a fold costly."""
    words = ["".join(word).encode() for size in range(1, 7) for word in itertools.product(LETTERS, repeat=size)]
    return TokenTable([*words, b"<end>"], [len(words)])


def mirrored(middle):
    """Letters, the middle, and the same letters backwards: the stack has to remember each one."""
    rule = ir.Rule("mirrored")
    rule.body = ir.choice(middle, *[ir.sequence(letter, rule, letter) for letter in map(ir.literal, LETTERS)])
    return rule
