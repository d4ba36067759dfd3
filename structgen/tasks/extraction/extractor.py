"""An output type, a prompt and options, ready for any number of texts."""

from collections.abc import AsyncGenerator, AsyncIterable, Generator, Iterable
from typing import TYPE_CHECKING, Any, Generic, TypeVar, Unpack, overload

from structgen.tasks.extraction.batches import amapped, mapped
from structgen.tasks.extraction.pipeline import extraction
from structgen.tasks.extraction.plan import ExtractKeywords, Plan
from structgen.tasks.extraction.results import Extraction, Failure
from structgen.tasks.extraction.steps import Task
from structgen.tasks.generation import GeneratingModel

if TYPE_CHECKING:
    from structgen.tasks.extraction.streaming import Update

T = TypeVar("T")


class Extractor(Generic[T]):
    """Fills a Python type or a JSON Schema from texts. Any number of threads and asyncio tasks may share one."""

    @overload
    def __init__(self, model: GeneratingModel, output: type[T], **options: Unpack[ExtractKeywords]) -> None: ...
    @overload
    def __init__(
        self: "Extractor[Any]", model: GeneratingModel, output: Any, **options: Unpack[ExtractKeywords]
    ) -> None: ...
    def __init__(self, model: GeneratingModel, output: Any, **options: Unpack[ExtractKeywords]) -> None:
        """The options are those of `generate`, and:

        instructions: what to extract and how, in your words.
        examples: pairs of a text and its value.
        verbatim: every free string must be a span of the text, as if it were annotated `Verbatim`.
        threshold: the least probability of an optional value or a list item; 0 keeps whatever the model writes.
        side_by_side: ask for each optional field on its own. False has the model write one object.
        repairs: how often the model may try again after a validator rejects its answer.
        chunk_tokens: a longer text is split into chunks of this size.
        """
        self._plan = Plan(model, output, options)

    def run(self, text: str) -> Extraction[T]:
        return Task(extraction(self._plan, text)).result()

    async def arun(self, text: str) -> Extraction[T]:
        return await Task(extraction(self._plan, text)).aresult()

    def stream(self, text: str) -> Generator["Update[T]", None, None]:
        """The value as it grows, and each list item once it is valid. The last update has the result."""
        from structgen.tasks.extraction.streaming import updates

        return updates(self._plan, text)

    def astream(self, text: str) -> AsyncGenerator["Update[T]", None]:
        from structgen.tasks.extraction.streaming import aupdates

        return aupdates(self._plan, text)

    def map(
        self, texts: Iterable[str], *, batch_size: int = 8, progress: bool | None = None
    ) -> Generator[Extraction[T] | Failure, None, None]:
        """An outcome for each text, in order, reading at most `batch_size` ahead.

        By default there is a progress bar if standard error is a terminal.
        """
        return mapped(self._plan, texts, batch_size, progress)

    def amap(
        self, texts: Iterable[str] | AsyncIterable[str], *, batch_size: int = 8, progress: bool | None = None
    ) -> AsyncGenerator[Extraction[T] | Failure, None]:
        return amapped(self._plan, texts, batch_size, progress)
