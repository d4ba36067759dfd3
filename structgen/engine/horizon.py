"""How far a term certainly stays alive, so that a scan can take whole branches of the trie unseen.

Characters fall into 128 classes: each printable ASCII character has its own. A term's horizon is a set of classes
and a depth: every text of at most that many characters from those classes leaves the term alive and unfinished.
"""

from __future__ import annotations

import cython
from cython.cimports.libcpp.vector import vector

from structgen.automata.json_strings import Quoted
from structgen.automata.term import Moves, Searched, Term

if not cython.compiled:  # for type checkers: the compiler reads horizon.pxd
    from structgen.automata.term import empty, nothing

_CONTROL = cython.declare(cython.int, 0)
_WIDE_SPACE = cython.declare(cython.int, 1)
_NON_ASCII = cython.declare(cython.int, 2)
_FOR_EVER = cython.declare(cython.int, 1 << 30)
_FEW_CLASSES = cython.declare(cython.int, 8)
_FEW_SEARCHES = cython.declare(cython.int, 12)
"""How far to look where each new state may cost a search."""

# `.` and `\S` leave out some of these, and should still take the rest of Unicode in one piece.
_WIDE_SPACES = cython.declare(vector[cython.int], [0x85, 0xA0, 0x1680, *range(0x2000, 0x200B)])
for _code in 0x2028, 0x2029, 0x202F, 0x205F, 0x3000, 0xFEFF:
    _WIDE_SPACES.push_back(_code)


@cython.cfunc
@cython.exceptval(check=False)
def class_of(code: cython.int) -> cython.int:
    if code < 0x80:
        return code if code >= 0x20 or code in (9, 10, 13) else _CONTROL
    for space in _WIDE_SPACES:
        if space >= code:
            return _WIDE_SPACE if space == code else _NON_ASCII
    return _NON_ASCII


@cython.cfunc
@cython.exceptval(check=False)
def _ascii_width(moves: Moves, index: cython.int) -> cython.int:
    """How much of a vocabulary the move is likely to cover. Most of it is lower-case letters."""
    low: cython.int = moves.low(index)
    high: cython.int = moves.high(index)
    letters: cython.int = max(0, min(high, ord("z")) - max(low, ord("a")) + 1)
    return max(0, min(high, 0x7F) - low + 1) + 4 * letters


@cython.cfunc
def _main_target(moves: Moves) -> Term:
    """Where most characters lead, or `nothing` if too few lead to one place."""
    best, best_width = nothing, _FEW_CLASSES - 1
    last: cython.int = min(moves.find(0x80) + 1, moves.size())
    for index in range(last):
        if moves.high(index) > moves.low(index) and moves.target(index) is not best:
            width: cython.int = 0
            for other in range(last):
                if moves.target(other) is moves.target(index):
                    width += _ascii_width(moves, other)
            if width > best_width:
                best, best_width = moves.target(index), width
    return nothing if best is empty else best


@cython.cfunc
def _mark_gap(moves: Moves, low: cython.int, high: cython.int) -> cython.void:
    """Take the classes of these characters out of the horizon."""
    for code in range(low, min(high, 0x7F) + 1):
        _drop_class(moves, class_of(code))
    low = max(low, 0x80)
    if low <= high and not (low >= 0xD800 and high <= 0xDFFF):
        for code in range(low, min(high, low + _WIDE_SPACES.size()) + 1):
            _drop_class(moves, class_of(code))
        if high - low >= _WIDE_SPACES.size():
            _drop_class(moves, _WIDE_SPACE)


@cython.cfunc
@cython.exceptval(check=False)
def _drop_class(moves: Moves, index: cython.int) -> cython.void:
    bit: cython.ulonglong = cython.cast(cython.ulonglong, 1) << (index & 63)
    if index < 64:
        moves.safe_low &= ~bit
    else:
        moves.safe_high &= ~bit


@cython.cfunc
def _keep_classes_to(moves: Moves, target: Term) -> cython.void:
    moves.safe_low = moves.safe_high = ~cython.cast(cython.ulonglong, 0)
    start: cython.int = 0
    for index in range(moves.size()):
        if moves.target(index) is target:
            _mark_gap(moves, start, moves.low(index) - 1)
            start = moves.high(index) + 1
    _mark_gap(moves, start, 0x10FFFF)


@cython.cfunc
@cython.exceptval(check=False)
def _worth(moves: Moves, depth: cython.int) -> cython.int:
    """Letters are the upper classes, and few tokens are longer than a dozen characters."""
    worth: cython.int = 0
    for index in range(64):
        worth += (moves.safe_low >> index & 1) + 4 * (moves.safe_high >> index & 1)
    return worth * min(depth, 12)


@cython.cfunc
def _follow_main_path(moves: Moves, term: Term, furthest: cython.int) -> cython.void:
    target = _main_target(moves)
    if target is nothing:
        return
    _keep_classes_to(moves, target)
    moves.safe_depth = _FOR_EVER if target is term else 1
    if target is not term and furthest > 1:
        beyond = with_horizon(target, min(furthest - 1, _FEW_SEARCHES) if isinstance(term, Searched) else furthest - 1)
        # Going further is not worth losing all the letters.
        if beyond.safe_depth > 0 and (moves.safe_high & beyond.safe_high or not moves.safe_high):
            moves.safe_low &= beyond.safe_low
            moves.safe_high &= beyond.safe_high
            moves.safe_depth = min(beyond.safe_depth + 1, _FOR_EVER)


@cython.cfunc
def _borrow(moves: Moves, other: Moves, room: cython.longlong) -> cython.void:
    """Take over another term's horizon, up to `room` characters, if that is the better one."""
    depth: cython.int = min(other.safe_depth, room)
    if depth > 0 and (moves.safe_depth < 0 or _worth(other, depth) > _worth(moves, moves.safe_depth)):
        moves.safe_low, moves.safe_high, moves.safe_depth = other.safe_low, other.safe_high, depth


@cython.cfunc
def with_horizon(term: Term, furthest: cython.int) -> Moves:
    """The term's moves with their `safe_` fields filled, looking at most `furthest` characters ahead.

    A depth of 0 means not known yet, and -1 that there is no horizon.
    """
    moves = term.live_moves()
    if moves.safe_depth:
        return moves
    moves.safe_depth = -1
    if moves.size() <= 1 and (moves.size() == 0 or moves.low(0) == moves.high(0)):
        return moves
    # Other threads may read the fields meanwhile, so they are worked out on the side.
    found = Moves()
    found.bounds, found.targets, found.safe_depth = moves.bounds, moves.targets, -1
    if isinstance(term, Quoted):
        _borrow(found, with_horizon(cython.cast(Quoted, term).inner, furthest), _FOR_EVER)
        for code in 0, 9, 10, 13, ord('"'), ord("\\"):
            _drop_class(found, code)
    else:
        _follow_main_path(found, term, furthest)
        for opening, room in term.openings():
            _borrow(found, with_horizon(opening, furthest), room)
    moves.safe_low, moves.safe_high, moves.safe_depth = found.safe_low, found.safe_high, found.safe_depth
    return moves
