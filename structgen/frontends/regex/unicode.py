"""Character tables, read on first use out of the regex engines whose meaning they must have."""

import re
import sys
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Protocol

from structgen.automata import CharSet

_PLANE = 0x10000
_SCRIPT_PLANES = 4  # no letter, digit or space lies beyond them
_CASED_PLANES = 2


class _Run(Protocol):
    def span(self) -> tuple[int, int]: ...


def _code_points(planes: int) -> str:
    """The string whose index is the code point; filling bytes by slices is 20 times faster than chr()."""
    data = bytearray(4 * _PLANE * planes)
    data[0::4] = bytes(range(256)) * 256 * planes
    data[1::4] = b"".join(bytes([high]) * 256 for high in range(256)) * planes
    data[2::4] = b"".join(bytes([plane]) * _PLANE for plane in range(planes))
    return data.decode("utf-32-le", "surrogatepass")


def _from_runs(runs: Iterable[_Run]) -> CharSet:
    return CharSet([(start, stop - 1) for start, stop in (run.span() for run in runs)])


@cache
def python_shorthand(letter: str, ascii_only: bool) -> CharSet:
    r"""What `\d`, `\s` or `\w` means to `re`."""
    if ascii_only:
        return _from_runs(re.finditer(rf"(?a)\{letter}+", bytes(range(128)).decode()))
    return _from_runs(re.finditer(rf"\{letter}+", _code_points(_SCRIPT_PLANES)))


@cache
def ecma_shorthand(letter: str) -> CharSet:
    if letter != "s":
        return python_shorthand(letter, True)
    return CharSet.of("\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff") | CharSet([(0x2000, 0x200A)])


@lru_cache(maxsize=256)
def property_chars(name: str) -> CharSet | None:
    r"""The characters of `\p{name}`; None if there is no such property."""
    import regex

    try:
        pattern = regex.compile(rf"\p{{{name}}}+")
    except regex.error:
        return None
    return _from_runs(pattern.finditer(_code_points((sys.maxunicode + 1) // _PLANE)))


@cache
def _cased() -> str:
    everything = _code_points(_CASED_PLANES)
    blocks = (everything[start : start + 256] for start in range(0, len(everything), 256))
    return "".join(c for block in blocks if block.lower() != block.upper() for c in block if c.lower() != c.upper())


@lru_cache(maxsize=1024)
def fold_case(allowed: CharSet, ascii_only: bool) -> CharSet:
    """The set with every character that `re` takes for one of its members under IGNORECASE."""
    if not allowed:
        return allowed
    members = "".join(rf"\U{low:08x}-\U{high:08x}" for low, high in allowed.ranges)
    flags = re.IGNORECASE | (re.ASCII if ascii_only else 0)
    return allowed | CharSet.of("".join(re.findall(f"[{members}]", _cased(), flags)))
