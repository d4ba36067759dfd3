"""The shortest way to finish a frame. Guards and the checks of Binds are left to `completion`."""

from __future__ import annotations

from heapq import heappop, heappush
from typing import Any

import cython

from structgen.automata.stopwatch import Stopwatch
from structgen.engine.stacks import Frame, Stacks
from structgen.engine.switches import Derived, Switch
from structgen.errors import DeadEndError
from structgen.ir.members import Members
from structgen.ir.nodes import SKIP, Bind, Choice, Lazy, Lexeme, Node, Repeat, Rule, Sequence, Tokens
from structgen.limits import LIMITS

if not cython.compiled:  # for type checkers: the compiler reads shortest.pxd
    from structgen.automata.term import UNBOUNDED, saturated_product
    from structgen.engine.progress import begin_members
    from structgen.engine.stacks import CLOSE, END, LEXEME, UNION


@cython.cfunc
def _alternatives(node: Node) -> list[tuple[Node, ...]]:
    """The sequences of nodes that a node can stand for. A Repeat's stands `low` times."""
    if isinstance(node, Sequence):
        return [(node.head, node.tail)]
    if isinstance(node, Choice):
        # Nothing beats the empty text, and the other options may lead to endless states.
        return [()] if SKIP in node.options else [(option,) for option in node.options]
    if isinstance(node, Repeat):
        return [(node.body,) if node.low else ()]
    if isinstance(node, (Rule, Lazy)):
        return [(node.body,)]
    if isinstance(node, Bind):
        return [(node.body, node.outline)]
    if isinstance(node, Members):
        return [(begin_members(node),)]
    if isinstance(node, Switch):
        switch = cython.cast(Switch, node)
        best = [index for index in range(len(switch.keys)) if switch.is_best(index)][:1]
        return [(Lexeme(switch.keys[index]), switch.branch(index)) for index in best or range(len(switch.keys))]
    if isinstance(node, Derived):
        return [(option,) for option in cython.cast(Derived, node).shortest_options()]
    return [()]


@cython.cfunc
def _known_length(known: dict[Node, Any], node: Node) -> cython.longlong:
    if isinstance(node, Lexeme):
        return cython.cast(Lexeme, node).term.least
    return 1 if type(node) is Tokens else known[node][0] if node in known else -1


@cython.cfunc
def _node_length(known: dict[Node, Any], root: Node) -> cython.longlong:
    """Dijkstra's search over a grammar. Work is ordered by the text before it too, so that nothing is lowered which
    could only be part of a longer answer."""
    if _known_length(known, root) >= 0:
        return _known_length(known, root)
    # An item is (length with what came before, tie-breaker, own length, node, its parts, parts done).
    agenda: list[tuple[Any, ...]] = []
    waiting: dict[Node, list[tuple[Any, ...]]] = {root: []}
    order: cython.longlong = 0
    for parts in _alternatives(root):
        order += 1
        heappush(agenda, (0, order, 0, root, parts, 0))
    node: Node
    stopwatch = Stopwatch()
    while agenda and root not in known:
        stopwatch.tick("finding the shortest text")
        total, _, length, node, parts, done = item = heappop(agenda)
        ready = []
        if node in known:
            continue
        if done == len(parts):
            known[node] = length, parts
            ready = waiting[node]
        elif _known_length(known, parts[done]) >= 0:
            ready = [item]
        elif parts[done] in waiting:
            waiting[parts[done]].append(item)
        else:
            waiting[parts[done]] = [item]
            for inner in _alternatives(parts[done]):
                order += 1
                heappush(agenda, (total, order, 0, parts[done], inner, 0))
            if len(waiting) > LIMITS.states:
                raise LIMITS.exceeded("states", "finding the shortest text")
        for total, _, length, node, parts, done in ready:
            added = saturated_product(_known_length(known, parts[done]), node.low if isinstance(node, Repeat) else 1)
            order += 1
            heappush(agenda, (total + added, order, min(length + added, UNBOUNDED - 1), node, parts, done + 1))
    return _known_length(known, root) if root in known else UNBOUNDED


@cython.cfunc
def _top_of(frame: Frame) -> tuple[Node, int]:
    """The node that a frame other than a lexeme's still has to match, and how many times."""
    node = frame.node
    if frame.kind == CLOSE:
        return cython.cast(Bind, node).outline, 1
    if isinstance(node, Repeat):
        return node.body, max(node.low - frame.count, 0)
    return node, 1


@cython.cfunc
def _joined(length: cython.longlong, times: cython.longlong, rest: cython.longlong) -> cython.longlong:
    """UNBOUNDED means that there is no text, so the length of one that is only very long stops below it."""
    return UNBOUNDED if UNBOUNDED in (length, rest) else min(saturated_product(length, times) + rest, UNBOUNDED - 1)


@cython.cfunc
def shortest_length(stacks: Stacks, start: Frame) -> cython.longlong:
    """The characters in the shortest text that finishes the frame, or UNBOUNDED. Escapes may count for less."""
    waiting: list[Frame] = [start]
    while waiting:
        frame = waiting[len(waiting) - 1]
        below: tuple[Frame, ...] = frame.parts if frame.kind == UNION else () if frame.kind == END else (frame.parent,)
        unknown = [part for part in below if part.shortest_length < 0 and frame.shortest_length < 0]
        if unknown:
            waiting.extend(unknown)
            continue
        waiting.pop()
        if frame.shortest_length >= 0:
            continue
        if frame.kind == UNION:
            length = min([part.shortest_length for part in below], default=UNBOUNDED)
        elif frame.kind == END:
            length = 0
        elif frame.kind == LEXEME:
            length = _joined(min(frame.term.least, UNBOUNDED - 1), 1, frame.parent.shortest_length)
        else:
            node, times = _top_of(frame)
            length = _joined(_node_length(stacks.shortest, node) if times else 0, times, frame.parent.shortest_length)
        frame.shortest_length = length
    return start.shortest_length


@cython.cfunc
def shortest_pieces(stacks: Stacks, frame: Frame) -> list[str | Node]:
    """That shortest text, as strings and `Tokens` nodes."""
    if shortest_length(stacks, frame) >= UNBOUNDED:
        raise DeadEndError("no text can complete the grammar from here")
    if frame.shortest_length > LIMITS.source_size:
        raise LIMITS.exceeded("source_size", "the shortest completion")
    pieces: list[str | Node] = []
    while frame.kind != END:
        if frame.kind == UNION:
            frame = [part for part in frame.parts if part.shortest_length == frame.shortest_length][0]  # noqa: RUF015
            continue
        if frame.kind == LEXEME:
            pieces.append(frame.term.shortest())
        else:
            node, times = _top_of(frame)
            _spell_out(stacks.shortest, node, times, pieces)
        frame = frame.parent
    return pieces


@cython.cfunc
def _spell_out(known: dict[Node, Any], top: Node, times: int, pieces: list[str | Node]) -> cython.void:
    waiting: list[Node] = [top] * times if times and _node_length(known, top) else []
    stopwatch = Stopwatch()
    while waiting:
        stopwatch.tick("finding the shortest text")
        node = waiting.pop()
        if _known_length(known, node) == 0:
            continue
        if isinstance(node, Lexeme):
            pieces.append(node.term.shortest())
        elif type(node) is Tokens:
            pieces.append(node)
        else:
            waiting.extend(known[node][1][::-1] * (node.low if isinstance(node, Repeat) else 1))
