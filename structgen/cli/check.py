"""`structgen check`: how a source is enforced, or where a text fails it."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from structgen.cli.exits import ExitCode
from structgen.cli.options import SourceOptions
from structgen.cli.terminal import name_of, read_text, show
from structgen.errors import UsageError

if TYPE_CHECKING:
    from structgen.grammar import Grammar


def check(
    given: SourceOptions,
    files: Annotated[list[Path] | None, Argument(help="Texts to check; - is standard input.")] = None,
    text: Annotated[list[str] | None, Option(help="A text to check. Repeat it for more.")] = None,
    lines: Annotated[
        bool, Option("--lines", help="Each line of a file is a text. The default for .jsonl files.")
    ] = False,
    strict: Annotated[bool, Option("--strict", help="Fail if the schema has a keyword that means nothing.")] = False,
) -> None:
    """Show how each keyword of a schema is enforced, or where a text fails.

    structgen check invoice.json

    structgen check invoice.json answer.json more-answers.jsonl

    structgen check --regex '[0-9]{5}' --text 1234x
    """
    grammar = given.grammar()
    failed = strict and bool(grammar.report.unknown)
    if files or text:
        texts = [("--text", each) for each in text or ()]
        saved = [named for path in files or () for named in _texts_in(path, lines)]
        texts += [(name, _as_meant(grammar, each)) for name, each in saved]
        faults = [f"{name}: {fault}" for name, each in texts if (fault := _fault(grammar, each))]
        show("\n".join([*faults, f"{len(texts) - len(faults)} of {len(texts)} match"]))
        failed |= bool(faults)
    elif grammar.schema is None:
        show("The grammar is valid, and masks enforce all of it.")
    else:
        show(str(grammar.report) or "The schema has no keywords, so it allows any JSON value.")
    if failed:
        raise Exit(ExitCode.FAILED)


def _texts_in(path: Path, by_line: bool) -> Iterator[tuple[str, str]]:
    name, content = name_of(path), read_text(path)
    if not by_line and path.suffix.lower() not in (".jsonl", ".ndjson"):
        yield name, content
    elif not content.strip():
        raise UsageError(f"{name} has no lines to check")
    else:
        yield from ((f"{name}:{number}", line) for number, line in enumerate(content.split("\n"), 1) if line.strip())


def _as_meant(grammar: "Grammar", saved: str) -> str:
    """Editors add and remove a file's last line breaks, whatever its grammar says."""
    bare = saved.rstrip("\n")
    if grammar.schema is not None:
        return saved
    return next((text for text in (saved, bare + "\n") if grammar.matches(text)), bare)


def _fault(grammar: "Grammar", text: str) -> str | None:
    from structgen.frontends.json_schema import ValidationError

    if grammar.schema is None:
        mismatch = grammar.mismatch(text)
        return None if mismatch is None else str(mismatch)
    try:
        grammar.parse(text)
    except ValidationError as error:
        return str(error)
    return None
