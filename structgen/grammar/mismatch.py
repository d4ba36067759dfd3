"""Where a text leaves a grammar, and what could have come there."""

from dataclasses import dataclass, field

from structgen.automata import CharSet
from structgen.errors import StructgenError
from structgen.frontends.syntax_errors import line_and_column, point_at

_RANGES_SHOWN = 16


@dataclass(frozen=True, slots=True)
class TextMismatch:
    """The first place at which no continuation of the text can match. `str()` points a caret at it."""

    text: str = field(repr=False)
    offset: int
    expected: CharSet
    """The characters that could come at `offset`."""
    may_end: bool
    """Whether the text before `offset` matches."""

    @property
    def line(self) -> int:
        return line_and_column(self.text, self.offset)[0]

    @property
    def column(self) -> int:
        return line_and_column(self.text, self.offset)[1]

    def __str__(self) -> str:
        found = repr(self.text[self.offset]) if self.offset < len(self.text) else "the end of the text"
        wanted = [_describe(self.expected)] if self.expected else []
        wanted += ["the end of the text"] if self.may_end else []
        return point_at(self.text, self.offset, f"expected {' or '.join(wanted) or 'a special token'}, found {found}")


class TextMismatchError(StructgenError, ValueError):
    """A text is not in the grammar's language."""

    def __init__(self, mismatch: TextMismatch) -> None:
        super().__init__(str(mismatch))
        self.mismatch = mismatch


def _describe(allowed: CharSet) -> str:
    others = ~allowed
    if not others:
        return "any character"
    if len(others.ranges) < len(allowed.ranges):
        return f"any character but {_listed(others)}"
    return _listed(allowed)


def _listed(members: CharSet) -> str:
    items = []
    for low, high in members.ranges[:_RANGES_SHOWN]:
        items += [f"{chr(low)!r} to {chr(high)!r}"] if high - low > 3 else [repr(chr(c)) for c in range(low, high + 1)]
    return ", ".join(items) + (", ..." if len(members.ranges) > _RANGES_SHOWN else "")
