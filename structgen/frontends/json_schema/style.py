"""How the JSON is written: the options of a lowering, and the punctuation that follows from them."""

from functools import cache
from typing import Literal, get_args

from structgen.automata import EMPTY, CharSet, Term, chars, concat, repeat, text
from structgen.errors import UsageError
from structgen.ir import Node, Order, lexeme, literal

Whitespace = Literal["flexible", "spaced", "compact"]

LONGEST_WHITESPACE = 256


class Style:
    """There is one for each set of options, so that all grammars share their punctuation."""

    def __init__(self, generation: bool, key_order: Order, whitespace: Whitespace, undeclared_keys: bool) -> None:
        self.generation = generation
        self.key_order = key_order
        self.undeclared_keys = undeclared_keys
        gap = repeat(chars(CharSet.of(" \t\n\r")), 0, LONGEST_WHITESPACE) if whitespace == "flexible" else EMPTY
        space = text(" ") if whitespace == "spaced" else gap
        self.gap = lexeme(gap)
        self.open_object = literal("{")
        self.open_array = literal("[")
        self.close_object = _joined(gap, text("}"))
        self.close_array = _joined(gap, text("]"))
        self.colon = _joined(gap, text(":"), space)
        self.comma = _joined(gap, text(","), space)
        self.quote = _joined(gap, text('"'))
        self.comma_quote = _joined(gap, text(","), space, text('"'))


def _joined(*terms: Term) -> Node:
    return lexeme(concat(*[term for term in terms if term is not EMPTY]))


_styles = cache(Style)


@cache
def choose_style(
    generation: bool, key_order: Order | None, whitespace: Whitespace | None, undeclared_keys: bool | None
) -> Style:
    if key_order is not None and key_order not in get_args(Order):
        raise UsageError(f"key_order must be one of {get_args(Order)}, not {key_order!r}")
    if whitespace is not None and whitespace not in get_args(Whitespace):
        raise UsageError(f"whitespace must be one of {get_args(Whitespace)}, not {whitespace!r}")
    return _styles(
        bool(generation),
        key_order or ("required" if generation else "any"),
        whitespace or ("spaced" if generation else "flexible"),
        not generation if undeclared_keys is None else bool(undeclared_keys),
    )
