"""Who decided each token of an answer: the model, the grammar or a limit."""

import codecs
import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from rich.console import Console
from rich.text import Text

from structgen.escaping import printable
from structgen.runtime import Origin, Token, Usage

_STYLES = {
    Origin.SAMPLED: "black on bright_green",
    Origin.DRAFTED: "black on bright_cyan",
    Origin.FORCED: "black on white",
    Origin.STEERED: "black on bright_yellow",
}
_OVERRULED = "bold underline red"
_CONTEXT_SHOWN = 24


def print_trace(tokens: Sequence[Token], usage: Usage, pieces: Sequence[bytes]) -> None:
    console = Console(stderr=True, highlight=False, soft_wrap=True)
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    written = [(token, decoder.decode(token.piece)) for token in tokens]
    if console.color_system is None or console.no_color:
        for origin, run in groupby(written, lambda pair: pair[0].origin):
            console.print(Text(f"{origin:8} {''.join(text for _, text in run)!r}"))
    else:
        console.print(Text.assemble(*((printable(text), _style(token)) for token, text in written)))
    before = ""
    for token, text in written:
        if token.favourite is not None:
            wanted = pieces[token.favourite].decode(errors="backslashreplace")
            note = (
                f" after {before!r}: the model wanted {wanted!r}, and gave {text!r} {math.exp(token.raw_logprob):.1%}"
            )
            console.print(Text.assemble(("overruled", _OVERRULED), note))
        before = (before + text)[-_CONTEXT_SHOWN:]
    counts = Counter(token.origin for token in tokens)
    legend = Text(", ").join(Text(f"{counts[origin]} {origin}", style) for origin, style in _STYLES.items())
    console.print(
        legend + f"; {usage.passes} passes; {usage.cached_tokens} of {usage.prompt_tokens} prompt tokens cached"
    )


def _style(token: Token) -> str:
    return f"{_STYLES[token.origin]} {_OVERRULED}" if token.overruled else _STYLES[token.origin]
