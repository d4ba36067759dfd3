"""Unordered members to plain rules.

Any order of n keys takes 2**n rules, so only small objects keep it. Larger ones take their declared order, with
undeclared keys anywhere. No context-free rule can stop one undeclared key from repeating, so those never count for
more than one towards a minimum.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from structgen.emit.rules import Atom, Builder, Counted, Option, counted
from structgen.ir import Member, Members, Node

_MOST_COUNTED_STATES = 2000


class _State(NamedTuple):
    """Sets of members are bit masks, with the classes of undeclared keys above the declared ones."""

    available: int
    owed: int
    missing: int
    """How many more members the minimum asks for."""
    room: int | None
    """How many more the maximum allows, while it can still be reached."""
    has_extra: bool = False


class ObjectRules:
    def __init__(
        self,
        node: Members,
        builder: Builder,
        node_atom: Callable[[Node], Atom],
        member_atom: Callable[[Member], Atom],
        any_order_up_to: int,
        counts_every_extra: bool,
    ) -> None:
        self._node, self._builder, self._counts_every_extra = node, builder, counts_every_extra
        self._name = builder.context
        self._members = [*node.members, *node.extras]
        self._atoms = [member_atom(member) for member in self._members]
        self._lead, self._separator = node_atom(node.lead), node_atom(node.separator)
        self._declared = (1 << len(node.members)) - 1
        self._required = sum(member.required << index for index, member in enumerate(self._members))
        self._needed_by: dict[int, list[int]] = {}
        for index, member in enumerate(self._members):
            for needed in member.needs:
                self._needed_by.setdefault(needed, []).append(index)
        self.is_in_order = node.order == "declared" or len(node.members) > any_order_up_to
        self._are_extras_last = node.order == "declared" or len(node.members) * (node.high or 0) > _MOST_COUNTED_STATES

    def options(self) -> Iterator[Option]:
        state = self._reduced(_State((1 << len(self._members)) - 1, self._required, self._node.low, self._node.high))
        if state.room != 0:
            yield self._lead, self._next(state)
        if not state.owed and not state.missing:
            yield ()

    def _rule(self, options: Callable[[_State], Iterator[Option]], state: _State) -> Atom:
        return self._builder.rule((options, state), lambda: options(state), f"{self._name}-rest")

    def _reduced(self, state: _State) -> _State:
        """Forget the counts that no longer matter, so that equal states share their rules."""
        if state.missing <= (state.owed & self._declared).bit_count():
            state = state._replace(missing=0, has_extra=False)
        if state.room is not None and state.available <= self._declared and state.available.bit_count() <= state.room:
            state = state._replace(room=None)
        return state

    def _extras(self, state: _State) -> list[int]:
        if self._are_extras_last and state.available & self._declared:
            return []
        return [index for index in range(len(self._node.members), len(self._members)) if state.available >> index & 1]

    def _taken(self, state: _State, index: int) -> _State:
        is_extra = 1 << index > self._declared
        available = state.available if is_extra else state.available & ~(1 << index)
        owed = (state.owed | sum(1 << needed for needed in set(self._members[index].needs)) & available) & ~(1 << index)
        is_counted = not (is_extra and state.has_extra) or self._counts_every_extra
        room = None if state.room is None else state.room - 1
        return self._reduced(_State(available, owed, state.missing - is_counted, room, state.has_extra or is_extra))

    def _skipped(self, state: _State, index: int) -> _State | None:
        """Leaving a member out leaves out all that need it."""
        available, dropped = state.available, [index]
        for member in dropped:
            if available >> member & 1:
                available &= ~(1 << member)
                dropped += self._needed_by.get(member, ())
        return None if state.owed & ~available else self._reduced(state._replace(available=available))

    def _next(self, state: _State) -> Atom:
        """One member and all that follow it."""
        return self._rule(self._any_member, state)

    def _any_member(self, state: _State) -> Iterator[Option]:
        yield (self._rule(self._declared_member, state),)
        for index in self._extras(state):
            yield self._atoms[index], self._rule(self._after_member, self._taken(state, index))

    def _declared_member(self, state: _State) -> Iterator[Option]:
        candidates = state.available & self._declared
        while candidates:
            index = (candidates & -candidates).bit_length() - 1
            yield self._atoms[index], self._rule(self._after_member, self._taken(state, index))
            candidates &= ~(1 << index)
            if self.is_in_order:
                if onward := self._skipped(state, index):
                    yield (self._next(onward) if self._are_extras_last else self._rule(self._declared_member, onward),)
                return
            if self._node.order == "required" and self._members[index].required:
                candidates &= ~self._required

    def _after_member(self, state: _State) -> Iterator[Option]:
        may_end = not state.owed and not state.missing
        extras = self._extras(state)
        if may_end and extras and not state.available & self._declared:
            yield counted(self._separated(extras), 0, state.room)
        elif extras and state.room != 0 and all(self._taken(state, index) == state for index in extras):
            onward = self._builder.group([(self._separator, self._rule(self._declared_member, state))])
            yield Counted(self._separated(extras), 0, None), *counted(onward, int(not may_end), 1)
        else:
            if state.room != 0:
                yield self._separator, self._next(state)
            if may_end:
                yield ()

    def _separated(self, extras: list[int]) -> Atom:
        def options() -> list[Option]:
            return [(self._separator, self._builder.group((self._atoms[index],) for index in extras))]

        return self._builder.rule((self, *extras), options, f"{self._name}-other")
