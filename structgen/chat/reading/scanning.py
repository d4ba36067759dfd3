"""Matching in text that is still arriving. Each step is a generator that yields when it needs more."""

from collections.abc import Callable, Generator
from functools import lru_cache
from typing import TypeAlias, TypeVar

import regex

T = TypeVar("T")

Waiting: TypeAlias = Generator[None, None, T]
Emit: TypeAlias = Callable[[str], object]

_compiled = lru_cache(maxsize=1024)(regex.compile)


class UnfinishedError(Exception):
    """The text ended, or went another way, where something was still expected."""


class Scanner:
    def __init__(self) -> None:
        self._text, self._position = "", 0
        self.ended = False

    def feed(self, text: str) -> None:
        self._text, self._position = self._text[self._position :] + text, 0

    def choose(self, *expressions: str) -> Waiting[tuple[int, regex.Match[str]] | None]:
        """Takes the first of the expressions that matches here, once no earlier one still can."""
        for index, expression in enumerate(expressions):
            pattern = _compiled(expression)
            while match := pattern.match(self._text, self._position, partial=not self.ended):
                if not match.partial:
                    self._position = match.end()
                    return index, match
                yield
        return None

    def expect(self, *expressions: str) -> Waiting[tuple[int, regex.Match[str]]]:
        if (found := (yield from self.choose(*expressions))) is None:
            raise UnfinishedError
        return found

    def until(self, expression: str, emit: Emit) -> Waiting[regex.Match[str] | None]:
        """Emits the text before the next match, holding back only what could be its start."""
        pattern = _compiled(expression)
        while True:
            match = pattern.search(self._text, self._position, partial=not self.ended)
            end = match.start() if match else len(self._text)
            if end > self._position:
                emit(self._text[self._position : end])
            self._position = end
            if match and not match.partial:
                self._position = match.end()
                return match
            if self.ended:
                return None
            yield

    def through(self, expression: str, emit: Emit) -> Waiting[regex.Match[str]]:
        if (match := (yield from self.until(expression, emit))) is None:
            raise UnfinishedError
        return match
