"""The class that users load."""

from structgen.tasks.chat import ChattingModel
from structgen.tasks.extraction import ExtractingModel


class Model(ExtractingModel, ChattingModel):
    """A local language model that gives valid, typed output. One may be called from many threads and from asyncio."""
