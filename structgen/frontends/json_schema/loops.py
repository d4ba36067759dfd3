"""Refuses references that come back to their start without passing into an item or a property."""

from collections.abc import Iterable

from structgen.frontends.json_schema.faults import shown
from structgen.frontends.json_schema.shapes import Subschema
from structgen.limits import LIMITS

_OPEN = -1


def refuse_loops(targets: Iterable[Subschema]) -> None:
    heights: dict[Subschema, int] = {}
    pending = [(target, False) for target in targets if target.composite]
    while pending:
        node, leaving = pending.pop()
        if leaving:
            heights[node] = 1 + max([heights.get(part, 0) for part in node.in_place()], default=0)
            if heights[node] > LIMITS.nesting:
                raise LIMITS.exceeded("nesting", "a chain of references")
        elif node not in heights:
            heights[node] = _OPEN
            pending.append((node, True))
            pending += [(part, False) for part in node.in_place() if part.composite]
        elif heights[node] == _OPEN:
            raise LIMITS.exceeded("nesting", f"a reference loop through {shown(node.raw)}")
