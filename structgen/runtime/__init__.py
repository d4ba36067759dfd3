"""The one decode loop, on tokens. Read `scheduler`, `loop`, then `writer`."""

from structgen.runtime.errors import ContextOverflowError, DecodeCancelledError, DecodeTimeoutError
from structgen.runtime.job import Job, cancelling
from structgen.runtime.options import OptionKeywords, Options
from structgen.runtime.records import Chunk, Completion, FinishReason, Origin, Stats, Token, Usage
from structgen.runtime.request import Hook, Request, Step
from structgen.runtime.scheduler import Scheduler
from structgen.runtime.state import SavedState

__all__ = [
    "Chunk",
    "Completion",
    "ContextOverflowError",
    "DecodeCancelledError",
    "DecodeTimeoutError",
    "FinishReason",
    "Hook",
    "Job",
    "OptionKeywords",
    "Options",
    "Origin",
    "Request",
    "SavedState",
    "Scheduler",
    "Stats",
    "Step",
    "Token",
    "Usage",
    "cancelling",
]
