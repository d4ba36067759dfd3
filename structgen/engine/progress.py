"""Progress through unordered members: which keys may come next, and whether the members may end."""

from __future__ import annotations

import cython
from cython.cimports.libcpp.vector import vector

from structgen.automata.json_strings import Quoted, without
from structgen.automata.term import Term
from structgen.engine.switches import Derived, Switch
from structgen.ir.members import Member, Members
from structgen.ir.nodes import Bind, Node

if not cython.compiled:  # for type checkers: the compiler reads progress.pxd
    from structgen.automata.term import nothing
    from structgen.ir.nodes import choice_of, lexeme, never, pair, skip

_OPEN = cython.declare(cython.char, 0)
_WANTED = cython.declare(cython.char, 1)
_TAKEN = cython.declare(cython.char, 2)
_PASSED = cython.declare(cython.char, 3)
"""Left out for good, because the declared order has moved on."""
_MANY_CHARACTERS = cython.declare(cython.int, 1 << 30)
_FEW_KEYS = cython.declare(cython.int, 16)


@cython.final
@cython.cclass
class _Progress(Derived):
    """Between two members. `status` has an entry for each member, then one for each class of extras."""

    members: Members
    extra_keys: tuple[Term, ...]
    status: vector[cython.char]
    count: cython.Py_ssize_t
    wanted: cython.Py_ssize_t

    def __init__(self, members: Members, extra_keys: tuple[Term, ...]) -> None:
        Node.__init__(self)
        self.members, self.extra_keys = members, extra_keys

    @cython.cfunc
    def member(self, index: cython.Py_ssize_t) -> Member:
        declared = self.members.members
        member: Member = declared[index] if index < len(declared) else self.members.extras[index - len(declared)]
        return member

    @cython.cfunc
    def want(self, indexes: list[int]) -> cython.bint:
        """Require these members and all that they need. False if one of them can no longer come."""
        index: cython.Py_ssize_t
        for index in indexes:
            if self.status[index] == _PASSED:
                return False
            if self.status[index] == _OPEN:
                self.status[index] = _WANTED
                self.wanted += 1
                indexes.extend(self.member(index).needs)
        return True

    @cython.cfunc
    def after(self, index: cython.Py_ssize_t, extra_keys: tuple[Term, ...]) -> _Progress | None:
        """The progress once this member is taken, or None if what it needs cannot come."""
        later = _Progress(self.members, extra_keys)
        later.status, later.count = self.status, self.count + 1
        later.wanted = self.wanted - (self.status[index] == _WANTED)
        later.status[index] = _TAKEN
        if self.members.order == "declared":
            for earlier in range(min(index, len(self.members.members))):
                if later.status[earlier] == _WANTED:
                    return None
                if later.status[earlier] == _OPEN:
                    later.status[earlier] = _PASSED
        needs = self.member(index).needs
        return later if not needs or later.want(list(needs)) else None

    @cython.cfunc
    def can_finish(self) -> cython.bint:
        """Whether the counts can still be met."""
        high = self.members.high
        if high is not None and max(self.count + self.wanted, self.members.low) > high:
            return False
        if self.count + self.wanted >= self.members.low:
            return True
        for key in self.extra_keys:
            if key is not nothing:
                return True
        left: cython.Py_ssize_t = 0
        for index in range(len(self.members.members)):
            left += self.status[index] <= _WANTED
        return self.count + left >= self.members.low

    @cython.cfunc
    def can_take(self, index: cython.Py_ssize_t) -> cython.bint:
        later = self.after(index, self.extra_keys)
        return later is not None and later.can_finish()

    @cython.cfunc
    def unfold(self) -> Node:
        members, keys = self.members, _Keys(self)
        declared: cython.Py_ssize_t = len(members.members)
        in_order: cython.bint = members.order == "declared"
        keeps_required_order: cython.bint = members.order == "required"
        # Most objects have no counts to meet, and then any key that is left will do.
        is_tight: cython.bint = in_order or members.high is not None or self.count + self.wanted < members.low
        is_waiting: cython.bint = False
        for index in range(declared):
            member = cython.cast(Member, members.members[index])
            if self.status[index] > _WANTED or (is_waiting and member.required):
                continue
            is_waiting |= keeps_required_order and member.required
            if not is_tight or self.can_take(index):
                keys.offer(index, member.key)
        turn = _Turn(self, keys)
        for index in range(declared, self.status.size()):
            if self.extra_keys[index - declared] is not nothing and (not is_tight or self.can_take(index)):
                turn.extras.push_back(index)
        ending = skip if self.wanted == 0 and self.count >= members.low else never
        if not keys.keys and turn.extras.empty():
            return ending
        return choice_of([ending, pair(members.separator if self.count else members.lead, turn)])

    @cython.cfunc
    def extra(self, index: cython.Py_ssize_t) -> Node:
        key: Term = self.extra_keys[index - len(self.members.members)]
        outline = pair(self.member(index).value, self.after(index, self.extra_keys) or never)
        # A class with few keys can run out, and then the outline offers a separator that nothing can follow.
        values = cython.cast(Quoted, key).inner if isinstance(key, Quoted) else key
        return Bind(lexeme(key), _ExtraTaken(self, index), outline, values.most < _MANY_CHARACTERS)


