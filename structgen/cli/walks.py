"""Random walks through a grammar, a byte at a time, weighted so that people can read the result."""

import random
import string
from collections import defaultdict

from structgen.engine import Matcher, TokenTable
from structgen.errors import DeadEndError, LimitError, StructgenError
from structgen.grammar import Grammar

_END = 256
_BYTES = TokenTable([*(bytes([byte]) for byte in range(_END)), b""], end_tokens=[_END])
_ATTEMPTS = 200

_TEXT_WEIGHTS = {string.ascii_lowercase: 1.0, " ": 1.5, string.digits: 0.2, string.ascii_uppercase: 0.1}
_AS_TEXT = {ord(character): weight for characters, weight in _TEXT_WEIGHTS.items() for character in characters}
_AS_SYNTAX = {_END: 1.0, ord(","): 2.0, **dict.fromkeys(b"\"'()[]{}<>.;\n", 0.7)}
_RARE = 0.002
_LIGHTEST_STEP_ON = 0.7
_HEAVIEST_GROUP = 6.0
_FEW = 4


class Walker:
    def __init__(self, grammar: Grammar, length: int, seed: int | None) -> None:
        self._grammar, self._length, self._random = grammar, length, random.Random(seed)

    def text(self) -> str:
        """A text that the grammar matches and its validators accept."""
        for _ in range(_ATTEMPTS):
            try:
                text = self._walk()
                self._grammar.parse(text)
            except LimitError:
                raise
            except StructgenError as error:
                cause = error
            else:
                return text
        raise DeadEndError(f"none of {_ATTEMPTS} random texts was valid; the last failed with: {cause}")

    def _walk(self) -> str:
        matcher, written = Matcher(self._grammar, _BYTES), bytearray()
        while len(written) < self._length and (byte := self._pick(matcher)) != _END:
            matcher.accept_token(byte)
            written.append(byte)
        return (written + bytes(matcher.completion())).decode()

    def _pick(self, matcher: Matcher) -> int:
        """First a direction, so that one closing quote stands a chance against a hundred letters, then a byte."""
        allowed: list[int] = matcher.allowed_tokens().tolist()
        if not allowed:
            raise DeadEndError("the text cannot be continued")
        if len(allowed) <= _FEW:
            return self._random.choices(allowed, [_AS_SYNTAX.get(byte, 1.0) for byte in allowed])[0]
        by_distance: defaultdict[int, list[int]] = defaultdict(list)
        for byte in allowed:
            matcher.accept_token(byte)
            by_distance[-1 if byte == _END else matcher.remaining_length()].append(byte)
            matcher.rollback(1)
        here = matcher.remaining_length()
        weights = [_weight_of(group, distance < here) for distance, group in by_distance.items()]
        [group] = self._random.choices(list(by_distance.values()), weights)
        has_text = not _AS_TEXT.keys().isdisjoint(group)
        return self._random.choices(group, [_AS_TEXT.get(byte, _RARE) for byte in group] if has_text else None)[0]


def _weight_of(group: list[int], nears_end: bool) -> float:
    total = sum(_AS_TEXT.get(byte) or _AS_SYNTAX.get(byte, _RARE) for byte in group)
    return min(max(total, _LIGHTEST_STEP_ON * nears_end), _HEAVIEST_GROUP)
