"""Tokens are bytes, and may stop in the middle of a character."""

from __future__ import annotations

from codecs import utf_8_decode

import cython


@cython.cfunc
def split_characters(data: bytes) -> tuple[str, bytes] | None:
    """The whole characters and the bytes of an unfinished one, or None if no UTF-8 text starts this way."""
    try:
        characters, used = utf_8_decode(data, "strict", False)
    except UnicodeDecodeError:
        return None
    tail = data[used:]
    # The incremental decoder leaves the start of a surrogate undecided.
    return None if len(tail) == 2 and tail[0] == 0xED and tail[1] >= 0xA0 else (characters, tail)


@cython.cfunc
def completions_of(tail: bytes) -> tuple[cython.int, cython.int]:
    """The inclusive range of the characters that start with these bytes."""
    size: cython.int = 2 if tail[0] < 0xE0 else 3 if tail[0] < 0xF0 else 4
    low: cython.int = tail[0] & (0x7F >> size)
    for index in range(1, len(tail)):
        low = low << 6 | tail[index] & 0x3F
    missing_bits: cython.int = 6 * (size - len(tail))
    low <<= missing_bits
    smallest: cython.int = 0x80 if size == 2 else 0x800 if size == 3 else 0x10000
    return max(low, smallest), min(low + (1 << missing_bits) - 1, 0x10FFFF)
