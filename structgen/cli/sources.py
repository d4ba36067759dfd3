"""What a command-line argument may name as a schema or a grammar."""

import importlib
import os
import re
import sys
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

from structgen.cli.terminal import say
from structgen.errors import GrammarError, UsageError

if TYPE_CHECKING:
    from structgen.frontends.json_schema import JsonSchema, Report
    from structgen.grammar import Grammar

_PYTHON_NAME = re.compile(r"(?P<module>.+\.py|\w+(?:\.\w+)*):(?P<name>\w+(?:\.\w+)*)")
_GRAMMAR_SUFFIXES = (".lark", ".gbnf", ".regex")
_STARTED_SUFFIXES = (".lark", ".gbnf")
_KEYWORDS_NAMED = 5


def read_grammar(source: str, start: str | None = None) -> "Grammar":
    """The grammar of a file, inline JSON, `module:Name` or a library name. `start` picks a Lark or GBNF rule."""
    from structgen.grammar import Grammar, library_names

    options = {} if start is None else {"start": start}
    is_file = os.path.exists(source)
    if not is_file and source in library_names()["grammars"]:
        return Grammar.from_library(source, **options)
    if options and not source.lower().endswith(_STARTED_SUFFIXES):
        raise UsageError("--start names a rule of a Lark or GBNF grammar, and the source is neither")
    grammar = Grammar.from_file(source, **options) if is_file else Grammar.of(_output(source))
    _point_out_unknown_keywords(grammar.report)
    return grammar


def read_schema(source: str) -> "JsonSchema":
    """The schema of a JSON or YAML file, inline JSON, `module:Name` or a library name."""
    from structgen.frontends.python_types import schema_for

    if source.lower().endswith(_GRAMMAR_SUFFIXES):
        raise UsageError(f"{source} is a grammar, and this command needs a JSON Schema or a Python type")
    schema = schema_for(Path(source) if os.path.exists(source) else _output(source))
    _point_out_unknown_keywords(schema.report)
    return schema


def _point_out_unknown_keywords(report: "Report") -> None:
    """JSON Schema ignores them, so a misspelt keyword is no constraint, and any data file is a schema of anything."""
    from structgen.frontends.json_schema.keywords import Fate

    unknown = [entry for entry in report.unknown if not entry.keyword.startswith("x-")]
    if unknown and {entry.fate for entry in report} <= {Fate.UNKNOWN, Fate.ANNOTATION}:
        words = ", ".join(entry.keyword for entry in unknown[:_KEYWORDS_NAMED])
        raise GrammarError(f"this schema would allow any value: it has only unknown keywords, such as {words}")
    for entry in unknown[:_KEYWORDS_NAMED]:
        say(f"warning: {entry.pointer}/{entry.keyword} is not enforced. {entry.note}".rstrip(), "yellow")
    if len(unknown) > _KEYWORDS_NAMED:
        say(f"warning: nor are {len(unknown) - _KEYWORDS_NAMED:,} more; `structgen check` lists them", "yellow")


def _output(source: str) -> Any:
    from structgen.grammar import library_names, library_schema

    if source.lstrip().startswith("{"):
        return source
    if named := _PYTHON_NAME.fullmatch(source):
        return _imported(named["module"], named["name"])
    names = library_names()
    if source in names["schemas"]:
        return library_schema(source)
    raise UsageError(
        f"there is no file {source}. Give a file, inline JSON, module:Class, or one of the library's "
        + " or ".join(f"{shelf} ({', '.join(entries)})" for shelf, entries in names.items())
    )


def _imported(module: str, name: str) -> Any:
    file = Path(module) if module.endswith(".py") else None
    if file is not None and not file.is_file():
        raise UsageError(f"there is no file {file}")
    sys.path.insert(0, str(file.resolve().parent if file else Path.cwd()))
    try:
        loaded = importlib.import_module(file.stem if file else module)
    except Exception as error:  # The module is the user's program, and can fail in any way.
        raise UsageError(f"cannot import {module}: {type(error).__name__}: {error}") from error
    if file is not None and Path(loaded.__file__ or "").resolve() != file.resolve():
        raise UsageError(f"cannot import {file}: its name is taken by the module {loaded.__name__}, so rename it")
    try:
        return reduce(getattr, name.split("."), loaded)
    except AttributeError:
        raise UsageError(f"{module} defines no {name}") from None
