"""Generation: a prompt and an output type in, a result or a stream out."""

from structgen.runtime import SavedState, Usage
from structgen.tasks.generation.batches import BatchError
from structgen.tasks.generation.fields import Field
from structgen.tasks.generation.model import GeneratingModel
from structgen.tasks.generation.prompts import GenerateKeywords, Prompt
from structgen.tasks.generation.results import InvalidOutputError, Result, TruncatedError
from structgen.tasks.generation.streams import Event, Stream

__all__ = [
    "BatchError",
    "Event",
    "Field",
    "GenerateKeywords",
    "GeneratingModel",
    "InvalidOutputError",
    "Prompt",
    "Result",
    "SavedState",
    "Stream",
    "TruncatedError",
    "Usage",
]
