"""From what a caller passes to the loop's requests."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias, cast

import numpy as np

from structgen.chat.messages import Message, with_system
from structgen.chat.templates import Prompter
from structgen.engine import Matcher
from structgen.errors import UsageError
from structgen.grammar import Grammar
from structgen.runtime import Hook, OptionKeywords, Options, Request, SavedState
from structgen.runtime.options import check_switch
from structgen.tasks.generation.key_guesses import KeyGuesses
from structgen.tasks.generation.schema_prompt import describe_schema

Prompt: TypeAlias = str | Sequence[Message] | Sequence[int] | SavedState
"""A user's message, OpenAI-shaped messages, token ids, or a prompt that has been evaluated."""

MOST_SAMPLES = 10_000


class GenerateKeywords(OptionKeywords, total=False):
    show_schema: bool
    raw: bool
    negative_prompt: Prompt | None
    state: SavedState | None
    hook: Hook | None


def generation_grammar(output: Any) -> Grammar | None:
    return None if output is None else Grammar.of(output, generation=True, whitespace="compact").for_generation()


def prompt_tokens(
    prompter: Prompter, prompt: Prompt, grammar: Grammar | None, show_schema: bool, raw: bool
) -> list[int]:
    check_switch("show_schema", show_schema)
    check_switch("raw", raw)
    if isinstance(prompt, SavedState):
        return list(prompt.tokens)
    if isinstance(prompt, list | tuple | np.ndarray) and len(prompt) and isinstance(prompt[0], Integral):
        return list(cast(Sequence[int], prompt))
    if raw:
        if not isinstance(prompt, str):
            raise UsageError("with raw=True the prompt must be a string or token ids")
        return prompter.encode_raw(prompt)
    messages = cast(str | Sequence[Message], prompt)
    if show_schema and grammar is not None and grammar.schema is not None:
        messages = with_system(messages, schema_instruction(grammar.schema))
    return prompter.encode(messages)


def schema_instruction(schema: Mapping[str, Any] | bool) -> str:
    return f"Reply with JSON of this type: {describe_schema(schema)}"


def make_requests(
    prompter: Prompter, prompts: Iterable[Prompt], grammar: Grammar | None, samples: int, keywords: Mapping[str, Any]
) -> list[Request]:
    """`samples` requests for each prompt."""
    if not isinstance(samples, int) or not 1 <= samples <= MOST_SAMPLES:
        raise UsageError(f"n must be a whole number from 1 to {MOST_SAMPLES:,}, not {samples!r}")
    rest = dict(keywords)
    show_schema, raw = rest.pop("show_schema", True), rest.pop("raw", False)
    negative, state, hook = (rest.pop(name, None) for name in ("negative_prompt", "state", "hook"))
    options = Options.of(rest)
    if grammar is None and not raw:
        options = dataclasses.replace(options, stop=options.stop_texts + prompter.stop)
    negative_tokens = None if negative is None else prompt_tokens(prompter, negative, grammar, show_schema, raw)
    guesser = None if grammar is None or grammar.schema is None else KeyGuesses(grammar.schema)
    requests = []
    for prompt in prompts:
        tokens = prompt_tokens(prompter, prompt, grammar, show_schema, raw)
        for index in range(samples):
            matcher = None if grammar is None else Matcher(grammar, prompter.vocabulary)
            saved = prompt if isinstance(prompt, SavedState) else state
            own = options.for_sample(index)
            requests.append(
                Request(tokens, matcher, own, hook, negative_prompt=negative_tokens, state=saved, guesser=guesser)
            )
    return requests
