"""The IR's nodes. The lower-case constructors simplify; nodes compare by identity.

There is no lexer: a text matches if any split into lexemes does. Front ends must offer no dead ends, so every
node but `NEVER` has to match some text.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

import cython

from structgen.automata.charset import CharSet
from structgen.automata.regular import Text, text, union
from structgen.automata.term import Term

if not cython.compiled:  # for type checkers: the compiler reads nodes.pxd
    from structgen.automata.stopwatch import add_ticks
    from structgen.automata.term import UNBOUNDED, empty, nothing

_MANY_LITERALS = cython.declare(cython.int, 16)
_TICKS_PER_THUNK = cython.declare(cython.int, 256)
_last_serial = cython.declare(cython.longlong, 0)


@cython.cclass
class Node:
    """A set of texts."""

    def __init__(self) -> None:
        global _last_serial
        _last_serial += 1
        self.serial = _last_serial
        self.is_star = False
        """Whether two of this node in a row match no more than one does."""


@cython.final
@cython.cclass
class Lexeme(Node):
    def __init__(self, term: Term) -> None:
        Node.__init__(self)
        self.term = term


@cython.final
@cython.cclass
class Sequence(Node):
    def __init__(self, head: Node, tail: Node) -> None:
        Node.__init__(self)
        self.head, self.tail = head, tail

    @property
    def parts(self) -> list[Node]:
        """The head, then the parts of the tail."""
        parts = []
        node: Node = self
        while isinstance(node, Sequence):
            parts.append(cython.cast(Sequence, node).head)
            node = cython.cast(Sequence, node).tail
        return [*parts, node]


@cython.final
@cython.cclass
class Choice(Node):
    def __init__(self, options: tuple[Node, ...]) -> None:
        Node.__init__(self)
        self.options = options


@cython.final
@cython.cclass
class Repeat(Node):
    def __init__(self, body: Node, low: cython.longlong, limit: cython.longlong) -> None:
        Node.__init__(self)
        self.body, self.low, self.limit = body, low, limit
        self.is_star = low == 0 and limit == UNBOUNDED

    @property
    def high(self) -> int | None:
        return None if self.limit == UNBOUNDED else int(self.limit)


@cython.final
@cython.cclass
class Rule(Node):
    """A context-free rule, with any recursion or ambiguity. Assign its `body` before the grammar is first used."""

    def __init__(self, name: str, body: Node | None = None) -> None:
        Node.__init__(self)
        self.name, self.body = name, never if body is None else body
        # Both are `engine.corners`'s cache.
        self.by_first_lexeme: Node | None = None
        self.nullable: bool | None = None


@cython.final
@cython.cclass
class Lazy(Node):
    """A node that is lowered on first use. It may recurse, but only after some text.

    Threads that race may each call the thunk, and the first result is kept.
    """

    def __init__(self, name: str, thunk: Callable[[], Node]) -> None:
        Node.__init__(self)
        self.name, self.thunk = name, thunk
        self.known_body: Node | None = None

    @cython.cfunc
    def resolved(self) -> Node:
        if self.known_body is None:
            body = self.thunk()
            add_ticks(_TICKS_PER_THUNK)
            self.known_body = self.known_body or body
        return self.known_body

    @property
    def body(self) -> Node:
        return self.resolved()


@cython.final
@cython.cclass
class Bind(Node):
    """`body`, followed by whatever `then` makes of the text that it matched. `NEVER` rejects that text.

    `outline` must match everything that `then` can return. Masks are computed with it, and the few tokens that
    reach past the end of `body` are then tried one by one. Without `may_reject`, `then` promises to differ from
    `outline` only inside the body of a later `Bind`, which leaves fewer tokens to try.
    """

    def __init__(self, body: Node, then: Callable[[str], Node], outline: Node, may_reject: cython.bint = True) -> None:
        Node.__init__(self)
        self.body, self.then, self.outline, self.may_reject = body, then, outline, may_reject


class Tokens(Node):
    """One whole token: any of the inclusive id `ranges` or the `pieces` or, if `negated`, any other text token."""

    def __init__(
        self, ranges: Iterable[tuple[int, int]] = (), pieces: Iterable[str] = (), *, negated: bool = False
    ) -> None:
        super().__init__()
        self.ranges, self.pieces, self.negated = tuple(ranges), tuple(pieces), negated


class NotBefore(Node):
    """No text, where the next character, if there is one, is not in `chars`."""

    def __init__(self, chars: CharSet) -> None:
        super().__init__()
        self.chars = chars
        self.narrowed: dict[Term, Term] = {}
        """`engine.stacks`'s cache."""
        cython.cast(Node, self).is_star = True


never = NEVER = Choice(())
skip = SKIP = Lexeme(empty)


@cython.ccall
def lexeme(term: Term) -> Node:
    return never if term is nothing else skip if term is empty else Lexeme(term)


def literal(characters: str) -> Node:
    return lexeme(text(characters))


@cython.cfunc
def pair(head: Node, tail: Node) -> Node:
    if head is skip or tail is never:
        return tail
    return head if tail is skip or head is never else Sequence(head, tail)


def sequence(*nodes: Node) -> Node:
    result: Node = skip
    for node in reversed(nodes):
        result = pair(node, result)
    return result


@cython.cfunc
def choice_of(nodes: list[Node]) -> Node:
    options = [node for node in nodes if node is not never]
    if len(options) <= 1:
        return options[0] if options else never
    return Choice(tuple(options))


def choice(*nodes: Node) -> Node:
    options: dict[Node, object] = {}
    for node in nodes:
        for option in node.options if isinstance(node, Choice) else (node,):
            options[option] = None
    if len(options) >= _MANY_LITERALS:
        literals = {node: node.term for node in options if isinstance(node, Lexeme) and isinstance(node.term, Text)}
        if len(literals) >= _MANY_LITERALS:
            return choice_of([lexeme(union(*literals.values())), *[node for node in options if node not in literals]])
    return choice_of([*options])


def repeated(body: Node, low: int = 0, high: int | None = None) -> Node:
    """The body `low` to `high` times; None is no upper bound."""
    if (high is not None and low > high) or (low and body is never):
        return never
    if high == 0 or body is skip or body is never:
        return skip
    if low == high == 1:
        return body
    return Repeat(body, min(low, UNBOUNDED - 1), UNBOUNDED if high is None else min(high, UNBOUNDED))


def not_before(chars: CharSet) -> Node:
    return NotBefore(chars) if chars else skip


def checked(body: Node, predicate: Callable[[str], bool]) -> Node:
    """The texts of the body that the predicate passes. It is asked as the body closes."""
    return never if body is never else Bind(body, lambda matched: SKIP if predicate(matched) else NEVER, skip)
