"""`structgen chat`: a conversation in the terminal."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from structgen.cli.exits import ExitCode
from structgen.cli.generate import System, Trace, may_stream
from structgen.cli.options import ModelOptions, OutputOptions, SamplingOptions
from structgen.cli.terminal import say, show
from structgen.cli.turns import INSTRUCTIONS, RESET, piped_turns, typed_turns
from structgen.errors import StructgenError

if TYPE_CHECKING:
    from structgen.chat.events import Reply
    from structgen.tasks.model import Model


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
            say(f"{loaded.name}. {INSTRUCTIONS}")
        for text in typed_turns() if interactive else piped_turns():
            if text == RESET:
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


def _answer(model: "Model", messages: list[dict[str, Any]], options: dict[str, Any], trace: bool) -> "Reply":
    from structgen.chat.events import TextDelta, ThinkingDelta

    live = may_stream(options["output"])
    with model.stream_chat(messages, **options) as stream:
        thinking = False
        for event in stream:
            if isinstance(event, ThinkingDelta):
                say(event.text, "bright_black", end="")
            elif thinking:
                say("")
            thinking = isinstance(event, ThinkingDelta)
            if isinstance(event, TextDelta) and live:
                show(event.text, end="")
        reply = stream.reply
    if live:
        show("")
    else:
        (say if reply.finish_reason == "length" else show)(reply.content)
    if reply.finish_reason == "length":
        cut = ", ".join(".".join(map(str, path)) for path in reply.cut_fields if path)
        say(f"A limit ended this answer{f', and decided {cut}' * bool(cut)}.", "yellow")
    if trace:
        from structgen.cli.trace import print_trace

        print_trace(reply.completion.tokens, reply.usage, model.vocabulary.pieces)
    return reply
