"""The IR to plain rules."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from numbers import Integral

from structgen.automata import NOTHING, intersection
from structgen.emit.objects import ObjectRules
from structgen.emit.rules import Atom, Builder, Counted, Guard, Option, PlainRule, TokenSet
from structgen.emit.terms import TermRules
from structgen.errors import GrammarError
from structgen.ir import (
    SKIP,
    Bind,
    Choice,
    Extra,
    Lazy,
    Lexeme,
    Member,
    Members,
    Node,
    NotBefore,
    Repeat,
    Rule,
    Sequence,
    Tokens,
)
from structgen.ir.elements import LARGEST_VALUE
from structgen.limits import Budget

_GBNF_TOKEN = re.compile(r"<(?!\[)[^>\0]*>")


@dataclass(frozen=True)
class ExportOptions:
    approximate: bool
    token_id: Callable[[str], int] | None
    any_order_up_to: int


class Lowering:
    """`start` is the grammar as plain rules; `notes` say where its language differs."""

    def __init__(self, root: Node, options: ExportOptions, budget: Budget) -> None:
        self.notes: dict[str, None] = {}
        self._export = options
        self._builder = Builder(budget)
        self._terms = TermRules(self._builder, self._note)
        self.start = self._builder.rule(root, partial(self._options, root), "root", is_named=True)
        self._builder.fill()

    def _atom(self, node: Node) -> Atom:
        if isinstance(node, Lexeme):
            return self._terms.atom(node.term)
        if isinstance(node, NotBefore):
            return Guard(node.chars)
        name = _telling_name(node)
        return self._builder.rule(node, partial(self._options, node), name, bool(name) and isinstance(node, Rule))

    def _options(self, node: Node) -> Iterable[Option]:
        if isinstance(node, Lexeme | NotBefore):
            return [(self._atom(node),)]
        if isinstance(node, Rule | Lazy):
            self._builder.context = _telling_name(node) or self._builder.context
            return [(self._atom(node.body),)]
        if isinstance(node, Sequence):
            return [tuple(map(self._atom, node.parts))]
        if isinstance(node, Choice):
            return [(self._atom(option),) for option in node.options]
        if isinstance(node, Repeat):
            return [(Counted(self._atom(node.body), node.low, node.high),)]
        if isinstance(node, Members):
            return self._members(node)
        if isinstance(node, Tokens):
            return self._tokens(node)
        if isinstance(node, Bind):
            self._widen("a value is checked as it closes (uniqueItems is one such check)")
            return [(self._atom(node.body), self._atom(node.outline))]
        raise GrammarError(f"cannot export a {type(node).__name__}")

    def _note(self, difference: str) -> None:
        self.notes[difference] = None

    def _widen(self, constraint: str) -> None:
        place = self._builder.context
        if not self._export.approximate:
            raise GrammarError(
                f"cannot export {place!r}: {constraint}, which llama.cpp's rules cannot say; "
                "pass approximate=True to leave that out, and validate the output afterwards"
            )
        self._note(f"{place}: not enforced: {constraint}.")

    def _members(self, node: Members) -> Iterable[Option]:
        needs_many_extras = bool(node.extras) and node.low > len(node.members) + 1
        if needs_many_extras:
            self._widen(f"at least {node.low} keys must differ")
        if node.extras and node.high != 1:
            self._admit_repeats(node.extras)
        rules = ObjectRules(
            node, self._builder, self._atom, self._member, self._export.any_order_up_to, needs_many_extras
        )
        if rules.is_in_order and node.order != "declared":
            self._note(f"Where more than {self._export.any_order_up_to} keys are declared, they keep that order.")
        return rules.options()

    def _admit_repeats(self, extras: tuple[Extra, ...]) -> None:
        """No rules can stop an undeclared key from repeating. Let it, if either value leaves the object valid."""
        if any(extra.value is SKIP for extra in extras):  # all key, so it is an item of an array
            self._widen("its items must all differ (uniqueItems)")
        elif any(
            needed.required and intersection(needed.key, other.key) is not NOTHING
            for needed, other in permutations(extras, 2)
        ):
            self._widen("an undeclared key that it needs must not be repeated with another kind of value")
        else:
            self._note("An undeclared key may be written twice; the object is valid with either value.")

    def _member(self, member: Member) -> PlainRule:
        name = "other" if isinstance(member, Extra) else member.key.shortest().partition('"')[0]

        def options() -> list[Option]:
            self._builder.context = name
            return [(self._terms.atom(member.key), self._atom(member.value))]

        return self._builder.rule(member, options, f"{name}-kv", is_named=True)

    def _tokens(self, node: Tokens) -> Iterable[Option]:
        token_id, ranges, pieces = self._export.token_id, node.ranges, node.pieces
        if token_id is not None:
            ranges, pieces = (*ranges, *[_id_range(piece, token_id) for piece in pieces]), ()
        sets = [TokenSet(ranges, negated=node.negated)] if ranges else []
        sets += [TokenSet((), piece, node.negated) for piece in pieces]
        for piece in pieces:
            if not _GBNF_TOKEN.fullmatch(piece) or (node.negated and len(sets) > 1):
                raise GrammarError(f"GBNF cannot name the token {piece!r} here; pass token_id to look its id up")
        if node.negated and not sets:
            sets = [TokenSet(((LARGEST_VALUE, LARGEST_VALUE),), negated=True)]
        return [(tokens,) for tokens in sets]


def _id_range(piece: str, token_id: Callable[[str], int]) -> tuple[int, int]:
    token = token_id(piece)
    if not isinstance(token, Integral) or not 0 <= int(token) <= LARGEST_VALUE:
        raise GrammarError(f"token_id gave {token!r} for {piece!r}, which is not a token's id")
    return int(token), int(token)


def _telling_name(node: Node) -> str:
    """A name with no letters is a front end's number for a group."""
    return node.name if isinstance(node, Rule | Lazy) and any(map(str.isalpha, node.name)) else ""
