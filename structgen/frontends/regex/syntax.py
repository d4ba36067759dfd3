"""The syntax tree of a regex. Anchors and word boundaries are look-arounds like any other."""

import math
from collections.abc import Iterator, Sequence

from structgen.automata import EMPTY, CharSet, Term, chars, concat, repeat, text, union
from structgen.limits import LIMITS

ALL_CHARS = ~CharSet([])


class Expression:
    """Each node works out its facts from its children's, so that reading them needs no recursion."""

    __slots__ = ("children", "depth", "longest", "outline", "shortest", "term")

    def __init__(self, children: Sequence["Expression"], outline: Term, shortest: float, longest: float) -> None:
        self.children = children
        self.outline = outline
        """The language that the node would have without its look-arounds."""
        self.shortest = shortest
        self.longest = longest
        deepest = max([child.depth for child in children]) if children else 0
        self.depth: int = deepest + 1 if deepest or isinstance(self, Look) else 0
        """Levels down to the deepest look-around."""
        self.term = None if self.depth else outline
        """The language, if the node holds no look-around."""
        if self.depth > LIMITS.nesting:
            raise LIMITS.exceeded("nesting", "the depth of a regex around an assertion")


class Literal(Expression):
    __slots__ = ("text",)

    def __init__(self, value: str) -> None:
        super().__init__((), text(value), len(value), len(value))
        self.text = value


class OneOf(Expression):
    __slots__ = ("chars",)

    def __init__(self, allowed: CharSet) -> None:
        super().__init__((), chars(allowed), 1, 1)
        self.chars = allowed


class Series(Expression):
    __slots__ = ()

    def __init__(self, *items: Expression) -> None:
        term = concat(*[item.outline for item in items])
        super().__init__(items, term, sum(item.shortest for item in items), sum(item.longest for item in items))


class Alternation(Expression):
    """Its options are in order of preference."""

    __slots__ = ()

    def __init__(self, *options: Expression) -> None:
        term = union(*[option.outline for option in options])
        super().__init__(options, term, min(each.shortest for each in options), max(each.longest for each in options))


class Repeat(Expression):
    __slots__ = ("body", "greedy", "high", "low")

    def __init__(self, body: Expression, low: int, high: int | None, *, greedy: bool = True) -> None:
        term = repeat(body.outline, low, high)
        longest = 0 if high == 0 or not body.longest else body.longest * (math.inf if high is None else high)
        super().__init__((body,), term, body.shortest * low, longest)
        self.body, self.low, self.high, self.greedy = body, low, high, greedy


class Look(Expression):
    __slots__ = ("behind", "body", "negated")

    def __init__(self, body: Expression, *, behind: bool = False, negated: bool = False) -> None:
        super().__init__((body,), EMPTY, 0, 0)
        self.body, self.behind, self.negated = body, behind, negated


ANY = OneOf(ALL_CHARS)
ANYTHING = Repeat(ANY, 0, None)
START = Look(ANY, behind=True, negated=True)
END = Look(ANY, negated=True)
END_OR_LAST_NEWLINE = Look(Series(Repeat(Literal("\n"), 0, 1), END))


def word_boundary(word: CharSet, *, negated: bool) -> Expression:
    letter = OneOf(word)
    return Alternation(
        Series(Look(letter, behind=True), Look(letter, negated=not negated)),
        Series(Look(letter, behind=True, negated=True), Look(letter, negated=negated)),
    )


def looks(root: Expression) -> Iterator[tuple[Look, float, float]]:
    """Every look-around, with the fewest characters that `root` matches before it and after it."""
    stack: list[tuple[Expression, float, float]] = [(root, 0, 0)]
    seen = set()
    while stack:
        node, before, after = entry = stack.pop()
        if node.term is not None or entry in seen:
            continue
        seen.add(entry)
        if isinstance(node, Look):
            yield node, before, after
            width = node.body.longest
            stack.append((node.body, before - width, after) if node.behind else (node.body, before, after - width))
        elif isinstance(node, Series):
            after += node.shortest
            for item in node.children:
                after -= item.shortest
                stack.append((item, before, after))
                before += item.shortest
        else:
            stack += [(child, before, after) for child in node.children]
