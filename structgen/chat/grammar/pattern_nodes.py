"""Patterns as grammar nodes, for one vocabulary."""

from structgen.automata import ANY_TEXT, CharSet, Term, chars, complement, concat, repeat, text, union
from structgen.backends.vocabulary import Vocabulary
from structgen.chat.formats import patterns
from structgen.ir import NEVER, Node, Tokens, lexeme, sequence

_HOLES = {
    "~": repeat(chars(CharSet.of(" \n")), 0, 12),
    "$id": repeat(chars(CharSet([(48, 57), (65, 90), (97, 122)]) | CharSet.of("_-")), 1, 40),
    "$kind": union(*map(text, patterns.KINDS)),
}


def pattern_node(pattern: str, vocabulary: Vocabulary, name: str = "") -> Node:
    """A marker that is a control token must be that token. One that is an end token cannot be written at all."""
    nodes: list[Node] = []
    for index, piece in enumerate(vocabulary.marker_pattern.split(pattern)):
        token = vocabulary.markers[piece] if index % 2 else None
        if token in vocabulary.end_tokens:
            return NEVER
        if token in vocabulary.control_tokens:
            nodes.append(Tokens(pieces=[piece]))
        else:
            terms = [_HOLES.get(part) or text(name if part == "$name" else part) for part in patterns.parts(piece)]
            nodes.append(lexeme(concat(*terms)))
    return sequence(*nodes)


def free_of(*banned: str, at_start: tuple[str, ...] = ()) -> Term:
    """Text that holds none of the `banned` texts, and does not open with one of `at_start`."""
    anywhere = concat(ANY_TEXT, union(*[text(marker) for marker in banned if marker]), ANY_TEXT)
    blank = repeat(chars(CharSet.of(patterns.WHITESPACE)), 0, None)
    opening = [concat(blank, text(marker.lstrip()), ANY_TEXT) for marker in at_start if marker]
    return complement(union(anywhere, *opening))
