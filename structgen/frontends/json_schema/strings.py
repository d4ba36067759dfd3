"""String shapes as terms over the decoded text, and their JSON spelling."""

import json
from functools import lru_cache

from structgen.automata import (
    ANY_CHAR,
    ANY_TEXT,
    NOTHING,
    Term,
    any_of,
    complement,
    concat,
    intersection,
    quoted,
    repeat,
    text,
)
from structgen.frontends.json_schema.formats import FORMATS, format_term, has_format
from structgen.frontends.json_schema.shapes import UNBOUNDED, StringShape
from structgen.frontends.json_schema.spelling import any_spelt
from structgen.frontends.regex import schema_pattern
from structgen.ir import Node, checked, lexeme

_QUOTE = text('"')


def has_string(shape: StringShape) -> bool:
    if shape.values is not None:
        return bool(listed_strings(shape))
    return not (shape.patterns or shape.formats or shape.excluded or shape.low > shape.high) or (
        string_language(shape, False) is not NOTHING
    )


def listed_strings(shape: StringShape) -> list[str]:
    """The values of an enum that meet the shape's other constraints."""
    values = list(shape.values or ())
    if shape.low or shape.high < UNBOUNDED or shape.excluded:
        values = [value for value in values if shape.low <= len(value) <= shape.high and value not in shape.excluded]
    if not "".join(values).isascii():
        values = list(filter(is_encodable, values))
    if shape.patterns or shape.formats:
        terms = _constraints(shape, False)
        values = [value for value in values if all(t.matches(value) for t in terms) and passes_checks(shape, value)]
    return values


def is_encodable(value: str) -> bool:
    """False for a string with a lone surrogate."""
    return value.isascii() or text(value) is not NOTHING


def string_language(shape: StringShape, generation: bool) -> Term:
    """The decoded strings of the shape, but for what `passes_checks` rejects."""
    if shape.values is not None:
        return any_of(listed_strings(shape))
    language = _free_language(shape.low, shape.high, shape.patterns, shape.formats, generation)
    if shape.excluded:
        language = intersection(language, complement(any_of(sorted(shape.excluded))))
    return string_language(shape, False) if generation and language is NOTHING else language


Assertions = tuple[tuple[str, bool], ...]


@lru_cache(maxsize=2048)
def _free_language(low: int, high: int, patterns: Assertions, formats: Assertions, generation: bool) -> Term:
    length = repeat(ANY_CHAR, low, None if high == UNBOUNDED else high)
    terms = _constraints(StringShape(low, high, patterns, formats), generation)
    # Without the terms that count characters, an empty intersection shows in far fewer states.
    endless = intersection(*[term for term in terms if term.most >= ANY_TEXT.most])
    return intersection(intersection(endless, *terms), length)


def _constraints(shape: StringShape, generation: bool) -> list[Term]:
    terms = []
    for source, wanted in shape.patterns:
        pattern = schema_pattern(source)
        terms.append(pattern.matching if wanted else pattern.failing)
    for name, wanted in shape.formats:
        if FORMATS[name].pattern is not None:
            terms.append(format_term(name, generation) if wanted else complement(format_term(name)))
        elif (name, not wanted) in shape.formats:
            terms.append(NOTHING)
    return terms


def needs_check(shape: StringShape) -> bool:
    return shape.values is None and any(FORMATS[name].pattern is None for name, _ in shape.formats)


def passes_checks(shape: StringShape, value: str) -> bool:
    return all(has_format(value, name) == wanted for name, wanted in shape.formats if FORMATS[name].pattern is None)


def string_body(shape: StringShape, generation: bool, span: Term | None = None) -> Term:
    """The shape's strings after their opening quote."""
    if shape.values is not None:
        values = listed_strings(shape)
        return any_spelt(values if span is None else list(filter(span.matches, values)), generation)
    excluded = any_of(sorted(shape.excluded)) if shape.excluded else NOTHING
    for narrowed in (True, False) if generation else (False,):
        language = _free_language(shape.low, shape.high, shape.patterns, shape.formats, narrowed)
        language = language if span is None else intersection(span, language)
        body = quoted(language, excluded=excluded, all_escapes=not generation)
        if body is not NOTHING:
            break
    return body


def string_node(shape: StringShape, generation: bool, span: Term | None = None) -> Node:
    node = lexeme(concat(_QUOTE, string_body(shape, generation, span)))
    if shape.formats and needs_check(shape):
        return checked(node, lambda spelling: passes_checks(shape, json.loads(spelling)))
    return node


def few_texts(term: Term, most: int) -> list[str] | None:
    """Every text of the term, or None if it has more than `most`."""
    texts: list[str] = []
    pending = [("", term)]
    while pending:
        start, rest = pending.pop()
        if rest.nullable:
            texts.append(start)
        for low, high, after in rest.moves():
            if len(texts) + len(pending) + high - low >= most:
                return None
            pending += [(start + chr(code), after) for code in range(low, high + 1)]
    return texts
