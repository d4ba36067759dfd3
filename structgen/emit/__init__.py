"""The IR to llama.cpp's element rules and GBNF.

The IR says more than they can, so export may narrow the language. It refuses to widen it, unless `approximate` is set.
"""

from collections.abc import Callable

from structgen.emit.element_writer import write_elements
from structgen.emit.fitting import fit
from structgen.emit.gbnf_writer import write_gbnf
from structgen.emit.guards import without_guards
from structgen.emit.left_recursion import remove_left_recursion
from structgen.emit.lowering import ExportOptions, Lowering
from structgen.emit.rules import PlainRule, trim
from structgen.emit.tidy import factor_starts, tidy
from structgen.ir import Node
from structgen.ir.elements import GrammarElement
from structgen.limits import Budget

__all__ = ["ANY_ORDER_UP_TO", "to_gbnf", "to_rules"]

ANY_ORDER_UP_TO = 4


def to_gbnf(
    root: Node,
    *,
    approximate: bool = False,
    token_id: Callable[[str], int] | None = None,
    any_order_up_to: int = ANY_ORDER_UP_TO,
) -> str:
    """GBNF that starts at `root`. Comments at its top say where it differs from the source.

    `token_id` gives the id of a token that the grammar names by its text. Objects of up to `any_order_up_to` declared
    keys take them in any order, and each further key doubles their rules.
    """
    return write_gbnf(*_plain_rules(root, ExportOptions(approximate, token_id, any_order_up_to)))


def to_rules(
    root: Node,
    *,
    approximate: bool = False,
    token_id: Callable[[str], int] | None = None,
    any_order_up_to: int = ANY_ORDER_UP_TO,
) -> tuple[list[list[GrammarElement]], int]:
    """Element rules with the language of `to_gbnf`, and the index of the start rule."""
    start, _ = _plain_rules(root, ExportOptions(approximate, token_id, any_order_up_to))
    return write_elements(start), 0


def _plain_rules(root: Node, options: ExportOptions) -> tuple[PlainRule, list[str]]:
    budget = Budget()
    lowering = Lowering(root, options, budget)
    trim(lowering.start)
    tidy(lowering.start)
    start = without_guards(lowering.start, budget)
    if remove_left_recursion(start, budget) or start is not lowering.start:
        tidy(start)
    if factor_starts(start):
        tidy(start)
    fit(start, budget)
    return start, list(lowering.notes)
