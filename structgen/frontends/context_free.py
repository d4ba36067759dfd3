"""What the front ends of context-free sources share: walking their rules, and pruning those that never finish."""

from collections.abc import Callable, Iterable, Iterator

from structgen.errors import GrammarError
from structgen.ir import NEVER, Choice, Node, Repeat, Rule, Sequence, choice, repeated, sequence
from structgen.ir.graphs import bottom_up, components, derivable

STEPS_PER_RULE, STEPS_PER_ITEM = 16, 2
"""What a reader spends for pruning and folding to come, so that a source too large is refused early."""
_NAMES_SHOWN = 8


def parts_of(node: Node) -> list[Node]:
    """The nodes that this one is written from. A rule is a leaf, as is any node that only a schema makes."""
    if isinstance(node, Sequence):
        return node.parts
    if isinstance(node, Choice):
        return list(node.options)
    return [node.body] if isinstance(node, Repeat) else []


def with_parts(node: Node, parts: Iterable[Node]) -> Node:
    """The same kind of node, written from other parts."""
    if isinstance(node, Repeat):
        (body,) = parts
        return repeated(body, node.low, node.high)
    return sequence(*parts) if isinstance(node, Sequence) else choice(*parts)


def leads_to(node: Node) -> list[Node]:
    """Like `parts_of`, but into the bodies of rules as well."""
    return [node.body] if isinstance(node, Rule) else parts_of(node)


def prune(start: Rule, error_at: Callable[[Rule, str], GrammarError] = lambda _, cause: GrammarError(cause)) -> Rule:
    """Drop, in place, every alternative that can never finish, since it would be a dead end.

    If none is left, the error names the rules at fault; `error_at` may add the position of the first.
    """
    nodes: list[Node] = bottom_up([start], leads_to)
    finishing = derivable(clause for node in nodes for clause in _ways_to_finish(node))
    if start not in finishing:
        raise _unfinished(start, finishing, error_at)
    if len(finishing) == len(nodes):
        return start
    rules = [node for node in nodes if isinstance(node, Rule) and node in finishing]
    pruned: dict[Node, Node] = {}
    for node in bottom_up([rule.body for rule in rules], parts_of):
        if node not in finishing:
            pruned[node] = NEVER
        elif any(part in pruned for part in parts_of(node)):
            pruned[node] = with_parts(node, [pruned.get(part, part) for part in parts_of(node)])
    for rule in rules:
        rule.body = pruned.get(rule.body, rule.body)
    return start


def _ways_to_finish(node: Node) -> Iterator[tuple[Node, list[Node]]]:
    if isinstance(node, Choice):
        yield from ((node, [option]) for option in node.options)
    else:
        yield node, [] if isinstance(node, Repeat) and node.low == 0 else leads_to(node)


def _unfinished(start: Node, finishing: set[Node], error_at: Callable[[Rule, str], GrammarError]) -> GrammarError:
    """Blame the deepest rules: the others fail only because they use those."""
    stuck = components([start], lambda node: [part for part in leads_to(node) if part not in finishing])
    group = next(group for group in stuck if any(isinstance(node, Rule) for node in group))
    rules = [node for node in group if isinstance(node, Rule)]
    names = ", ".join(repr(rule.name) for rule in rules[:_NAMES_SHOWN]) + (", ..." if len(rules) > _NAMES_SHOWN else "")
    if len(rules) > 1:
        cause = f"rules {names} can never finish: every alternative leads back into one of them"
    elif len(group) > 1 or rules[0].body is rules[0]:
        cause = f"rule {names} can never finish: every alternative leads back into it"
    else:
        cause = f"rule {names} can never finish: no text matches it"
    return error_at(rules[0], cause)
