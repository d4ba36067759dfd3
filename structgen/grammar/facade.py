"""The `Grammar` class. Front ends and emitters are imported by the method that needs them."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from structgen import automata, ir
from structgen.engine import Parser
from structgen.errors import GrammarError, UsageError
from structgen.frontends.json_schema import JsonSchema, Report, compile_schema
from structgen.frontends.python_types import compile_type
from structgen.frontends.regex import python_pattern, python_pattern_to_write
from structgen.grammar.library import library_text
from structgen.grammar.mismatch import TextMismatch, TextMismatchError
from structgen.ir.elements import GrammarElement
from structgen.ir.graphs import bottom_up

if TYPE_CHECKING:
    import lark

_LOADING_OPTIONS = frozenset({"registry", "base", "draft"})


class ExportKeywords(TypedDict, total=False):
    """The keywords of `structgen.emit.to_gbnf` and `to_rules`."""

    approximate: bool
    token_id: Callable[[str], int] | None
    any_order_up_to: int


class Grammar:
    """A set of texts, with a way to read a value from each. It never changes, and threads may share it."""

    def __init__(
        self,
        root: ir.Node,
        *,
        read: Callable[[str], Any] | None = None,
        narrow: Callable[[], ir.Node] | None = None,
        export: Callable[[], ir.Node] | None = None,
        schema: JsonSchema | None = None,
        parts: Iterable[Grammar] = (),
    ) -> None:
        """Use a `from_` constructor.

        `export` gives the root to export. `narrow` gives the one to generate with, from the narrowed `parts`.
        """
        if root is ir.NEVER:
            raise GrammarError("unsatisfiable: no text matches this grammar")
        self.root = root
        self.parser = Parser(root)
        self._read, self._narrow, self._export, self._schema = read, narrow, export, schema
        self._parts = tuple(parts)
        self._narrowed: Grammar | None = None

    @classmethod
    def of(cls, output: Any, **options: Any) -> Grammar:
        """The grammar of a `Grammar`, a `re.Pattern`, a `lark.Lark`, a JSON Schema or a Python type."""
        if isinstance(output, Grammar):
            return output
        if isinstance(output, re.Pattern):
            return cls.from_regex(output)
        if isinstance(output, Mapping | bool | str | Path | JsonSchema):
            return cls.from_json_schema(output, **options)
        if "lark" in sys.modules and isinstance(output, sys.modules["lark"].Lark):
            return cls.from_lark(output)
        return cls.from_type(output, **options)

    @classmethod
    def from_json_schema(cls, schema: Mapping[str, Any] | bool | str | Path | JsonSchema, **options: Any) -> Grammar:
        """The JSON texts of a schema's valid instances. The schema is data, JSON text or the path of a file."""
        return cls._from_schema(*compile_schema(schema, **options), options)

    @classmethod
    def from_type(cls, annotation: Any, **options: Any) -> Grammar:
        """The JSON texts of any type that Pydantic can validate."""
        return cls._from_schema(*compile_type(annotation, **options), options)

    @classmethod
    def _from_schema(cls, schema: JsonSchema, root: ir.Node, options: dict[str, Any]) -> Grammar:
        def narrow() -> ir.Node:
            layout = {name: value for name, value in options.items() if name not in _LOADING_OPTIONS}
            return schema.lower(**{**layout, "generation": True})

        return cls(root, read=schema.parse, narrow=None if "generation" in options else narrow, schema=schema)

    @classmethod
    def from_regex(cls, pattern: str | re.Pattern[str], flags: int = 0) -> Grammar:
        """The texts for which `re.fullmatch` succeeds."""
        root = ir.lexeme(python_pattern(pattern, flags))
        has_digits = r"\d" in (pattern if isinstance(pattern, str) else pattern.pattern)
        return cls(root, narrow=(lambda: ir.lexeme(python_pattern_to_write(pattern, flags))) if has_digits else None)

    @classmethod
    def from_lark(
        cls,
        source: str | lark.Lark,
        start: str | None = None,
        *,
        rules: Mapping[str, Grammar] | None = None,
        source_path: str | os.PathLike[str] | None = None,
        import_paths: Iterable[str | os.PathLike[str]] = (),
        max_ignored: int = 80,
    ) -> Grammar:
        """A Lark grammar's language or, given a parser, texts which that very parser turns into a tree.

        `rules` defines or replaces rules by name. `%import` reads lark's own library, the folders in
        `import_paths` and files beside `source_path`, and nothing else. Generation writes at most `max_ignored`
        characters of ignored text in a row.
        """
        from structgen.frontends.lark import External, LarkGrammar

        supplied = dict(rules or {})
        externals = {name: External(rule.root, rule._first_chars()) for name, rule in supplied.items()}
        loaded = LarkGrammar(source, start, externals, source_path, import_paths)

        def narrow() -> ir.Node:
            return loaded.lower(max_ignored, {name: rule.for_generation().root for name, rule in supplied.items()})

        narrows = supplied or loaded.ignores_text
        return cls(loaded.lower(), read=loaded.read_tree, narrow=narrow if narrows else None, export=loaded.read)

    @classmethod
    def from_gbnf(cls, source: str, start: str = "root", *, rules: Mapping[str, Grammar] | None = None) -> Grammar:
        """A llama.cpp grammar's language. `rules` defines names that the source only uses."""
        from structgen.frontends.gbnf import lower_gbnf, read_gbnf

        supplied = dict(rules or {})
        roots = {name: rule.root for name, rule in supplied.items()}

        def narrow() -> ir.Node:
            return lower_gbnf(source, start, {name: rule.for_generation().root for name, rule in supplied.items()})

        keeping_names = partial(read_gbnf, source, start, roots)
        return cls(lower_gbnf(source, start, roots), narrow=narrow if supplied else None, export=keeping_names)

    @classmethod
    def from_rules(
        cls, rules: Sequence[Sequence[GrammarElement | tuple[int, int]]], start_rule_index: int = 0
    ) -> Grammar:
        """The language of llama.cpp's element rules."""
        from structgen.frontends.element_rules import lower_rules

        return cls(lower_rules(rules, start_rule_index))

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **options: Any) -> Grammar:
        """A `.lark`, `.gbnf` or `.regex` file; any other is read as a JSON Schema."""
        path = Path(path)
        suffix = path.suffix.lower()
        if suffix not in (".lark", ".gbnf", ".regex"):
            return cls.from_json_schema(path, **options)
        try:
            source = path.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise UsageError(f"cannot read {path} as UTF-8 text: {error}") from error
        if suffix == ".lark":
            return cls.from_lark(source, source_path=path, **options)
        if suffix == ".gbnf":
            return cls.from_gbnf(source, **options)
        pattern = "\n".join(line for line in source.split("\n") if line.strip())
        if not pattern:
            raise GrammarError(f"{path} holds no regex")
        if pattern != pattern.strip():
            raise GrammarError(f"the regex in {path} begins or ends with a space; remove it, or write [ ] for one")
        return cls.from_regex(pattern, **options)

    @classmethod
    def from_library(cls, name: str, **options: Any) -> Grammar:
        """One of the grammars and schemas that `library_names` lists."""
        shelf, source = library_text(name, "grammars", "schemas")
        return cls.from_lark(source, **options) if shelf == "grammars" else cls.from_json_schema(source, **options)

    @classmethod
    def literal(cls, text: str) -> Grammar:
        return cls(ir.literal(text))

    @classmethod
    def until(cls, marker: str) -> Grammar:
        """Free text up to and including the first `marker`."""
        return cls(ir.lexeme(automata.until(marker)))

    @classmethod
    def span_of(cls, text: str) -> Grammar:
        """Any part of `text` but the empty one."""
        return cls(ir.lexeme(automata.span_of(text)))

    @classmethod
    def choice(cls, *options: Grammar | str) -> Grammar:
        """Any one of the options. Here, as in all combinations, a string stands for itself."""
        return cls._combine(ir.choice, options)

    @classmethod
    def sequence(cls, *parts: Grammar | str) -> Grammar:
        return cls._combine(ir.sequence, parts)

    def repeat(self, low: int = 0, high: int | None = None, *, separator: Grammar | str = "") -> Grammar:
        """This grammar `low` to `high` times; None is no upper bound."""
        if low < 0 or (high is not None and high < low):
            raise UsageError(f"cannot repeat from {low} to {high} times")
        return self._combine(partial(_separated, low, high), [self, separator])

    def optional(self) -> Grammar:
        return self.repeat(0, 1)

    def __or__(self, other: Grammar | str) -> Grammar:
        return self.choice(self, other)

    def __ror__(self, other: str) -> Grammar:
        return self.choice(other, self)

    def __add__(self, other: Grammar | str) -> Grammar:
        return self.sequence(self, other)

    def __radd__(self, other: str) -> Grammar:
        return self.sequence(other, self)

    @classmethod
    def _combine(cls, build: Callable[..., ir.Node], parts: Sequence[Grammar | str]) -> Grammar:
        for part in parts:
            if not isinstance(part, Grammar | str):
                raise UsageError(f"a part must be a Grammar or a string, not {part!r}; Grammar.of() makes one")

        def narrow() -> ir.Node:
            return build(*[_root(part if isinstance(part, str) else part.for_generation()) for part in parts])

        narrowing = [part for part in parts if isinstance(part, Grammar) and part._narrow]
        return cls(build(*map(_root, parts)), narrow=narrow if narrowing else None, parts=narrowing)

    def for_generation(self) -> Grammar:
        """The part of the language that a model should write: one JSON layout, bounded ignored text, 0 to 9."""
        if self._narrow is not None and self._narrowed is None:
            # Parts come first, since a grammar that was built in a loop is too deep for recursion.
            for each in bottom_up([self], lambda grammar: () if grammar._narrowed else grammar._parts):
                if each._narrow is not None and each._narrowed is None:
                    each._narrowed = Grammar(each._narrow(), read=each._read, schema=each._schema)
        return self._narrowed or self

    def matches(self, text: str) -> bool:
        return bool(self.parser.matches(text))

    def mismatch(self, text: str) -> TextMismatch | None:
        """Where the text fails and what could come there; None if it matches."""
        found = self.parser.mismatch(text)
        return None if found is None else TextMismatch(text, found.offset, found.expected, found.may_end)

    def parse(self, text: str) -> Any:
        """The text's value: validated data for a schema or a type, the tree for a `lark.Lark`, else the text."""
        if self._schema is None and (mismatch := self.mismatch(text)):
            raise TextMismatchError(mismatch)
        return self.value_of(text)

    def value_of(self, text: str) -> Any:
        """`parse`, for a text that a matcher has accepted: it is not matched again."""
        return text if self._read is None else self._read(text)

    @property
    def schema(self) -> Mapping[str, Any] | bool | None:
        """The JSON Schema, if the source is a schema or a type."""
        return None if self._schema is None else self._schema.source

    @property
    def report(self) -> Report:
        """How each keyword of a schema is enforced. Other sources are masked in full, so theirs is empty."""
        return Report(()) if self._schema is None else self._schema.report

    def to_gbnf(self, **options: Unpack[ExportKeywords]) -> str:
        """Text for stock llama.cpp. It may allow less than this grammar, and more only if `approximate`."""
        from structgen.emit import to_gbnf

        return to_gbnf(self._exported_root(), **options)

    def to_rules(self, **options: Unpack[ExportKeywords]) -> tuple[list[list[GrammarElement]], int]:
        """The element rules of `to_gbnf`, and the start rule's index."""
        from structgen.emit import to_rules

        return to_rules(self._exported_root(), **options)

    def _exported_root(self) -> ir.Node:
        return self.root if self._export is None else self._export()

    def _first_chars(self) -> automata.CharSet:
        found = self.parser.mismatch("\ud800")  # no grammar matches a lone surrogate
        assert found is not None
        return found.expected


def _root(part: Grammar | str) -> ir.Node:
    return ir.literal(part) if isinstance(part, str) else part.root


def _separated(low: int, high: int | None, item: ir.Node, separator: ir.Node) -> ir.Node:
    if separator is ir.SKIP or high == 0:
        return ir.repeated(item, low, high)
    more = ir.repeated(ir.sequence(separator, item), max(low - 1, 0), high and high - 1)
    return ir.repeated(ir.sequence(item, more), min(low, 1), 1)
