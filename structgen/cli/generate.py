"""`structgen generate`: one prompt, one answer."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from structgen.cli.options import ModelOptions, OutputOptions, SamplingOptions
from structgen.cli.terminal import STANDARD_INPUT, read_text, say, show
from structgen.errors import UsageError

if TYPE_CHECKING:
    from structgen.grammar import Grammar
    from structgen.tasks.generation import Stream

System = Annotated[str | None, Option(help="A system message.")]
Trace = Annotated[
    bool, Option("--trace", help="Colour each token by who decided it, and show where the model was overruled.")
]


def generate(
    prompt: Annotated[str | None, Argument(help="Without it and --file, standard input is read.")] = None,
    *,
    file: Annotated[
        list[Path] | None, Option("--file", "-f", help="Text to put after the prompt; - is standard input.")
    ] = None,
    system: System = None,
    raw: Annotated[bool, Option("--raw", help="Continue the text, with no chat template.")] = False,
    count: Annotated[int, Option("--count", "-n", min=1, help="Several answers, at temperature 1 unless given.")] = 1,
    hide_schema: Annotated[bool, Option("--hide-schema", help="Keep the schema out of the prompt.")] = False,
    trace: Trace = False,
    output: OutputOptions,
    sampling: SamplingOptions,
    model: ModelOptions,
) -> None:
    """Answer a prompt, in free text or in a form that you give.

    structgen generate "Invent a customer." --schema customer.json --trace

    structgen generate "Is this spam?" --file mail.txt --choice spam --choice ham

    structgen generate "When did Apollo 11 land?" --regex '[0-9]{4}-[0-9]{2}-[0-9]{2}'
    """
    if raw and system is not None:
        raise UsageError("--raw uses no chat template, so there is no place for --system")
    grammar = output.grammar()
    text = _prompt_text(prompt, file or [])
    messages = [{"role": "system", "content": system}, {"role": "user", "content": text}] if system else text
    options = {"raw": raw, "show_schema": not hide_schema, **sampling.keywords()}
    if count > 1:
        options.setdefault("temperature", 1.0)
    with model.load() as loaded:
        streams = loaded.start(messages, grammar, n=count, **options)
        for stream in streams:
            _print(stream, may_stream(grammar))
            if trace:
                from structgen.cli.trace import print_trace

                print_trace(stream.result.tokens, stream.result.usage, loaded.vocabulary.pieces)
    for stream in streams:
        stream.result.require_finished()


def may_stream(grammar: "Grammar | None") -> bool:
    """A program that reads a constrained answer must never get one that a limit wrote, so it waits for the end."""
    return grammar is None or sys.stdout.isatty()


def _prompt_text(prompt: str | None, files: list[Path]) -> str:
    if prompt is None and not files:
        files = [STANDARD_INPUT]
    if STANDARD_INPUT in files and sys.stdin.isatty():
        say("Reading standard input; end it with Ctrl-D.")
    text = "\n\n".join(filter(None, [prompt, *(read_text(path).rstrip("\n") for path in files)]))
    if not text.strip():
        raise UsageError("the prompt is empty")
    return text


def _print(stream: "Stream[Any]", live: bool) -> None:
    if live:
        for event in stream:
            show(event.text, end="")
        show("")
    else:
        (show if stream.result.finish_reason == "stop" else say)(stream.result.text)