@cython.final
@cython.cclass
class _ExtraTaken:
    """What follows an extra key, given its text."""

    progress: _Progress
    index: cython.Py_ssize_t

    def __init__(self, progress: _Progress, index: cython.Py_ssize_t) -> None:
        self.progress, self.index = progress, index

    def __call__(self, spelling: str) -> Node:
        progress = self.progress
        later = progress.after(self.index, tuple([without(key, spelling) for key in progress.extra_keys]))
        return pair(progress.member(self.index).value, later) if later is not None and later.can_finish() else never


@cython.final
@cython.cclass
class _Keys(Switch):
    progress: _Progress
    indexes: vector[cython.int]

    def __init__(self, progress: _Progress) -> None:
        Switch.__init__(self, [])
        self.progress = progress

    @cython.cfunc
    def offer(self, index: cython.int, key: Term) -> cython.void:
        self.keys.append(key)
        self.indexes.push_back(index)

    @cython.cfunc
    def branch(self, index: cython.int) -> Node:
        progress, member = self.progress, self.indexes[index]
        return pair(progress.member(member).value, progress.after(member, progress.extra_keys) or never)

    @cython.cfunc
    def is_best(self, index: cython.int) -> cython.bint:
        """Every order of the wanted members is as long as any other."""
        return bool(self.progress.status[self.indexes[index]] == _WANTED)


@cython.final
@cython.cclass
class _Turn(Derived):
    """Where a key must come."""

    progress: _Progress
    keys: _Keys
    extras: vector[cython.int]

    def __init__(self, progress: _Progress, keys: _Keys) -> None:
        Node.__init__(self)
        self.progress, self.keys = progress, keys

    @cython.cfunc
    def unfold(self) -> Node:
        return choice_of([self.keys if self.keys.keys else never, *[self.progress.extra(i) for i in self.extras]])

    @cython.cfunc
    def shortest_options(self) -> list[Node]:
        progress, keys = self.progress, self.keys
        offered: list[int] = [i for i in range(keys.indexes.size()) if keys.is_best(i)][:1]
        extras = [index for index in self.extras if progress.status[index] == _WANTED and not offered][:1]
        if not offered and not extras:
            by_length = sorted([(cython.cast(Term, key).least, place) for place, key in enumerate(keys.keys)])
            offered = [place for _, place in by_length[:_FEW_KEYS]]
            extras = [index for index in self.extras]  # noqa: C416
            if progress.members.low - progress.count > 2:
                offered, extras = ([], extras[:1]) if extras else (offered[:1], [])
        return [pair(lexeme(keys.keys[i]), keys.branch(i)) for i in offered] + [progress.extra(i) for i in extras]


@cython.cfunc
def begin_members(members: Members) -> Node:
    start = _Progress(members, tuple([cython.cast(Member, extra).key for extra in members.extras]))
    start.status.resize(len(members.members) + len(members.extras), _OPEN)
    start.want([index for index in range(start.status.size()) if start.member(index).required])
    return start.unfold() if start.can_finish() else never
