"""Valid, typed output from local language models."""

from importlib import import_module
from typing import TYPE_CHECKING

from structgen.errors import (
    DeadEndError,
    GrammarError,
    LimitError,
    ModelError,
    StructgenError,
    TokenError,
    UsageError,
)
from structgen.limits import LIMITS, Limits

if TYPE_CHECKING:
    from structgen.backends.vocabulary import Vocabulary
    from structgen.chat.events import Reply, ToolCall
    from structgen.chat.templates import ChatTemplate
    from structgen.chat.tools import Tool
    from structgen.engine import Matcher, fill_bitmasks
    from structgen.frontends.json_schema import JsonSchema, ValidationError
    from structgen.frontends.python_types import Verbatim
    from structgen.grammar import Grammar, TextMismatch, TextMismatchError, library_names, library_schema
    from structgen.ir.elements import ElementType, GrammarElement
    from structgen.runtime import ContextOverflowError, DecodeTimeoutError
    from structgen.tasks.agent import Agent, AgentError
    from structgen.tasks.extraction import Classification, Extraction, ExtractionError, Extractor, Failure, review_page
    from structgen.tasks.generation import BatchError, Result, SavedState, TruncatedError, Usage
    from structgen.tasks.model import Model

# Each of these is imported on first use, so that a program pays only for the dependencies that it needs.
_HOMES = {
    "backends.vocabulary": ["Vocabulary"],
    "chat.events": ["Reply", "ToolCall"],
    "chat.tools": ["Tool"],
    "tasks.agent": ["Agent", "AgentError"],
    "chat.templates": ["ChatTemplate"],
    "engine": ["Matcher", "fill_bitmasks"],
    "frontends.json_schema": ["JsonSchema", "ValidationError"],
    "frontends.python_types": ["Verbatim"],
    "grammar": ["Grammar", "TextMismatch", "TextMismatchError", "library_names", "library_schema"],
    "ir.elements": ["ElementType", "GrammarElement"],
    "runtime": ["ContextOverflowError", "DecodeTimeoutError"],
    "tasks.extraction": ["Classification", "Extraction", "ExtractionError", "Extractor", "Failure", "review_page"],
    "tasks.generation": ["BatchError", "Result", "SavedState", "TruncatedError", "Usage"],
    "tasks.model": ["Model"],
}

__all__ = [
    "LIMITS",
    "Agent",
    "AgentError",
    "BatchError",
    "ChatTemplate",
    "Classification",
    "ContextOverflowError",
    "DeadEndError",
    "DecodeTimeoutError",
    "ElementType",
    "Extraction",
    "ExtractionError",
    "Extractor",
    "Failure",
    "Grammar",
    "GrammarElement",
    "GrammarError",
    "JsonSchema",
    "LimitError",
    "Limits",
    "Matcher",
    "Model",
    "ModelError",
    "Reply",
    "Result",
    "SavedState",
    "StructgenError",
    "TextMismatch",
    "TextMismatchError",
    "TokenError",
    "Tool",
    "ToolCall",
    "TruncatedError",
    "Usage",
    "UsageError",
    "ValidationError",
    "Verbatim",
    "Vocabulary",
    "fill_bitmasks",
    "library_names",
    "library_schema",
    "review_page",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = value = getattr(import_module(f"structgen.{home}"), name)
                return value
        raise AttributeError(f"module 'structgen' has no attribute {name!r}")

    def __dir__():
        return __all__
