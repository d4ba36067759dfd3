"""A checked schema: the object that lowers it, validates by it and reports on it."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from structgen.automata import Term
from structgen.errors import UsageError
from structgen.frontends.json_schema.closing import checked_keywords
from structgen.frontends.json_schema.documents import parse_document, read_document
from structgen.frontends.json_schema.faults import SchemaFault, too_deep
from structgen.frontends.json_schema.keywords import DRAFTS, UNDECLARED, Draft
from structgen.frontends.json_schema.lowering import Lowering
from structgen.frontends.json_schema.normal_form import Normaliser
from structgen.frontends.json_schema.reader import Reader
from structgen.frontends.json_schema.report import Report, list_entries
from structgen.frontends.json_schema.satisfiability import Satisfiability
from structgen.frontends.json_schema.shapes import Json, Subschema
from structgen.frontends.json_schema.style import Style, Whitespace, choose_style
from structgen.frontends.json_schema.validation import Problem, ValidationError, find_problems
from structgen.ir import Node, Order

if TYPE_CHECKING:
    from referencing import Registry

Source = Mapping[str, Any] | bool | str | Path


class JsonSchema:
    """A schema as data, JSON text or the path of a JSON or YAML file.

    References may name documents in `registry`, files in the folder `base` (by default that of the schema's own
    file) and the metaschemas. `draft` is for a schema that has no `$schema`. Raises `GrammarError` if the schema
    is malformed, unsupported or unsatisfiable.
    """

    def __init__(
        self,
        source: Source,
        *,
        registry: Registry[Any] | Mapping[str, Any] | None = None,
        base: Path | str | None = None,
        draft: str | None = None,
    ) -> None:
        data: Json = source
        if not isinstance(source, dict):
            if isinstance(source, Path):
                data, base = read_document(source), base or source.parent
            elif isinstance(source, str):
                data = parse_document(source)
            elif isinstance(source, Mapping):
                data = dict(source)
        if draft is not None and draft not in DRAFTS:
            raise UsageError(f"draft must be one of {tuple(DRAFTS)}, not {draft!r}")
        self.source: Mapping[str, Any] | bool = data
        self._reader = Reader(data, DRAFTS[draft] if draft else UNDECLARED, registry, Path(base) if base else None)
        self._root = self._reader.read()
        self._lowerings: dict[Style, Lowering] = {}
        if not self._root.plain:
            self._require_value(self._root, self._satisfiability)

    @cached_property
    def _satisfiability(self) -> Satisfiability:
        return Satisfiability(Normaliser())

    def lower(
        self,
        *,
        generation: bool = False,
        key_order: Order | None = None,
        whitespace: Whitespace | None = None,
        undeclared_keys: bool | None = None,
        span: Term | None = None,
        verbatim: bool = False,
        pointer: str = "",
    ) -> Node:
        """The IR of the schema's own language or, with `generation`, of the part that a model should write.

        `key_order`, `whitespace` and `undeclared_keys` override either choice. Strings marked `x-verbatim`, and
        with `verbatim` all free strings, are limited to `span`. `pointer` picks one subschema of the document.
        """
        style = choose_style(generation, key_order, whitespace, undeclared_keys)
        if span is None:
            lowering = self._lowerings.get(style)
            if lowering is None:
                lowering = self._lowerings[style] = Lowering(style, None if self._root.plain else self._satisfiability)
            if not pointer:
                return lowering.value(self._root, "root")
        else:
            lowering = Lowering(style, Satisfiability(self._satisfiability.algebra, span, verbatim))
        with self._satisfiability.algebra.work.job():  # which holds the lock
            root = self._reader.read(pointer) if pointer else self._root
        self._require_value(root, lowering.satisfiability)
        return lowering.value(root, "root")

    def validate(self, value: Any) -> None:
        """Raises `ValidationError` unless the data satisfies the schema."""
        self._validate(value, None)

    def parse(self, text: str) -> Any:
        """The validated value of a JSON text."""
        try:
            value = json.loads(text, object_pairs_hook=_without_repeats, parse_float=_finite, parse_constant=_finite)
            if "\\u" in text or not text.isascii():
                json.dumps(value, ensure_ascii=False).encode()  # fails on a lone surrogate
        except ValueError as error:
            raise ValidationError([Problem((), f"not JSON: {error}")], text) from None
        except RecursionError:
            raise too_deep() from None
        self._validate(value, text)
        return value

    @cached_property
    def report(self) -> Report:
        visited: dict[int, Draft] = {}
        reader = Reader(self.source, self._reader.scope.draft, self._reader.registry, self._reader.base, visited)
        find_checked = partial(checked_keywords, reader.read())
        return Report(list_entries(reader.resolver().documents, visited), find_checked)

    def _validate(self, value: Json, text: str | None) -> None:
        try:
            problems = find_problems(self._root, value)
        except RecursionError:
            raise too_deep() from None
        if problems:
            raise ValidationError(problems, text)

    def _require_value(self, root: Subschema, satisfiability: Satisfiability) -> None:
        with satisfiability.algebra.work.job(at_compile_time=True):
            if satisfiability.holds(root):
                return
            blamed, reason = satisfiability.explain(root)
        within = "" if satisfiability.span is None else " by spans of the text"
        fault = SchemaFault(blamed.raw, None, f"unsatisfiable{within}: {reason}")
        raise fault.located(self._reader.resolver().documents)


def _without_repeats(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("an object has the same key twice")
    return members


def _finite(spelling: str) -> float:
    number = float(spelling)
    if not math.isfinite(number):
        raise ValueError(f"{spelling:.40} is not a finite number")
    return number


def compile_schema(
    source: Source | JsonSchema,
    *,
    registry: Registry[Any] | Mapping[str, Any] | None = None,
    base: Path | str | None = None,
    draft: str | None = None,
    **options: Any,
) -> tuple[JsonSchema, Node]:
    """Checks a schema and lowers it with the other options."""
    schema = source if isinstance(source, JsonSchema) else JsonSchema(source, registry=registry, base=base, draft=draft)
    return schema, schema.lower(**options)
