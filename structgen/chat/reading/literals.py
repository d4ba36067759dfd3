"""Reads a value in any `Dialect` as it arrives, and passes it on as JSON."""

import json
import re

from structgen.chat.formats.calls import GEMMA_QUOTE
from structgen.chat.reading.scanning import Emit, Scanner, Waiting

PYTHON_CONSTANTS = {"True": "true", "False": "false", "None": "null"}

_STRING_START = rf"""\s*(["']|{re.escape(GEMMA_QUOTE)})"""
_WORD = r"\s*([\w.+-]+)(?=[^\w.+-])"
_OPEN, _CLOSE, _COMMA, _COLON = r"\s*([\[{])", r"\s*([\]}])", r"\s*,", r"\s*:"
_BARE_KEY = r"\s*([^:]+)(?=:)"


def read_literal(scanner: Scanner, emit: Emit) -> Waiting[None]:
    brackets: list[str] = []
    while True:
        if brackets and brackets[-1] == "{":
            kind, match = yield from scanner.expect(_STRING_START, _BARE_KEY)
            if kind == 0:
                yield from _read_quoted(scanner, match[1], emit)
            else:
                emit(json.dumps(match[1], ensure_ascii=False))
            yield from scanner.expect(_COLON)
            emit(": ")
        kind, match = yield from scanner.expect(_STRING_START, _WORD, _OPEN)
        if kind == 0:
            yield from _read_quoted(scanner, match[1], emit)
        else:
            emit(PYTHON_CONSTANTS.get(match[1], match[1]))
        if kind == 2:
            brackets.append(match[1])
        while brackets and (closed := (yield from scanner.choose(_CLOSE))):
            emit(closed[1][1])
            brackets.pop()
            kind = 0
        if not brackets:
            return
        if kind != 2:
            yield from scanner.expect(_COMMA)
            emit(", ")


def read_raw_string(scanner: Scanner, closer: str, emit: Emit) -> Waiting[None]:
    emit('"')
    yield from scanner.through(re.escape(closer), lambda raw: emit(json.dumps(raw, ensure_ascii=False)[1:-1]))
    emit('"')


def _read_quoted(scanner: Scanner, quote: str, emit: Emit) -> Waiting[None]:
    if quote == GEMMA_QUOTE:
        yield from read_raw_string(scanner, quote, emit)
        return
    emit('"')
    while (
        escape := (yield from scanner.through(rf"\\.|{quote}", lambda raw: emit(raw.replace('"', '\\"'))))[0]
    ) != quote:
        emit("'" if escape == "\\'" else escape)
    emit('"')


def as_json(literal: str) -> str:
    """The JSON of one whole value."""
    scanner, parts = Scanner(), list[str]()
    scanner.feed(f"{literal}\n")  # a word needs something after it
    scanner.ended = True
    next(read_literal(scanner, parts.append), None)
    return "".join(parts)
