"""`structgen chat`: a conversation in the terminal."""

import contextlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from structgen.cli.exits import ExitCode
from structgen.cli.generate import System, Trace
from structgen.cli.options import ModelOptions, OutputOptions, SamplingOptions
from structgen.cli.terminal import say, show
from structgen.errors import StructgenError, UsageError

if TYPE_CHECKING:
    from structgen.chat.events import Reply
    from structgen.tasks.model import Model

_GREETING = "/reset forgets the conversation, and /exit or Ctrl-D ends it. A line that ends in \\ goes on."


def chat(
    system: System = None,
    thinking: Annotated[
        int | None, Option(min=0, help="Tokens that a reasoning model may think for; 0 turns thinking off.")
    ] = None,
    trace: Trace = False,
    *,
    output: OutputOptions,
    sampling: SamplingOptions,
    model: ModelOptions,
) -> None:
    """Talk with a model. Every answer takes the form that you give, if any.

    structgen chat --system "You are a terse assistant."

    structgen chat --schema recipe.yaml --temperature 0.7
    """
    options = {"output": output.grammar(), "thinking": False if thinking == 0 else thinking, **sampling.keywords()}
    opening = [{"role": "system", "content": system}] if system else []
    history: list[dict[str, Any]] = opening
    interactive, any_cut = sys.stdin.isatty(), False
    with model.load() as loaded:
        if interactive:
            say(f"{loaded.name}. {_GREETING}")
        for text in _turns(interactive):
            if text == "/reset":
                history = opening
                continue
            asked = [*history, {"role": "user", "content": text}]
            try:
                reply = _answer(loaded, asked, options, trace)
            except (StructgenError, KeyboardInterrupt) as error:
                if not interactive:
                    raise
                say(f"error: {error}" if isinstance(error, StructgenError) else "\nStopped.", "red")
            else:
                history = [*asked, reply.message]
                any_cut |= reply.finish_reason == "length"
    if any_cut and not interactive:
        raise Exit(ExitCode.CUT)


def _turns(interactive: bool) -> Iterator[str]:
    if interactive:
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401  Importing it gives input() line editing and history.
    prompt, continuation = ("> ", ". ") if interactive else ("", "")
    try:
        while (text := input(prompt).strip()) != "/exit":
            while text.endswith("\\"):
                text = f"{text[:-1]}\n{input(continuation).rstrip()}"
            if text:
                yield text
    except EOFError:
        return
    except UnicodeDecodeError as error:
        raise UsageError(f"standard input is not {error.encoding} text ({error.reason})") from None


def _answer(model: "Model", messages: list[dict[str, Any]], options: dict[str, Any], trace: bool) -> "Reply":
    from structgen.chat.events import TextDelta, ThinkingDelta

    with model.stream_chat(messages, **options) as stream:
        thinking = False
        for event in stream:
            if isinstance(event, ThinkingDelta):
                say(event.text, "bright_black", end="")
            elif thinking:
                say("")
            thinking = isinstance(event, ThinkingDelta)
            if isinstance(event, TextDelta):
                show(event.text, end="")
        reply = stream.reply
    show("")
    if reply.finish_reason == "length":
        cut = ", ".join(".".join(map(str, path)) for path in reply.cut_fields if path)
        say(f"A limit ended this answer{f', and decided {cut}' * bool(cut)}.", "yellow")
    if trace:
        from structgen.cli.trace import print_trace

        print_trace(reply.completion.tokens, reply.usage, model.vocabulary.pieces)
    return reply
