"""How a fixed string, such as a key or a value of an enum, is written in JSON."""

import cython

from structgen.automata import Term, any_of, quoted, text, union


@cython.cfunc
def _is_plain(value: str) -> cython.bint:
    for character in value:  # noqa: SIM110
        if not " " <= character <= "~" or character in '"\\':
            return False
    return True


@cython.ccall
def spelt(value: str, generation: cython.bint) -> Term:
    """One string after its opening quote. Plain text has a single spelling, so that its tokens can be forced."""
    if _is_plain(value):
        return text(value + '"')
    return quoted(text(value), all_escapes=not generation)


def any_spelt(values: list[str], generation: bool) -> Term:
    """Any one of the strings, spelt in the same way."""
    plain = any_of([value + '"' for value in values if _is_plain(value)])
    others = any_of([value for value in values if not _is_plain(value)])
    return union(plain, quoted(others, all_escapes=not generation))
