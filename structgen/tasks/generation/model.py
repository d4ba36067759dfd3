"""A loaded model that generates. Every call here is a thin form of `start`."""

import asyncio
import weakref
from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeVar, Unpack, overload

from structgen.backends.context_settings import ContextSettings
from structgen.backends.sources import ModelSource
from structgen.chat.templates import ChatTemplate, Prompter
from structgen.errors import UsageError
from structgen.runtime import SavedState, Scheduler
from structgen.tasks.generation.batches import all_results, await_all_results
from structgen.tasks.generation.prompts import (
    GenerateKeywords,
    Prompt,
    generation_grammar,
    make_requests,
    prompt_tokens,
)
from structgen.tasks.generation.results import Result
from structgen.tasks.generation.streams import Stream

T = TypeVar("T")


class GeneratingModel:
    """Any number of threads and asyncio tasks may call one model. Their requests share forward passes."""

    def __init__(
        self,
        source: ModelSource | None = None,
        *,
        revision: str | None = None,
        quantization: str | None = None,
        threads: int | None = None,
        context_size: int | None = None,
        max_sequences: int | None = None,
        gpu_layers: int | None = None,
        rope_base: float | None = None,
        rope_scale: float | None = None,
        flash_attention: bool = True,
        chat_template: ChatTemplate | str | None = None,
    ) -> None:
        """Load a .gguf file, a hub repository, a safetensors folder or a `llama_cpp.Llama`.

        `context_size` is the number of tokens that all running requests hold between them.
        """
        from structgen.backends.context_llama import LlamaContext
        from structgen.backends.weights import load_weights

        settings = ContextSettings(threads, context_size, max_sequences, rope_base, rope_scale, flash_attention)
        weights = load_weights(source, revision=revision, quantization=quantization, gpu_layers=gpu_layers)
        self.name = weights.name
        self.vocabulary = weights.vocabulary
        self.prompter = Prompter(weights.vocabulary, chat_template or weights.chat_template)
        self.scheduler = Scheduler(LlamaContext(weights, settings), weights.vocabulary)
        self._finalizer = weakref.finalize(self, self.scheduler.close)

    @property
    def context_size(self) -> int:
        return self.scheduler.context_size

    def close(self) -> None:
        """Cancel what is running and free the model's memory."""
        self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    @overload
    def generate(self, prompt: Prompt, output: None = None, **options: Unpack[GenerateKeywords]) -> Result[str]: ...
    @overload
    def generate(self, prompt: Prompt, output: type[T], **options: Unpack[GenerateKeywords]) -> Result[T]: ...
    @overload
    def generate(self, prompt: Prompt, output: Any, **options: Unpack[GenerateKeywords]) -> Result[Any]: ...
    def generate(self, prompt: Prompt, output: Any = None, **options: Unpack[GenerateKeywords]) -> Result[Any]:
        """Answer a prompt. `output` is a type, a JSON Schema, a `re.Pattern`, a `Grammar`, or None for free text."""
        return self.stream(prompt, output, **options).result

    @overload
    async def agenerate(
        self, prompt: Prompt, output: None = None, **options: Unpack[GenerateKeywords]
    ) -> Result[str]: ...
    @overload
    async def agenerate(self, prompt: Prompt, output: type[T], **options: Unpack[GenerateKeywords]) -> Result[T]: ...
    @overload
    async def agenerate(self, prompt: Prompt, output: Any, **options: Unpack[GenerateKeywords]) -> Result[Any]: ...
    async def agenerate(self, prompt: Prompt, output: Any = None, **options: Unpack[GenerateKeywords]) -> Result[Any]:
        return await (await asyncio.to_thread(self.stream, prompt, output, **options))

    def stream(self, prompt: Prompt, output: Any = None, **options: Unpack[GenerateKeywords]) -> Stream[Any]:
        """Start an answer and follow it, with `for` or `async for`."""
        return self.start(prompt, output, **options)[0]

    astream = stream

    def sample(
        self, prompt: Prompt, output: Any = None, *, n: int, **options: Unpack[GenerateKeywords]
    ) -> list[Result[Any]]:
        """`n` answers from one evaluation of the prompt. The temperature is 1 unless given."""
        return all_results(self._start([prompt], output, n, _varied(n, options)))

    async def asample(
        self, prompt: Prompt, output: Any = None, *, n: int, **options: Unpack[GenerateKeywords]
    ) -> list[Result[Any]]:
        return await await_all_results(await asyncio.to_thread(self._start, [prompt], output, n, _varied(n, options)))

    def generate_all(
        self, prompts: Iterable[Prompt], output: Any = None, **options: Unpack[GenerateKeywords]
    ) -> list[Result[Any]]:
        """An answer for each prompt, in order, decoded side by side. A `BatchError` keeps those that succeeded."""
        return all_results(self._start(prompts, output, 1, options))

    async def agenerate_all(
        self, prompts: Iterable[Prompt], output: Any = None, **options: Unpack[GenerateKeywords]
    ) -> list[Result[Any]]:
        return await await_all_results(await asyncio.to_thread(self._start, prompts, output, 1, options))

    def start(
        self, prompt: Prompt, output: Any = None, *, n: int = 1, **options: Unpack[GenerateKeywords]
    ) -> list[Stream[Any]]:
        """Start `n` answers without waiting for them. A request that cannot be met is refused here."""
        return self._start([prompt], output, n, options)

    def _start(self, prompts: Iterable[Prompt], output: Any, n: int, options: Mapping[str, Any]) -> list[Stream[Any]]:
        if isinstance(prompts, str | bytes | Mapping) or not isinstance(prompts, Iterable):
            raise UsageError(f"give a list of prompts, not one {type(prompts).__name__}")
        grammar = generation_grammar(output)
        requests = make_requests(self.prompter, prompts, grammar, n, options)
        return [Stream(job, grammar, self) for job in self.scheduler.submit_all(requests)]

    def evaluate(
        self,
        prompt: Prompt,
        output: Any = None,
        *,
        show_schema: bool = True,
        raw: bool = False,
        timeout: float | None = None,
    ) -> SavedState:
        """Evaluate a prompt as `generate` would. Use the state as a prompt, or as `state=` for a similar one."""
        tokens = prompt_tokens(self.prompter, prompt, generation_grammar(output), show_schema, raw)
        return self.scheduler.evaluate(tokens, timeout=timeout)


def _varied(samples: int, options: Mapping[str, Any]) -> Mapping[str, Any]:
    return options if samples == 1 else {"temperature": 1.0, **options}
