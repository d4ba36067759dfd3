"""Parser stacks as an interned graph. A frame is all that is left to match: its top, then its parent.

A frame's links are the frames that it stands for without reading any text. Following them leads to the leaves, which
read text or need the text so far. Equal stacks are one object, so loops come back to frames whose masks are known,
and unions with a common top are merged, which keeps ambiguous grammars polynomial.
"""

from __future__ import annotations

from typing import Any

import cython
from cython.cimports.libcpp.algorithm import sort
from cython.cimports.libcpp.vector import vector

from structgen.automata.regular import ANY_TEXT, chars, concat, intersection
from structgen.automata.term import Term
from structgen.engine.ledger import Entry, Ledger
from structgen.engine.switches import Derived, Narrowed, Switch
from structgen.errors import GrammarError, UsageError
from structgen.ir.members import Members
from structgen.ir.nodes import Bind, Choice, Lazy, Lexeme, Node, NotBefore, Repeat, Rule, Sequence, Tokens, literal
from structgen.limits import LIMITS

if not cython.compiled:  # for type checkers: the compiler reads stacks.pxd
    from structgen.automata.stopwatch import add_ticks
    from structgen.automata.term import UNBOUNDED, empty, key_of, nothing, packed
    from structgen.engine.corners import by_first_lexeme
    from structgen.engine.progress import begin_members
    from structgen.ir.nodes import never, pair

# The kinds of frame. Those up to END are leaves.
LEXEME, SWITCH, TOKENS, OPEN, CLOSE, END, NODE, UNION = range(8)
# What a stack watches: the text of a Bind is being kept, and perhaps its `then` may reject it.
CAPTURING, CHECKING = 1, 2

_BYTES_PER_FRAME = cython.declare(cython.int, 300)
_FEW_CHILDREN = cython.declare(cython.int, 8)
_FEW_KEYS = cython.declare(cython.int, 2)
_TICKS_PER_CHECK = cython.declare(cython.int, 16)
_doomed: list[object] = cython.declare(list, [])
_is_freeing = cython.declare(cython.bint, False)
_last_serial = cython.declare(cython.longlong, 0)


@cython.cfunc
@cython.exceptval(check=False)
def new_stamp() -> cython.longlong:
    global _last_serial
    _last_serial += 1
    return _last_serial


@cython.final
@cython.no_gc
@cython.cclass
class Frame(Entry):
    """`count` is the repeats done in a Repeat, or for CLOSE the offset at which the Bind's text began."""

    kind: cython.int
    watch: cython.int
    serial: cython.longlong
    top: cython.longlong
    """The serial number of the term or node."""
    count: cython.longlong
    stamp: cython.longlong
    shortest_length: cython.longlong
    term: Term
    node: Node
    parent: Frame
    parts: tuple[Frame, ...]
    links: tuple[Frame, ...] | None
    branches: dict[object, Frame] | None
    first_child: Frame | None
    next_sibling: Frame | None
    state: Any
    mask: Any

    @cython.cfunc
    def clear(self) -> cython.void:
        self.links = self.branches = self.state = self.mask = None
        child, self.first_child = self.first_child, None
        while child is not None:
            child.next_sibling, child = None, child.next_sibling

    def __dealloc__(self) -> None:
        """Free a deep stack in a loop: recursion would overflow the C stack."""
        global _is_freeing
        if _doomed is None:  # the interpreter is shutting down
            return
        _doomed.append(self.parts if self.kind == UNION else self.parent)
        self.parent = self.parts = None  # type: ignore[assignment]
        if not _is_freeing:
            _is_freeing = True
            while _doomed:
                _doomed.pop()
            _is_freeing = False


@cython.cfunc
def _new_frame(kind: cython.int) -> Frame:
    frame: Frame = Frame.__new__(Frame)
    frame.kind, frame.serial, frame.shortest_length = kind, new_stamp(), -1
    return frame


