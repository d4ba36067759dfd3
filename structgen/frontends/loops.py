"""Rewrites rules that recurse only at their end, or only at their start, as repeats (Arden's rule)."""

from structgen.frontends.context_free import parts_of
from structgen.ir import NEVER, SKIP, Choice, Node, Repeat, Rule, Sequence, choice, repeated, sequence
from structgen.ir.graphs import bottom_up

# Elimination can double the size of an expression with each rule, and the engine follows every path through it.
_MOST_RULES = 16
_MOST_GROWTH = 4

_Equation = dict[Node, Node]
"""For each rule of the cycle, the text on the way to it; under SKIP, the text that leaves the cycle."""


def as_repeats(cycle: list[Rule]) -> dict[Rule, Node] | None:
    """For each rule, an equal body that uses none of them; None if that takes recursion or far more symbols."""
    if len(cycle) > _MOST_RULES:
        return None
    bodies = _Elimination(cycle, at_end=True).solve() or _Elimination(cycle, at_end=False).solve()
    if bodies and max(_sizes(list(bodies.values()))) <= _MOST_GROWTH * sum(_sizes([rule.body for rule in cycle])):
        return bodies
    return None


def _sizes(bodies: list[Node]) -> list[int]:
    """How many symbols each has when written out."""
    sizes: dict[Node, int] = {}
    for node in bottom_up(bodies, parts_of):
        sizes[node] = sum(sizes[part] for part in parts_of(node)) or 1
    return [sizes[body] for body in bodies]


class _Elimination:
    def __init__(self, cycle: list[Rule], at_end: bool) -> None:
        self.cycle, self.direction = cycle, 1 if at_end else -1

    def solve(self) -> dict[Rule, Node] | None:
        forms: dict[Node, _Equation] = {rule: {rule: SKIP} for rule in self.cycle}
        for node in bottom_up([rule.body for rule in self.cycle], parts_of):
            if any(part in forms for part in parts_of(node)):
                form = self._equation(node, forms)
                if form is None:
                    return None
                forms[node] = form
        equations = {rule: dict(forms[rule.body]) for rule in self.cycle}
        for rule in reversed(self.cycle):
            loop = repeated(equations[rule].pop(rule, NEVER))
            equations[rule] = self._after(loop, equations[rule])
            for other, equation in equations.items():
                if rule in equation:
                    way = equation.pop(rule)
                    equations[other] = _either([equation, self._after(way, equations[rule])])
        return {rule: equation[SKIP] for rule, equation in equations.items()}

    def _equation(self, node: Node, forms: dict[Node, _Equation]) -> _Equation | None:
        if isinstance(node, Choice):
            return _either([forms.get(option, {SKIP: option}) for option in node.options])
        if isinstance(node, Repeat) and node.high == 1:
            return _either([forms[node.body], {SKIP: SKIP}])
        if isinstance(node, Sequence):
            *before, last = node.parts[:: self.direction]
            if not any(part in forms for part in before):
                return self._after(sequence(*before[:: self.direction]), forms[last])
        return None

    def _after(self, first: Node, equation: _Equation) -> _Equation:
        return {target: sequence(*[first, way][:: self.direction]) for target, way in equation.items()}


def _either(equations: list[_Equation]) -> _Equation:
    ways: dict[Node, list[Node]] = {}
    for equation in equations:
        for target, way in equation.items():
            ways.setdefault(target, []).append(way)
    return {target: choice(*options) for target, options in ways.items()}
