"""Productions from a grammar's text, with the meaning of lark's Earley parser and `dynamic_complete` lexer.

lark's own expansion of rules doubles with each optional item and never ends on some templates, so the rules
are flattened here, with a helper rule for each group.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from lark import Tree
from lark.exceptions import VisitError
from lark.lexer import TerminalDef
from lark.load_grammar import Grammar as Definitions
from lark.load_grammar import PrepareLiterals, TerminalTreeToPattern

from structgen.errors import GrammarError
from structgen.frontends.lark.loading import Source
from structgen.frontends.lark.patterns import pattern_of
from structgen.frontends.lark.symbols import HELPER_PREFIX, External, Productions, Supplied, Symbol, Terminal
from structgen.limits import Budget

_PLACEHOLDER = "\ue000"
_NAME = re.compile(r"_?(?:[a-z][_a-z0-9]*|[A-Z][_A-Z0-9]*)")
_SPELT_OUT = 8  # larger counts are built by doubling
_STEPS_PER_SYMBOL = 10
_TO_PATTERN = PrepareLiterals() * TerminalTreeToPattern()
_Arguments = Mapping[str, Symbol]


def productions_from_text(source: Source, start: str, externals: Mapping[str, External]) -> Productions:
    for name in externals:
        if not _NAME.fullmatch(name):
            raise GrammarError(f"{name!r} cannot be the name of a Lark rule or terminal")
    definitions = source.load(
        "".join(f'\n{"%override " * source.defines(name)}{name}: "{_PLACEHOLDER}"' for name in externals)
    )
    with source.translating_errors():
        return _Flattener(source, definitions, externals).productions(start)


def _items(option: Tree[Any]) -> list[Any]:
    if option.data == "alias":
        return _items(option.children[0])
    return option.children if option.data == "expansion" else [option]  # %extend adds a whole group


class _Flattener:
    def __init__(self, source: Source, definitions: Definitions, externals: Mapping[str, External]) -> None:
        self._source, self._externals = source, externals
        self._budget = Budget()
        self._terminal_trees = {str(name): tree for name, (tree, _) in definitions.term_defs}
        self._rule_trees = {str(name): (parameters, tree) for name, parameters, tree, _ in definitions.rule_defs}
        self._gap = tuple(Terminal(name, pattern_of(self._compile(name), source)) for name in definitions.ignore)
        self._words: dict[Any, Symbol] = {n: Supplied(n, rule.first_chars, self._gap) for n, rule in externals.items()}
        self._rules: dict[str, Sequence[Sequence[Symbol]]] = {}
        self._names: dict[Any, str] = {}
        self._pending: list[tuple[str, Tree[Any], _Arguments]] = []

    def productions(self, start: str) -> Productions:
        if start not in self._rule_trees or start in self._externals:
            raise GrammarError(f"the grammar has no rule {start!r}; define it, or name another as the start")
        self._rule(start, ())
        for name, tree, arguments in self._pending:
            self._rules[name] = [[self._symbol(item, arguments) for item in _items(option)] for option in tree.children]
        return Productions(start, self._rules, self._gap)

    def _symbol(self, item: Any, arguments: _Arguments) -> Symbol:
        self._budget.spend(_STEPS_PER_SYMBOL, on="expanding the grammar's rules and templates")
        if not isinstance(item, Tree):
            return arguments.get(item.name) or self._named(item.name)
        children: list[Any] = item.children
        head, *rest = children
        if item.data == "value":
            return self._symbol(head, arguments)
        if item.data in ("literal", "range"):
            return self._word(tuple(item.children), item)
        if item.data == "template_usage":
            template = arguments.get(head.name, head.name)
            return self._rule(template, tuple(self._symbol(argument, arguments) for argument in rest))
        if item.data == "expansions":
            name = self._new_helper()
            self._pending.append((name, item, arguments))
            return name
        operator = "?" if item.data == "maybe" else rest[0]
        counts = {"?": (0, 1), "*": (0, None), "+": (1, None)}.get(operator) or (int(rest[1]), int(rest[-1]))
        return self._repeat(self._symbol(head, arguments), *counts)

    def _named(self, name: str) -> Symbol:
        if name in self._words or name in self._terminal_trees:
            return self._word(name, name)
        return name if self._rule_trees[name][0] else self._rule(name, ())  # a template may be an argument

    def _rule(self, name: Any, arguments: tuple[Symbol, ...]) -> str:
        key = (name, arguments)
        if key not in self._names:
            parameters, tree = self._rule_trees.get(name, ((), None))
            if tree is None or len(parameters) != len(arguments):
                raise self._source.error(str(name), f"{name} has no definition with {len(arguments)} parameters")
            self._names[key] = f"{name}{{{len(self._names)}}}" if arguments else str(name)
            self._pending.append((self._names[key], tree, dict(zip(parameters, arguments, strict=True))))
        return self._names[key]

    def _word(self, key: Any, definition: str | Tree[Any]) -> Symbol:
        if key not in self._words:
            terminal = self._compile(definition)
            pattern = pattern_of(terminal, self._source)
            self._words[key] = Terminal(terminal.name, pattern, may_stop_early=True, gap=self._gap)
        return self._words[key]

    def _compile(self, definition: str | Tree[Any]) -> TerminalDef:
        """Has lark join a terminal's parts into one regex, in its own order of alternatives."""
        if isinstance(definition, str):
            name, tree = definition, self._terminal_trees[definition]
        else:
            name, tree = str(definition.children[0]), Tree("value", [definition])
        if tree is None:
            cause = f"{name} is only declared: it comes from a post-lexer, which no grammar can express; define it"
            raise self._source.error(name, cause)
        try:
            pattern = _TO_PATTERN.transform(tree)
        except VisitError as error:
            cause = str(error.orig_exc) or "each end of a range must be one character"
            raise self._source.error(name, f"in terminal {name}: {cause}") from error
        if self._externals and _PLACEHOLDER in pattern.value:
            raise self._source.error(name, f"terminal {name} uses a supplied rule, which only rules can")
        return TerminalDef(name, pattern)

    def _repeat(self, symbol: Symbol, low: int, high: int | None) -> Symbol:
        if high is not None and not 0 <= low <= high:
            raise self._source.error(f"{low}..{high}", f"bad range of counts {low}..{high}")
        key = (symbol, low, high)
        if key not in self._names:
            self._names[key] = name = self._new_helper()
            self._rules[name] = [[symbol] * low, [name, symbol]] if high is None else self._counted(symbol, low, high)
        return self._names[key]

    def _counted(self, symbol: Symbol, low: int, high: int) -> list[list[Symbol]]:
        if high <= _SPELT_OUT:
            return [[symbol] * count for count in range(low, high + 1)]
        if 0 < low < high:
            return [[self._repeat(symbol, low, low), self._repeat(symbol, 0, high - low)]]
        pair = self._repeat(symbol, 2, 2)
        if low:
            return [[self._repeat(pair, low // 2, low // 2), *[symbol] * (low % 2)]]
        if high % 2:
            return [[self._repeat(pair, 0, high // 2), self._repeat(symbol, 0, 1)]]
        return [[], [symbol, self._repeat(symbol, 0, high - 1)]]

    def _new_helper(self) -> str:
        name = f"{HELPER_PREFIX}{len(self._rules)}_{len(self._pending)}"
        self._rules[name] = ()
        return name
