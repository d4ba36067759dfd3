"""The one-line forms of extraction."""

import enum
from collections.abc import Iterable
from typing import Any, TypeVar, Unpack, overload

from structgen.tasks.extraction.classification import Classification, ClassifyKeywords, classification
from structgen.tasks.extraction.pipeline import extraction
from structgen.tasks.extraction.plan import ExtractKeywords, Plan
from structgen.tasks.extraction.steps import Task
from structgen.tasks.generation import GeneratingModel

T = TypeVar("T")
Label = TypeVar("Label", bound=str | enum.Enum)


class ExtractingModel(GeneratingModel):
    @overload
    def extract(self, text: str, output: type[T], **options: Unpack[ExtractKeywords]) -> T: ...
    @overload
    def extract(self, text: str, output: Any, **options: Unpack[ExtractKeywords]) -> Any: ...
    def extract(self, text: str, output: Any, **options: Unpack[ExtractKeywords]) -> Any:
        """The validated value of a Python type, or plain data for a JSON Schema. The options are `Extractor`'s."""
        return Task(extraction(Plan(self, output, options), text, details=False)).result().value

    @overload
    async def aextract(self, text: str, output: type[T], **options: Unpack[ExtractKeywords]) -> T: ...
    @overload
    async def aextract(self, text: str, output: Any, **options: Unpack[ExtractKeywords]) -> Any: ...
    async def aextract(self, text: str, output: Any, **options: Unpack[ExtractKeywords]) -> Any:
        return (await Task(extraction(Plan(self, output, options), text, details=False)).aresult()).value

    def classify(
        self, text: str, labels: Iterable[Label], **options: Unpack[ClassifyKeywords]
    ) -> Classification[Label]:
        """The likeliest label. `labels` are strings, a mapping from strings to their meanings, or an enum."""
        return Task(classification(self, text, labels, **options)).result()

    async def aclassify(
        self, text: str, labels: Iterable[Label], **options: Unpack[ClassifyKeywords]
    ) -> Classification[Label]:
        return await Task(classification(self, text, labels, **options)).aresult()
