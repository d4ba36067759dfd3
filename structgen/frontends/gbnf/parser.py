"""Parses GBNF. Whatever llama.cpp loads keeps its meaning; a rule also runs on until the next `name ::=`."""

import re
from dataclasses import dataclass, field

from structgen.automata import ANY_CHAR, chars
from structgen.errors import GrammarError
from structgen.frontends.context_free import STEPS_PER_ITEM, STEPS_PER_RULE
from structgen.frontends.gbnf.characters import read_class, read_literal
from structgen.frontends.syntax_errors import syntax_error
from structgen.ir import SKIP, Node, Rule, Tokens, choice, lexeme, literal, repeated, sequence
from structgen.ir.elements import LARGEST_VALUE
from structgen.limits import LIMITS, Budget

_SPACE = re.compile(r"(?:\s+|#[^\r\n]*)*+")
_NAME = re.compile(r"[\w-]+")
_DEFINITION = re.compile(r"([\w-]++)\s*::=")
_MISTYPED_DEFINITION = re.compile(r":+=|=|:|→|>")
_COUNTS = re.compile(r"\{(\d{1,30})?(?:(,)(\d{1,30})?)?\}", re.ASCII)
_BRACES = re.compile(r"\{(?:[\d,\s]+|#[^\r\n]*)*+\}?")
_COMMENT_OR_SPACE = re.compile(r"#[^\r\n]*|(?<!\d)\s+|\s+(?![\s\d])")
_TOKEN_IDS = re.compile(r"<\[([^\]>\r\n]*)\]>")
_ID_RANGE = re.compile(r"\s*(\d{1,30})\s*(?:-\s*(\d{1,30})\s*)?", re.ASCII)
_TOKEN_TEXT = re.compile(r"<[^>\r\n\0]*>")
_POSTFIX = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_STOCK_NESTING = 256
"""llama.cpp loads this many groups inside one another."""


@dataclass
class _Group:
    opened_at: int
    options: list[Node] = field(default_factory=list)
    items: list[Node] = field(default_factory=list)

    def end_option(self) -> None:
        self.options.append(sequence(*self.items))
        self.items = []

    def close(self) -> Node:
        self.end_option()
        return choice(*self.options)


class Definitions:
    """Every rule that a source defines or uses, and where."""

    def __init__(self, source: str) -> None:
        self.rules: dict[str, Rule] = {}
        self.defined_at: dict[str, int] = {}
        self.first_seen_at: dict[str, int] = {}
        self._source, self._position, self._budget = source, 0, Budget()
        while self._skip_space():
            self._read_definition()

    def _error(self, cause: str, offset: int | None = None) -> GrammarError:
        return syntax_error(self._source, self._position if offset is None else offset, cause)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._source, self._position):
            self._position = match.end()
        return match

    def _skip_space(self) -> str:
        """Move past space and comments, and give the character there, if any."""
        self._take(_SPACE)
        return self._source[self._position : self._position + 1]

    def _rule(self, name: str, offset: int) -> Rule:
        if name not in self.rules:
            self.rules[name], self.first_seen_at[name] = Rule(name), offset
        return self.rules[name]

    def _read_definition(self) -> None:
        self._budget.spend(STEPS_PER_RULE, on="reading the GBNF text")
        head = self._take(_DEFINITION)
        if head is None:
            if name := self._take(_NAME):
                raise self._error(f"expected ::= after the rule name {name[0]!r}")
            raise self._error("expected a rule, as in: root ::= ...")
        rule = self._rule(head[1], head.start())
        self.defined_at[head[1]] = head.start()
        rule.body = self._read_body()

    def _read_body(self) -> Node:
        groups = [_Group(self._position)]
        while (character := self._skip_space()) and not _DEFINITION.match(self._source, self._position):
            group, start = groups[-1], self._position
            self._budget.spend(STEPS_PER_ITEM, on="reading the GBNF text")
            if character not in "()|;*+?{":
                group.items.append(self._read_atom(character))
                continue
            self._position += 1
            if character == "(":
                if len(groups) > max(LIMITS.nesting, _STOCK_NESTING):
                    raise LIMITS.exceeded("nesting", "the depth of groups in the GBNF text")
                groups.append(_Group(start))
            elif character == ")":
                if len(groups) == 1:
                    raise self._error("this ) closes no group", start)
                groups.pop()
                groups[-1].items.append(group.close())
            elif character == "|":
                group.end_option()
            elif character == ";":
                break
            elif not group.items:
                raise self._error(f"{character} has nothing before it to repeat", start)
            else:
                group.items[-1] = repeated(group.items[-1], *(_POSTFIX.get(character) or self._read_counts(start)))
        if len(groups) > 1:
            raise self._error("this ( is never closed", groups[-1].opened_at)
        return groups[0].close()

    def _read_atom(self, character: str) -> Node:
        start = self._position
        if character in "\"'":
            characters, self._position = read_literal(self._source, start)
            return literal(characters)
        if character == "[":
            members, self._position = read_class(self._source, start)
            if members is None and self._source.startswith(("*", "+", "?", "{"), self._position):
                raise self._error("this class is empty; write . for any character, and \\] for a bracket", start)
            return SKIP if members is None else lexeme(chars(members))
        if character == ".":
            self._position += 1
            return lexeme(ANY_CHAR)
        if character in "<!":
            return self._read_token()
        if name := self._take(_NAME):
            return self._rule(name[0], start)
        if _MISTYPED_DEFINITION.match(self._source, start):
            raise self._error(f"unexpected {character!r}; a rule is written name ::= body")
        raise self._error(f"unexpected {character!r}; put literal text in double quotes")

    def _read_counts(self, start: int) -> tuple[int, int | None]:
        self._position = start
        braces = self._take(_BRACES)
        counts = braces and _COUNTS.fullmatch(_COMMENT_OR_SPACE.sub("", braces[0]))
        if not counts or not (counts[1] or counts[3]):
            raise self._error("a count is written {m}, {m,}, {,n} or {m,n}", start)
        low = int(counts[1] or 0)
        high = low if not counts[2] else int(counts[3]) if counts[3] else None
        if high is not None and high < low:
            raise self._error(f"at least {low} and at most {high} repeats is impossible", start)
        return low, high

    def _read_token(self) -> Node:
        start = self._position
        negated = self._source[start] == "!"
        self._position += negated
        if not self._source.startswith("<[", self._position):
            if piece := self._take(_TOKEN_TEXT):
                return Tokens(pieces=[piece[0]], negated=negated)
            raise self._error("a token is written <text> or <[id]>, with ! before it for any other token", start)
        listed = self._take(_TOKEN_IDS)
        ranges = []
        for entry in listed[1].split(",") if listed else [""]:
            ids = _ID_RANGE.fullmatch(entry)
            if ids is None:
                raise self._error("token ids are written <[7]> or <[1,5-9]>", start)
            low, high = int(ids[1]), int(ids[2] or ids[1])
            if high < low:
                raise self._error(f"the token range {low}-{high} runs backward", start)
            if high > LARGEST_VALUE:
                raise self._error(f"{high} is too large for a token id", start)
            ranges.append((low, high))
        return Tokens(ranges, negated=negated)