@cython.final
@cython.no_gc_clear
@cython.cclass
class Stacks(Ledger):
    """The frames of one grammar."""

    def __init__(self, has_vocabulary: cython.bint) -> None:
        self.has_vocabulary = has_vocabulary
        self.frames: dict[bytes, Frame] = {}
        """The unions, and the frames that found no room among their parent's first few children."""
        self.shortest: dict[Node, tuple[int, tuple[Node, ...]]] = {}
        """`engine.shortest`'s cache."""
        self.passages: dict[bytes, Any] = {}
        self.is_costly = False
        """Both are `engine.masks`'s."""
        self.has_token_frames = False
        self.sees_context = False
        """Whether a guard or a Bind has been met, so that what a node matches may depend on the text around it."""
        self.end, self.dead = _new_frame(END), _new_frame(UNION)
        self.dead.parts = ()

    @cython.cfunc
    def forget(self) -> cython.void:
        self.frames, self.shortest, self.passages = {}, {}, {}
        Ledger.forget(self)

    @cython.cfunc
    def push(self, node: Node, parent: Frame) -> Frame:
        while isinstance(node, Sequence):
            parent = self._node_frame(cython.cast(Sequence, node).tail, parent)
            node = cython.cast(Sequence, node).head
        return self._node_frame(node, parent)

    @cython.cfunc
    def push_term(self, term: Term, parent: Frame) -> Frame:
        if term is empty:
            return parent
        if term is nothing or parent is self.dead:
            return self.dead
        frame = self._child(parent, LEXEME, term.serial, 0)
        frame.term = term
        return frame

    @cython.cfunc
    def _child(self, parent: Frame, kind: cython.int, top: cython.longlong, count: cython.longlong) -> Frame:
        """The one frame with this top over this parent. The caller sets its term or node."""
        frame, siblings = parent.first_child, 0
        while frame is not None:
            if frame.top == top and frame.kind == kind and frame.count == count:
                return frame
            frame, siblings = frame.next_sibling, siblings + 1
        if siblings < _FEW_CHILDREN:
            frame = _new_frame(kind)
            self.use(parent)
            frame.next_sibling, parent.first_child = parent.first_child, frame
        else:
            key = key_of(kind, top, count, parent.serial)
            frame = cython.cast(Frame, self.frames.get(key))
            if frame is not None:
                return frame
            frame = self.frames[key] = _new_frame(kind)
        frame.parent, frame.watch, frame.top, frame.count = parent, parent.watch, top, count
        self.memory += _BYTES_PER_FRAME
        return frame

    @cython.cfunc
    def _node_frame(self, node: Node, parent: Frame) -> Frame:
        if isinstance(node, Lexeme):
            return self.push_term(cython.cast(Lexeme, node).term, parent)
        if node is never or parent is self.dead:
            return self.dead
        if node.is_star and parent.node is node:
            return parent
        if isinstance(node, Switch):
            return self._frame(SWITCH, node, 0, parent)
        if isinstance(node, Bind):
            self.sees_context = True
            return self._frame(OPEN, node, 0, parent)
        if type(node) is Tokens and self.has_vocabulary:
            self.has_token_frames = True
            return self._frame(TOKENS, node, 0, parent)
        return self._frame(NODE, node, 0, parent)

    @cython.cfunc
    def _frame(self, kind: cython.int, node: Node, count: cython.longlong, parent: Frame) -> Frame:
        frame = self._child(parent, kind, node.serial, count)
        frame.node = node
        if kind == CLOSE:
            frame.watch = max(frame.watch, CHECKING if cython.cast(Bind, node).may_reject else CAPTURING)
        return frame

    @cython.cfunc
    def _with_parent(self, frame: Frame, parent: Frame) -> Frame:
        if frame.kind == LEXEME:
            return self.push_term(frame.term, parent)
        return self._frame(frame.kind, frame.node, frame.count, parent)

    @cython.cfunc
    def union_of(self, frames: list[Frame]) -> Frame:
        if len(frames) == 1:
            return frames[0]
        stamp: cython.longlong = new_stamp()
        serials: vector[cython.longlong] = vector[cython.longlong](1, UNION)
        parts: list[Frame] = []
        part: Frame
        for frame in frames:
            for part in frame.parts if frame.kind == UNION else (frame,):
                if part.stamp != stamp:
                    part.stamp = stamp
                    parts.append(part)
                    serials.push_back(part.serial)
        if len(parts) <= 1:
            return parts[0] if parts else self.dead
        sort(serials.begin() + 1, serials.end())
        key = packed(cython.address(serials))
        union = cython.cast(Frame, self.frames.get(key))
        if union is None:
            union = self.frames[key] = _new_frame(UNION)
            union.parts = tuple(parts)
            for part in parts:
                union.watch = max(union.watch, part.watch)
            self.memory += _BYTES_PER_FRAME + 3 * len(key)
        return union

    @cython.cfunc
    def _keep_branch(self, frame: Frame, key: object, branch: Frame) -> Frame:
        if frame.branches is None:
            frame.branches = {}
            self.use(frame)
        frame.branches[key] = branch
        self.memory += _BYTES_PER_FRAME
        return branch

    @cython.cfunc
    def branch(self, switch: Frame, index: cython.int) -> Frame:
        """What follows one key of a SWITCH frame."""
        known = None if switch.branches is None else cython.cast(Frame, switch.branches.get(index))
        if known is not None:
            return known
        node = cython.cast(Switch, switch.node).branch(index)
        return self._keep_branch(switch, index, self.push(node, switch.parent))

    @cython.cfunc
    def after_character(self, switch: Frame, code: cython.int) -> Frame:
        """What is left of a SWITCH frame. While many keys remain they stay a switch, with no branch made."""
        known = None if switch.branches is None else cython.cast(Frame, switch.branches.get(~code))
        if known is not None:
            return known
        keys, left = cython.cast(Switch, switch.node).keys, Narrowed(cython.cast(Switch, switch.node))
        frames: list[Frame] = []
        for index in range(len(keys)):
            rest = cython.cast(Term, keys[index]).after(code)
            if rest.nullable:
                frames.append(self.push_term(rest, self.branch(switch, index)))
            elif rest is not nothing:
                left.keys.append(rest)
                left.indexes.push_back(index)
        if len(left.keys) > _FEW_KEYS:
            frames.append(self.push(left, switch.parent))
            self.memory += 16 * len(left.keys)
        else:
            for index in range(len(left.keys)):
                frames.append(self.push_term(left.keys[index], self.branch(switch, left.indexes[index])))
        return self._keep_branch(switch, ~code, self.union_of(frames))

    @cython.cfunc
    def opened(self, frame: Frame, start: cython.longlong) -> Frame:
        """The body of an OPEN frame, whose text starts at this offset of the text being kept."""
        return self.push(cython.cast(Bind, frame.node).body, self._frame(CLOSE, frame.node, start, frame.parent))

    @cython.cfunc
    def closed(self, frame: Frame, matched: str) -> Frame:
        """What follows a CLOSE frame whose body matched this text."""
        known = None if frame.branches is None else cython.cast(Frame, frame.branches.get(matched))
        if known is not None:
            return known
        self.memory += len(matched)
        add_ticks(_TICKS_PER_CHECK + len(matched))
        return self._keep_branch(frame, matched, self.push(cython.cast(Bind, frame.node).then(matched), frame.parent))

    @cython.cfunc
    def outlined(self, frame: Frame) -> Frame:
        """What may follow a CLOSE frame, whatever its body matched."""
        return self.push(cython.cast(Bind, frame.node).outline, frame.parent)

    @cython.cfunc
    def find_leaves(self, start: Frame, stamp: cython.longlong, leaves: list[Frame]) -> cython.void:
        """Append the leaves that `start` leads to, but for those already found under this stamp."""
        waiting: list[Frame] | None = None
        visited: cython.int = 0
        frame: Frame | None = start
        while frame is not None:
            following: Frame | None = None
            if frame.stamp != stamp:
                frame.stamp = stamp
                if frame.kind <= END:
                    leaves.append(frame)
                    if frame.kind == LEXEME and frame.term.nullable:
                        following = frame.parent
                else:
                    waiting = [] if waiting is None else waiting
                    waiting.extend(self._links(frame))
                    visited += 1
                    if visited > 1000 and visited > LIMITS.states:
                        raise LIMITS.exceeded("states", "the number of ways to go on from one place")
            frame = waiting.pop() if following is None and waiting else following

    @cython.cfunc
    def _links(self, frame: Frame) -> tuple[Frame, ...]:
        links = frame.links
        if links is None:
            links = tuple(self._factored(frame.parts) if frame.kind == UNION else self._unfolded(frame))
            self.use(frame)
            frame.links = links
        return links

    @cython.cfunc
    def _unfolded(self, frame: Frame) -> list[Frame]:
        node, parent = frame.node, frame.parent
        if isinstance(node, Repeat):
            repeat = cython.cast(Repeat, node)
            links = [parent] if frame.count >= repeat.low else []
            if frame.count + 1 == repeat.limit:
                return [*links, self.push(repeat.body, parent)]
            count: cython.longlong = min(frame.count + 1, repeat.low if repeat.limit == UNBOUNDED else UNBOUNDED)
            return [*links, self.push(repeat.body, self._frame(NODE, repeat, count, parent))]
        if isinstance(node, Lazy):
            node = cython.cast(Lazy, node).resolved()
        elif isinstance(node, Derived):
            node = cython.cast(Derived, node).unfold()
        elif isinstance(node, Members):
            node = begin_members(cython.cast(Members, node))
        elif isinstance(node, Rule):
            node = by_first_lexeme(cython.cast(Rule, node))
        elif type(node) is NotBefore:
            self.sees_context = True
            return self._guarded(node, parent)
        elif type(node) is Tokens:
            node = _as_text(node)
        if isinstance(node, Choice):
            return [self.push(option, parent) for option in cython.cast(Choice, node).options]
        return [self.push(node, parent)]

    @cython.cfunc
    def _factored(self, parts: tuple[Frame, ...]) -> list[Frame]:
        """The parts of a union, with those that have the same top made one."""
        groups: dict[bytes, list[Frame]] = {}
        for part in parts:
            groups.setdefault(key_of(part.kind, part.top, part.count, 0), []).append(part)
        return [
            self._with_parent(group[0], self.union_of([part.parent for part in group])) if len(group) > 1 else group[0]
            for group in groups.values()
        ]

    @cython.cfunc
    def _guarded(self, guard: Node, frame: Frame) -> list[Frame]:
        """The links of a NotBefore over `frame`: the guard moves down until it meets lexemes, and narrows them."""
        if frame.kind > END:
            return [self.push(guard, link) for link in self._links(frame)]
        if frame.kind == LEXEME:
            narrowed = self.push_term(_narrowed(frame.term, guard), frame.parent)
            return [narrowed, self.push(guard, frame.parent)] if frame.term.nullable else [narrowed]
        if frame.kind == SWITCH:
            keys = cython.cast(Switch, frame.node).keys
            return [self.push_term(_narrowed(key, guard), self.branch(frame, i)) for i, key in enumerate(keys)]
        if frame.kind == OPEN:
            bind = cython.cast(Bind, frame.node)
            return [self.push(Bind(pair(guard, bind.body), bind.then, bind.outline, bind.may_reject), frame.parent)]
        if frame.kind == CLOSE:
            raise GrammarError("a value that is checked on closing cannot end with a look-ahead")
        return [frame]


@cython.cfunc
def _narrowed(term: Term, guard: Any) -> Term:
    """The term's non-empty texts that the guard lets start."""
    narrowed: Term | None = guard.narrowed.get(term)
    if narrowed is None:
        is_free = not term.nullable
        for low, high in guard.chars.ranges:
            is_free &= not term.live_moves().overlaps(low, high)
        narrowed = term if is_free else intersection(term, concat(chars(~guard.chars), ANY_TEXT))
        guard.narrowed[term] = narrowed
    return narrowed


@cython.cfunc
def _as_text(tokens: Any) -> Node:
    if tokens.negated or tokens.ranges:
        raise UsageError("this grammar names tokens by id or negates them, so it needs a vocabulary: use a Matcher")
    return Choice(tuple([literal(piece) for piece in tokens.pieces]))
