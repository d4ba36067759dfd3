"""Productions from a `lark.Lark` object, narrowed to what its own lexer and parser accept."""

from collections import defaultdict
from collections.abc import Callable

import lark
from lark.grammar import Rule

from structgen.errors import GrammarError
from structgen.frontends.lark.competition import Competition
from structgen.frontends.lark.lalr import LalrTable
from structgen.frontends.lark.loading import Source
from structgen.frontends.lark.patterns import pattern_of
from structgen.frontends.lark.symbols import Barrier, Productions, Symbol, Terminal
from structgen.frontends.regex.syntax import Expression

_Lexing = tuple[Callable[[Rule, int], Terminal], tuple[Terminal, ...]]
"""The terminal at each place in a production, and the gap that begins the text."""


def productions_from_parser(parser: lark.Lark, source: Source, start: str) -> Productions:
    options = parser.options
    if options.postlex is not None:
        raise GrammarError("this parser has a post-lexer, such as an indenter, which no grammar can express")
    if options.parser is None or options.use_bytes or not isinstance(options.lexer, str):
        raise GrammarError("only a parser of text with one of lark's own lexers can be used as a grammar")
    if start not in options.start:
        raise GrammarError(f"the parser starts at {' or '.join(map(repr, options.start))}, not at {start!r}")
    patterns = {terminal.name: pattern_of(terminal, source, options.g_regex_flags) for terminal in parser.terminals}
    table = LalrTable(parser, start) if options.parser == "lalr" else None
    if options.lexer.startswith("dynamic"):
        terminal_at, gap = _dynamic_lexing(parser, patterns)
    else:
        terminal_at, gap = _basic_lexing(parser, patterns, table if options.lexer == "contextual" else None)

    rules: defaultdict[str, list[list[Symbol]]] = defaultdict(list)
    for rule in parser.rules:
        body: list[Symbol] = []
        for index, symbol in enumerate(rule.expansion):
            if symbol.is_term and symbol.name not in patterns:
                raise source.error(symbol.name, f"{symbol.name} is only declared, so no text can give it; define it")
            body.append(terminal_at(rule, index) if symbol.is_term else str(symbol.name))
        if table and table.barred[rule]:
            body.append(Barrier(frozenset(table.barred[rule])))
        rules[str(rule.origin.name)].append(body)
    return Productions(start, dict(rules), gap)


def _dynamic_lexing(parser: lark.Lark, patterns: dict[str, Expression]) -> _Lexing:
    gap = tuple(Terminal(name, patterns[name]) for name in parser.lexer_conf.ignore)
    is_complete = parser.options.lexer == "dynamic_complete"
    terminals = {name: Terminal(name, pattern, is_complete, gap=gap) for name, pattern in patterns.items()}
    return lambda rule, index: terminals[rule.expansion[index].name], gap


def _basic_lexing(parser: lark.Lark, patterns: dict[str, Expression], contexts: LalrTable | None) -> _Lexing:
    ignored = list(parser.lexer_conf.ignore)
    competition = Competition(parser.lexer_conf, patterns)
    first_gap = competition.gap(contexts.expected_first() if contexts else patterns.keys())

    def terminal_at(rule: Rule, index: int) -> Terminal:
        name = rule.expansion[index].name
        if name in ignored:  # the parser never sees it
            return Terminal(name, patterns[name], rivals=(patterns[name],))
        if contexts is None:
            return competition.terminal(name, patterns.keys(), first_gap)
        gap = competition.gap(contexts.expected_after(rule, index))
        return competition.terminal(name, contexts.competitors(rule, index), gap)

    return terminal_at, first_gap
