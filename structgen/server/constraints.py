"""The grammar that a request asks for, in OpenAI's, llama-server's or vLLM's words.

Every source is compiled from its text alone, with no folder or registry, so none can reach a file or the network.
"""

import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, TypeAlias

from structgen.errors import GrammarError, UsageError
from structgen.grammar import Grammar
from structgen.server.bodies import Body, ResponseFormat
from structgen.server.errors import bad_field

Compiler: TypeAlias = Callable[[str], Grammar]

_ANY_OBJECT = {"type": "object"}
_GRAMMARS_KEPT = 128
_LONGEST_KEPT = 1 << 19
_GBNF_RULE = re.compile(r"^[ \t]*[\w-]+[ \t]*::=", re.MULTILINE)
_LARK_HEADER = re.compile(r"%llguidance\s*\{\s*\}")


def requested_grammar(body: Body) -> Grammar | None:
    found = [(name, compiler, source) for name, compiler, source in _constraints(body) if source is not None]
    if len(found) > 1:
        # JSON mode beside a schema adds nothing, and clients of llama-server send the two together.
        has_schema = any(compiler is _schema and source is not _ANY_OBJECT for _, compiler, source in found)
        found = [entry for entry in found if not (has_schema and entry[2] is _ANY_OBJECT)]
    if not found:
        return None
    (name, compiler, source), *others = found
    if others:
        raise bad_field(others[0][0], f"it cannot go with {name}, since an answer has one form")
    text = source if isinstance(source, str) else json.dumps(source)
    try:
        return (_kept if len(text) <= _LONGEST_KEPT else _compiled)(compiler, text)
    except (GrammarError, UsageError) as error:
        raise bad_field(name, error) from None


def _constraints(body: Body) -> Iterator[tuple[str, Compiler, Any]]:
    yield "response_format", _schema, body.response_format and _schema_in(body.response_format)
    yield "json_schema", _schema, body.json_schema
    yield "grammar", _llama_grammar, body.grammar or None
    yield "guided_json", _schema, body.guided_json
    yield "guided_regex", Grammar.from_regex, body.guided_regex
    yield "guided_choice", _choice, body.guided_choice
    yield "guided_grammar", _gbnf_or_lark, body.guided_grammar
    outputs = body.structured_outputs
    yield "structured_outputs.json", _schema, outputs.content
    yield "structured_outputs.json_object", _schema, _ANY_OBJECT if outputs.json_object else None
    yield "structured_outputs.regex", Grammar.from_regex, outputs.regex
    yield "structured_outputs.choice", _choice, outputs.choice
    yield "structured_outputs.grammar", _gbnf_or_lark, outputs.grammar


def _schema_in(form: ResponseFormat) -> Any:
    schemas = [form.content] * (form.content is not None) + ([form.json_schema.content] if form.json_schema else [])
    if len(schemas) > (form.type != "text"):
        raise bad_field("response_format", f"it has one schema too many for the type {form.type}")
    if not schemas and form.type == "json_schema":
        raise bad_field("response_format.json_schema", "the type json_schema needs a schema")
    if form.type == "json_object" and schemas in ([], [{}]):
        return _ANY_OBJECT
    return schemas[0] if schemas else None


def _compiled(compiler: Compiler, source: str) -> Grammar:
    return compiler(source).for_generation()


_kept = lru_cache(_GRAMMARS_KEPT)(_compiled)


def _schema(source: str) -> Grammar:
    return Grammar.from_json_schema(source, generation=True)


def _choice(source: str) -> Grammar:
    return Grammar.choice(*json.loads(source))


def _llama_grammar(source: str) -> Grammar:
    header = _LARK_HEADER.match(source)
    return Grammar.from_lark(source[header.end() :]) if header else Grammar.from_gbnf(source)


def _gbnf_or_lark(source: str) -> Grammar:
    return Grammar.from_gbnf(source) if _GBNF_RULE.search(source) else Grammar.from_lark(source)
