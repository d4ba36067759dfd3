"""Lark grammars, as text or as a parser, to the IR."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import lark

from structgen.errors import GrammarError, UsageError
from structgen.frontends.folding import fold
from structgen.frontends.lark.analysis import Analysis
from structgen.frontends.lark.from_parser import productions_from_parser
from structgen.frontends.lark.from_text import productions_from_text
from structgen.frontends.lark.loading import Source
from structgen.frontends.lark.lowering import Lowering
from structgen.frontends.lark.symbols import External
from structgen.ir import Node, Rule

__all__ = ["External", "LarkGrammar"]


class LarkGrammar:
    def __init__(
        self,
        source: str | lark.Lark,
        start: str | None,
        externals: Mapping[str, External],
        source_path: str | os.PathLike[str] | None,
        import_paths: Iterable[str | os.PathLike[str]],
    ) -> None:
        self.read_tree: Callable[[str], Any] | None = None
        self._supplied = {name: external.root for name, external in externals.items()}
        if isinstance(source, str):
            self._source = Source(source, source_path, import_paths)
            self._productions = productions_from_text(self._source, start or "start", externals)
        elif not isinstance(source, lark.Lark):
            raise GrammarError(f"a Lark grammar must be text or a lark.Lark object, not {type(source).__name__}")
        elif externals:
            raise UsageError("rules can be supplied to a grammar's text, but not to a lark.Lark object")
        else:
            start = start or source.options.start[0]
            self._source = Source(getattr(source, "source_grammar", ""))  # a parser loaded from a file has none
            self._productions = productions_from_parser(source, self._source, start)
            self.read_tree = partial(source.parse, start=start)
        self._analysis = Analysis(self._productions, use_guards=self.read_tree is not None)
        self.ignores_text = bool(self._productions.gap)

    def lower(self, max_ignored: int | None = None, supplied: Mapping[str, Node] | None = None) -> Node:
        """`supplied` stands in for the external rules."""
        root = self.read(max_ignored, supplied)
        # Without ignored text, rules often spell single characters. With it, the terminals already are the lexemes.
        return root if self.ignores_text else fold(Rule(self._productions.start, root))

    def read(self, max_ignored: int | None = None, supplied: Mapping[str, Node] | None = None) -> Node:
        """The same language as `lower`, with every rule kept by name."""
        if max_ignored is not None and max_ignored < 0:
            raise UsageError(f"max_ignored cannot be negative, but is {max_ignored}")
        lowering = Lowering(self._productions, self._analysis, max_ignored, supplied or self._supplied)
        return lowering.lower(lambda rule, cause: self._source.error(rule.name, cause))
