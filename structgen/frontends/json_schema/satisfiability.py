"""Decides which subschemas and shapes have a value, so that no branch without one is ever offered."""

from __future__ import annotations

from itertools import chain

from structgen.automata import NOTHING, Term
from structgen.frontends.json_schema.items import ItemMachine
from structgen.frontends.json_schema.keys import required_names
from structgen.frontends.json_schema.listing import distinct_values, few_values
from structgen.frontends.json_schema.members import covers, has_enough_keys, other_cells, usable_members
from structgen.frontends.json_schema.normal_form import Normaliser
from structgen.frontends.json_schema.numbers import has_number, is_beyond_floats
from structgen.frontends.json_schema.shapes import (
    ArrayShape,
    NumberShape,
    ObjectShape,
    Shape,
    StringShape,
    Subschema,
)
from structgen.frontends.json_schema.strings import has_string, is_encodable, string_body
from structgen.limits import Budget

_DEEPEST = 24
"""A subschema required from deeper than this is judged later, from an empty stack."""
_DECIDING = "finding whether the schema has a value"
_FEW_VALUES = 256
_MOST_VALUES = 20_000


class Satisfiability:
    """A least fixed point: a subschema that needs itself has no finite value."""

    def __init__(self, algebra: Normaliser, span: Term | None = None, verbatim: bool = False) -> None:
        self.algebra = algebra
        self.span = span
        self.verbatim = verbatim
        self._verdicts: dict[Subschema, bool] = {}
        self._doubted: set[Subschema] = set()
        """Taken to have no value, for the rest of this round."""
        self._postponed: list[Subschema] = []
        self._depth = 0
        self._relied_on_doubt = False

    def span_for(self, shape: StringShape) -> Term | None:
        """The texts that the extraction limits this string to."""
        is_free = shape.values is None and not shape.formats
        return self.span if shape.verbatim or (self.verbatim and is_free) else None

    def holds(self, node: Subschema) -> bool:
        if node.plain and self.span is None:
            return True
        verdict = self._verdicts.get(node)
        if verdict is not None:
            return verdict
        if not self._depth:
            return self._decide(node)
        if node in self._doubted or self._depth > _DEEPEST:
            self._relied_on_doubt = True
            if node not in self._doubted:
                self._postponed.append(node)
            return False
        return self._try(node)

    def _decide(self, root: Subschema) -> bool:
        budget = Budget()
        starts = [root]
        while root not in self._verdicts:
            proven = len(self._verdicts)
            self._doubted, self._postponed, self._relied_on_doubt = set(), list(starts), False
            starts = []
            while self._postponed and root not in self._verdicts:
                node = self._postponed.pop()
                if node not in self._verdicts and node not in self._doubted:
                    starts.append(node)
                    self._try(node)
            budget.spend(10 * len(self._doubted), _DECIDING)
            if root not in self._verdicts and (proven == len(self._verdicts) or not self._relied_on_doubt):
                self._verdicts.update(dict.fromkeys(self._doubted, False))
        return self._verdicts[root]

    def _try(self, node: Subschema) -> bool:
        self.algebra.work.check_time(_DECIDING)
        self._doubted.add(node)
        self._depth += 1
        try:
            # The simplest kinds come last.
            for shape in reversed(self.algebra.shapes(node)):
                if self.has_value(shape):
                    self._doubted.discard(node)
                    self._verdicts[node] = True
                    return True
            return False
        finally:
            self._depth -= 1

    def has_value(self, shape: Shape) -> bool:
        if isinstance(shape, ObjectShape):
            return self._has_object(shape)
        if isinstance(shape, StringShape):
            span = self.span_for(shape)
            return has_string(shape) if span is None else string_body(shape, False, span) is not NOTHING
        if isinstance(shape, ArrayShape):
            return self._has_array(shape)
        return not isinstance(shape, NumberShape) or has_number(shape)

    def _has_object(self, shape: ObjectShape) -> bool:
        required = required_names(shape)
        if max(len(required), shape.low) > shape.high:
            return False
        for name in required:
            if not (self.holds(self.algebra.value_for(shape, name)) and is_encodable(name)):
                return False
        if len(required) >= shape.low and not shape.witnesses:
            return True
        cells = other_cells(self.algebra, shape, self.holds, False)
        if not covers(shape, cells):
            return False
        return has_enough_keys(shape, 0, cells) or has_enough_keys(
            shape, len(usable_members(self.algebra, shape, self.holds)), cells
        )

    def _has_array(self, shape: ArrayShape) -> bool:
        if shape.low > shape.high or any(count.low > min(count.high, shape.high) for count in shape.counts):
            return False
        if not shape.low and not shape.counts:
            return True
        machine = ItemMachine(self.algebra, shape, self.holds)
        return machine.is_live(machine.start) and not (shape.unique and self._runs_out_of_items(shape))

    def _runs_out_of_items(self, shape: ArrayShape) -> bool:
        """Whether the items that must be there have too few values between them to be unique."""
        items = [shape.item(index) for index in range(min(shape.low, len(shape.prefix) + 1))]
        needs = [(items, shape.low)]
        if not shape.prefix:
            needs += [([self.algebra.both(shape.item(0), count.matching)], count.low) for count in shape.counts]
        for nodes, wanted in needs:
            if wanted > 1:
                most = min(max(wanted, _FEW_VALUES), _MOST_VALUES)
                lists = [few_values(self.algebra, node, most) for node in dict.fromkeys(nodes)]
                if None not in lists and len(distinct_values(chain(*filter(None, lists)))) < wanted:
                    return True
        return False

    def explain(self, node: Subschema) -> tuple[Subschema, str]:
        """The innermost source subschema to blame for an unsatisfiable one, and why."""
        blamed, seen = node, {node}
        while True:
            blamed = next((part for part in (node, *node.all_of[::-1]) if part.raw is not None), blamed)
            inner, need = self._unmet_need(node)
            if inner is None:
                if node.array is not None and node.array.unique and self._runs_out_of_items(node.array):
                    return blamed, "its items have too few different values to be unique"
                if node.number is not None and is_beyond_floats(node.number):
                    return blamed, "it needs a number that many parsers would read as infinity"
                return blamed, "no value meets all of its keywords"
            if inner in seen:
                return blamed, f"{need} nests without end"
            if not inner.kinds and inner.raw is None:
                return blamed, f"{need} can have no value"
            seen.add(inner)
            node = inner

    def _unmet_need(self, node: Subschema) -> tuple[Subschema | None, str]:
        needs = [(part, "a part of it") for part in node.all_of]
        own: list[Shape | None] = [node.object, node.array]
        for shape in [*self.algebra.shapes(node)] or own:
            if isinstance(shape, ObjectShape):
                names = required_names(shape)
                needs += [(self.algebra.value_for(shape, name), f"its required property {name!r}") for name in names]
            elif isinstance(shape, ArrayShape):
                indexes = range(min(shape.low, len(shape.prefix) + 1))
                needs += [(shape.item(index), f"its required item {index}") for index in indexes]
        return next((need for need in needs if not self.holds(need[0])), (None, ""))
