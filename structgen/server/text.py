"""/v1/completions: a text continued as it is, with no chat template."""

from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack
from itertools import accumulate
from typing import Any

from structgen.runtime import Token
from structgen.server.bodies import TextBody
from structgen.server.constraints import requested_grammar
from structgen.server.errors import bad_field
from structgen.server.sampling import generation_options
from structgen.server.settings import Settings
from structgen.server.wire import Json, ending, envelope, text_of, usage_of
from structgen.tasks.generation import GeneratingModel, Result, Stream

_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class TextAnswer:
    """Making one starts the answers, or refuses the request."""

    def __init__(self, body: TextBody, model: GeneratingModel, settings: Settings) -> None:
        if body.echo and body.logprobs is not None:
            raise bad_field("echo", "this server gives no log-probabilities for the prompt, so leave out logprobs")
        if not all(body.prompts):
            raise bad_field("prompt", "it is empty")
        self._body, self._model = body, model
        self._head = envelope("text_completion", "cmpl", model.name)
        grammar, options = requested_grammar(body), generation_options(body, settings, model.vocabulary)
        self._streams: list[Stream[Any]] = []
        self._prompts: list[str] = []
        with ExitStack() as started:
            for prompt in body.prompts:
                given = model.prompter.tokenize(prompt) if body.parse_special and isinstance(prompt, str) else prompt
                streams = model.start(given, grammar, n=body.n, raw=True, logprobs=body.logprobs, **options)
                self._streams += map(started.enter_context, streams)
                self._prompts += [prompt if isinstance(prompt, str) else model.vocabulary.decode(prompt)] * body.n
            started.pop_all()
        self._offsets = [len(prompt) for prompt in self._prompts]

    def close(self) -> None:
        for stream in self._streams:
            stream.close()

    async def whole(self) -> Json:
        choices = []
        for index, stream in enumerate(self._streams):
            result = await stream
            text = self._prompts[index] * self._body.echo + result.text
            choices.append(self._choice(index, text, result.tokens) | _ending(result))
        return self._head | {"choices": choices, "usage": self._usage()}

    async def chunks(self) -> AsyncIterator[Json]:
        for index, prompt in enumerate(self._prompts if self._body.echo else ()):
            yield self._head | {"choices": [self._choice(index, prompt, ())]}
        turns = deque(enumerate(self._streams))
        while turns:  # The answers advance together, so a chunk of each in turn keeps up with them all.
            index, stream = turns.popleft()
            if (event := await anext(stream, None)) is None:
                choice = self._choice(index, "", ()) | _ending(await stream)
            else:
                choice = self._choice(index, event.text, event.tokens)
                turns.append((index, stream))
            yield self._head | {"choices": [choice]}
        if self._body.stream_options.include_usage:
            yield self._head | {"choices": [], "usage": self._usage()}

    def _usage(self) -> Json:
        return usage_of([stream.result.usage for stream in self._streams], self._body.n)

    def _choice(self, index: int, text: str, tokens: Sequence[Token]) -> Json:
        logprobs = None if self._body.logprobs is None else self._logprobs(index, tokens)
        return {"index": index, "text": text, "logprobs": logprobs, "finish_reason": None}

    def _logprobs(self, index: int, tokens: Sequence[Token]) -> Json:
        pieces = self._model.vocabulary.pieces
        characters = (len(token.piece.translate(None, _CONTINUATION_BYTES)) for token in tokens)
        *offsets, self._offsets[index] = accumulate(characters, initial=self._offsets[index])
        return {
            "tokens": [text_of(token.piece) for token in tokens],
            "token_logprobs": [token.logprob for token in tokens],
            "top_logprobs": [
                {text_of(pieces[id]): score for id, score in (*token.alternatives, (token.id, token.logprob))}
                for token in tokens
            ],
            "text_offset": offsets,
            "origins": [token.origin for token in tokens],
        }


def _ending(result: Result[Any]) -> Json:
    return ending(result.finish_reason, result.cut_fields if result.is_json else ())
